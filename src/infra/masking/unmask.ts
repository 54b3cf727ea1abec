import { type JsonObject, mapLeaves, stringifyJson } from '../../lib/json.ts';
import { type FieldError, type Refusal, refuse } from '../../lib/refusal.ts';
import { type Aliases, ANY_MASK, MASK, SECRET_LABEL } from './aliases.ts';
import { KEYED_MASK, mayBeMask } from './keyed-masks.ts';
import { forEachText, mapTexts } from './texts.ts';

/** A quick test, which is all that masking costs a call whose arguments hold no mask. */
export function mayHoldMask(value: unknown): boolean {
  if (typeof value === 'string') return mayBeMask(value);
  if (typeof value !== 'object' || value === null) return false;
  for (const key in value) if (mayBeMask(key) || mayHoldMask((value as JsonObject)[key])) return true;
  return false;
}

export function keyedMasksIn(value: unknown): Set<string> {
  const masks = new Set<string>();
  forEachText(value, (text) => {
    if (mayBeMask(text)) for (const mask of text.match(KEYED_MASK) ?? []) masks.add(mask);
  });
  return masks;
}

const HINTS = {
  alias: "Copy it exactly as this task's prompt has it, with any #number, or give the real value.",
  keyed:
    'A mask from a result works only for the same key and user, and that of a secret only with the server that it ' +
    'came from. Read the value there again, and copy its mask exactly.',
};

/**
 * Puts the real values back for a task's aliases, and for keyed masks if their values are given. A mask with no value
 * is refused. Until a task has been shown an alias, nothing inside a longer text can be one, so that is left alone.
 */
export function unmask(
  given: JsonObject,
  task: { aliases?: Aliases } | undefined,
  keyed?: ReadonlyMap<string, string>,
): JsonObject | Refusal {
  if (!mayHoldMask(given)) return given;
  const aliases = task?.aliases;
  const errors: FieldError[] = [];
  let hint = HINTS.alias;
  const unmaskIn = (text: string, path: readonly (string | number)[]): string =>
    text.replace(ANY_MASK, (mask) => {
      const isKeyed = mask.search(KEYED_MASK) === 0;
      const value = isKeyed ? keyed?.get(mask) : aliases?.resolve(mask);
      const isMask = isKeyed ? keyed !== undefined : mask === text || aliases?.hideAnything;
      if (value === undefined && isMask && errors.length < 20) {
        errors.push({ path: path.join('.'), message: `${mask} does not stand for a known value` });
        if (isKeyed) hint = HINTS.keyed;
      }
      return String(value ?? mask);
    });
  const withKeys = mapTexts(given, (text, field, path) =>
    field === undefined && mayBeMask(text) ? unmaskIn(text, path) : text,
  );
  const real = mapLeaves(withKeys, (leaf, path) =>
    typeof leaf === 'string' && mayBeMask(leaf) ? (aliases?.resolve(leaf) ?? unmaskIn(leaf, path)) : leaf,
  );
  return errors.length === 0 ? real : refuse('unresolved_mask', 'A masked value cannot be resolved.', { errors, hint });
}

/** Puts the real values back in a text that a model wrote. An unknown mask stays as it is. */
export function unmaskText(text: string, aliases: Aliases | undefined, quote = (value: string) => value): string {
  if (!aliases || !text.includes('***')) return text;
  return text.replace(MASK, (mask) => quote(String(aliases.resolve(mask) ?? mask)));
}

/** The same for JSON text that has not been parsed. */
export function unmaskReply(text: string, aliases: Aliases | undefined): string {
  return unmaskText(text, aliases, (value) => stringifyJson(value).slice(1, -1));
}

/** The same for a reply that a task's user reads, in which personal data is real and a secret stays masked. */
export function unmaskForUser(text: string, aliases: Aliases | undefined): string {
  return text.replace(MASK, (mask) => (mask.startsWith(`[${SECRET_LABEL}]`) ? mask : unmaskText(mask, aliases)));
}
