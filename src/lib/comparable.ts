import { isObject } from './json.ts';

/** The case of this many letters is varied in a search for other spellings, which makes 256 of them. */
const VARIED_LETTERS = 8;

/**
 * Normalises a value, so that spellings which a reader takes for the same are equal: it is trimmed, without case or
 * invisible characters, and in Unicode's compatibility form. 42 and "42" are the same. Stored subject ids depend on
 * this, so a change needs a migration.
 */
export function comparable(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(comparable);
  if (isObject(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, comparable(item)]));
  if (typeof value !== 'string' && typeof value !== 'number' && typeof value !== 'bigint') return value;
  const visible = String(value).replace(/\p{Default_Ignorable_Code_Point}/gu, '');
  // JavaScript has no case folding. Going down, up and down again also joins ẞ, ß and ss, and both small sigmas.
  const caseless = visible.normalize('NFKD').toLowerCase().toUpperCase().toLowerCase();
  return caseless
    .normalize('NFKC')
    .replace(/\p{White_Space}/gu, ' ')
    .trim();
}

/** A value as it is, and the ways in which others are most likely to have spelled it. */
export function likelySpellings(value: unknown): unknown[] {
  const plain = comparable(value);
  if (typeof value !== 'string' || typeof plain !== 'string') return [value];
  let mixed = [plain];
  for (const { 0: letter, index } of plain.matchAll(/\p{Changes_When_Uppercased}/gu)) {
    if (mixed.length === 2 ** VARIED_LETTERS || plain.length > 200) break;
    mixed = mixed.flatMap((text) => [
      text,
      text.slice(0, index) + letter.toUpperCase() + text.slice(index + letter.length),
    ]);
  }
  return [value, value.trim(), plain.toUpperCase(), ...mixed.filter((text) => comparable(text) === plain)];
}
