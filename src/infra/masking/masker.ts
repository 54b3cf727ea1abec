import { type MaskingConfig, snakeCase } from '../../config/masking.ts';
import { isObject, type JsonObject, MAX_DEPTH, nestsDeeperThan, parseResult, TooManyValues } from '../../lib/json.ts';
import { safeNamesOf } from '../../lib/schema/safe-names.ts';
import { ANY_MASK, type Scalar, type Sensitive } from './aliases.ts';
import { isResidentId } from './checksums.ts';
import { detect, digitsOf } from './detect.ts';
import {
  BARE_FIELD,
  BUSINESS_FIELD,
  ID_FIELD,
  PERSONAL_FIELD,
  PHONE_FIELD,
  SECRET_FIELD,
  SSN_FIELD,
} from './field-names.ts';
import { mapJsonText } from './json-text.ts';
import { KEYED_MASK } from './keyed-masks.ts';
import { PhraseMatcher } from './phrases.ts';
import { findMarked } from './schema-marks.ts';
import { isFoundInWords } from './secret-scan.ts';
import { isSecretUnder } from './secret-values.ts';
import { replaceSpans, type Span, spansOf } from './spans.ts';
import { isBinary, nameOf } from './texts.ts';

type FieldRole = 'marked' | 'credential' | 'phone' | 'id_number' | 'personal' | 'business' | 'id' | 'plain';

/** Past this many names, they are those of a map, and do not come again. */
const MAX_KNOWN_FIELDS = 2000;
const A_NUMBER = /^[\d ().+-]+X?$/i;
const A_CODE = /^(?:[A-Z]{1,4} )?[\w./#-]{1,32}$/;
/** Matches a value that is worth searching for in text. A shorter one would be found in unrelated places. */
const DISTINCTIVE = /^(?![\d.]{0,5}$)(?!true$|false$)(.{3}|\P{ASCII}{2})/su;

function isScalar(value: unknown): value is Scalar {
  return value !== null && value !== undefined && value !== '' && typeof value !== 'object';
}

/** Tools often give their result as JSON in a text, where the names of its fields count just as much. */
function jsonIn(text: string): unknown {
  if (!/^\s*[[{]/.test(text)) return;
  try {
    const value = parseResult(text);
    return nestsDeeperThan(MAX_DEPTH, value) ? undefined : value;
  } catch (error) {
    return error instanceof TooManyValues ? error : undefined;
  }
}

/**
 * Masks values that belong together, such as the parts of a prompt. It first learns from their fields which values are
 * sensitive and which are business numbers, and then treats each the same wherever it turns up.
 */
export class Masker {
  readonly #settings: MaskingConfig;
  readonly #maskOf: (sensitive: Sensitive) => string;
  readonly #roles = new Map<string, FieldRole>();
  /** Values that are left unmasked: the config's `keep_values`, and the business numbers that have been learned. */
  readonly #keptValues: Set<string>;
  /** Keyed by a field's name and its value. */
  readonly #hiddenFields = new Map<string, Sensitive>();
  readonly #hiddenPhrases = new PhraseMatcher<Sensitive>();
  /** The masks that values have been given elsewhere. */
  readonly #givenMasks = new Map<Scalar, string>();
  #aliasesLookalikes = false;

  constructor(settings: MaskingConfig, maskOf: (sensitive: Sensitive) => string) {
    this.#settings = settings;
    this.#maskOf = (sensitive) => this.#givenMasks.get(sensitive.value) ?? maskOf(sensitive);
    this.#keptValues = new Set(settings.keep_values);
  }

  learn(value: unknown, schema?: JsonObject): this {
    this.#learn(value, '');
    return this.learnMarks(value, schema ? [schema] : []);
  }

  learnMarks(value: unknown, schemas: JsonObject[]): this {
    for (const schema of schemas) findMarked(schema, value, (node, field) => this.#learn(node, field, 'marked'));
    return this;
  }

  hide(sensitive: Sensitive, field = ''): void {
    const text = String(sensitive.value);
    if (this.#settings.keep_values.includes(text) || text.includes('***')) return;
    this.#hiddenFields.set(`${field}\n${text}`, sensitive);
    if (DISTINCTIVE.test(text)) this.#hiddenPhrases.add(text, sensitive);
  }

  /** Hides a secret under the mask that a model was shown for it. */
  hideAs(value: string, mask: string): void {
    if (!this.#givenMasks.has(value)) this.#givenMasks.set(value, mask);
    this.#hiddenPhrases.add(value, { kind: 'credential', value }, isFoundInWords(value));
  }

  /** Hides all that another masker has learned to hide. */
  learnFrom(other: Masker): this {
    for (const [key, sensitive] of other.#hiddenFields) this.hide(sensitive, key.slice(0, key.indexOf('\n')));
    return this;
  }

  /** For a text from outside, in which whatever looks like a mask is only text. */
  aliasLookalikes(): this {
    this.#aliasesLookalikes = true;
    return this;
  }

  /** A masked copy of something that has been learned, or of a text. A number that is masked becomes a string. */
  mask<T>(value: T): T {
    return this.#mask(value, '') as T;
  }

  #learn(node: unknown, field: string, inherited?: FieldRole, name = field): void {
    const role = inherited ?? this.#roleOf(field);
    const passedOn = role === 'marked' ? role : undefined;
    if (Array.isArray(node)) return node.forEach((item) => this.#learn(item, field, passedOn, name));
    // On an object with very many members, `Object.entries` is several times slower than `Object.keys`.
    if (isObject(node))
      return Object.keys(node).forEach((key) =>
        this.#learn(
          node[key],
          key,
          role !== 'plain' && BARE_FIELD.test(key) ? role : passedOn,
          nameOf(node, key, name),
        ),
      );
    if (!isScalar(node)) return;
    const text = String(node);
    if (role === 'marked') this.hide({ kind: role, field, value: node }, field);
    else if (role === 'credential' && typeof node !== 'boolean') this.hide({ kind: role, value: node }, field);
    else if (role === 'plain' && this.#isSecret(name, node)) this.hide({ kind: 'credential', value: node }, field);
    else if (role === 'business' && A_CODE.test(text)) this.#keptValues.add(text);
    else if (!A_NUMBER.test(text)) this.#learn(jsonIn(text), '');
    else if (role === 'phone' && digitsOf(text).length >= 7) this.hide({ kind: role, value: node }, field);
    else if (role === 'id_number' && digitsOf(text).length === 9) this.hide({ kind: role, value: node }, field);
    else if (role === 'business' || (role === 'id' && !isResidentId(digitsOf(text)))) this.#keptValues.add(text);
  }

  #isSecret(name: string, value: Scalar): boolean {
    return (
      typeof value === 'string' && this.#settings.detect.includes('credential') && isSecretUnder(name, value, true)
    );
  }

  #mask(node: unknown, field: string): unknown {
    if (Array.isArray(node)) return node.map((item) => this.#mask(item, field));
    if (isObject(node))
      return Object.fromEntries(
        Object.keys(node).map((key) => [this.#key(key), isBinary(node, key) ? node[key] : this.#mask(node[key], key)]),
      );
    if (!isScalar(node)) return node;
    const text = String(node);
    const hidden = this.#hiddenFields.get(`${field}\n${text}`);
    if (hidden) return this.#maskOf(hidden);
    const role = this.#roleOf(field);
    const isKept = (role === 'business' || role === 'id') && this.#keptValues.has(text);
    if (isKept && (A_NUMBER.test(text) || this.#hiddenPhrases.findIn(text).length === 0)) return node;
    if (typeof node !== 'string' && role !== 'personal') return node;
    const json = jsonIn(text);
    if (json === undefined) return this.#inText(node);
    // Its fields cannot be looked at, so none of it may be shown.
    if (json instanceof TooManyValues) return `[JSON left out, since ${json.message}]`;
    return mapJsonText(text, (leaf, name) => (name === undefined ? this.#key(String(leaf)) : this.#mask(leaf, name)));
  }

  /** Keys are masked too, because a map may be keyed by an email address or a phone number. */
  #key(key: string): string {
    return /@|\d{4}/.test(key) ? String(this.#inText(key)) : key;
  }

  #inText(node: Scalar): Scalar {
    const text = String(node);
    const detected = detect(text, this.#settings.detect).flatMap(({ kind, start, end }) => {
      const found = text.slice(start, end);
      return this.#keptValues.has(found) ? [] : { start, end, meaning: { kind, value: found === text ? node : found } };
    });
    const spans = [...this.#hiddenPhrases.findIn(text), ...detected, ...this.#masksIn(text)];
    if (spans.length === 0) return node;
    spans.sort((a, b) => a.start - b.start || b.end - a.end);
    return replaceSpans(text, spans, (part, { meaning }) => (meaning ? this.#maskOf(meaning) : part));
  }

  /** The masks that a text from outside has already. A keyed one has no `meaning`, and so stays as it is. */
  #masksIn(text: string): (Span & { meaning?: Sensitive })[] {
    if (!this.#aliasesLookalikes || !text.includes('***')) return [];
    return spansOf(ANY_MASK, text).map((span) => {
      const value = text.slice(span.start, span.end);
      return value.search(KEYED_MASK) === 0 ? span : { ...span, meaning: { kind: 'lookalike', value } };
    });
  }

  #roleOf(field: string): FieldRole {
    let role = this.#roles.get(field);
    if (!role) {
      role = field.length > 100 ? 'plain' : roleOf(field, this.#settings);
      if (this.#roles.size < MAX_KNOWN_FIELDS) this.#roles.set(field, role);
    }
    return role;
  }
}

/**
 * A field such as `user[password]` is also known by its safe name, `user_password`. That name may have lost words, so it
 * is never taken as a sign of a business number.
 */
function roleOf(field: string, { fields, keep_fields, detect: kinds }: MaskingConfig): FieldRole {
  if (field === '') return 'plain';
  const name = snakeCase(field);
  const spellings = [name, ...(safeNamesOf(field) ?? []).map(snakeCase)];
  const matches = (pattern: RegExp): boolean => spellings.some((each) => pattern.test(each));
  if (spellings.some(fields.has)) return 'marked';
  if (spellings.some(keep_fields.has)) return 'business';
  if (kinds.includes('credential') && matches(SECRET_FIELD)) return 'credential';
  if (kinds.includes('phone') && matches(PHONE_FIELD)) return 'phone';
  if (kinds.includes('id_number') && matches(SSN_FIELD)) return 'id_number';
  if (PERSONAL_FIELD.test(name)) return 'personal';
  if (BUSINESS_FIELD.test(name)) return 'business';
  return ID_FIELD.test(name) ? 'id' : 'plain';
}
