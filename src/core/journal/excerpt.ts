import { isObject, type JsonObject } from '../../lib/json.ts';
import type { Refusal, RefusalRecord } from '../../lib/refusal.ts';
import type { Truncated } from '../state/events.ts';

/** Roughly how many characters of JSON an excerpt has. */
const EXCERPT_LENGTH = 16_384;
/** What a value counts for besides its text. */
const VALUE_LENGTH = 8;

/**
 * The start of a value that is too large to store, or else the value itself. A text that does not fit is replaced by a
 * note of its length and never cut, since masking could not recognise a part of a secret.
 */
export function excerpt<T>(whole: T): T {
  let room = EXCERPT_LENGTH;
  let isCut = false;
  const copy = (value: unknown): unknown => {
    room -= VALUE_LENGTH;
    if (Array.isArray(value)) return copyItems(value);
    if (isObject(value)) return copyMembers(value);
    const { length } = String(value);
    const fits = length <= Math.max(room, VALUE_LENGTH);
    const kept = fits ? value : `[${length} characters left out]`;
    isCut ||= !fits;
    room -= String(kept).length;
    return kept;
  };
  const copyItems = (items: unknown[]): unknown[] => {
    const kept: unknown[] = [];
    while (kept.length < items.length && room > 0) kept.push(copy(items[kept.length]));
    isCut ||= kept.length < items.length;
    return kept;
  };
  const copyMembers = (members: JsonObject): JsonObject => {
    const kept: [string, unknown][] = [];
    for (const key in members) {
      if (key.length < room) {
        room -= key.length;
        kept.push([key, copy(members[key])]);
      } else isCut = true;
    }
    return Object.fromEntries(kept);
  };
  const copied = copy(whole) as T;
  return isCut ? copied : whole;
}

/** A refusal may quote a request at any length. Its code and message always stay, whatever else is left out. */
export function refusalExcerpt({ code, message, errors, ...details }: RefusalRecord): RefusalRecord {
  const whole = errors && excerpt(errors).filter((error) => 'path' in error && 'message' in error);
  return { code, message: excerpt(message), ...excerpt(details), ...(whole && { errors: whole }) };
}

/**
 * What is stored of a refused request: its arguments, and its refusal without any earlier answer that this holds.
 * The audit trail masks a refusal by what it learns from the arguments, so if those are cut, it is stored `masked`.
 */
export function refusedRequest(
  args: JsonObject,
  refusal: Refusal,
  masked: () => Refusal,
): { kept: JsonObject; record: RefusalRecord & Truncated } {
  const kept = excerpt(args);
  const { answer: _answer, ...record } = (kept === args ? refusal : masked()).toRecord();
  return { kept, record: { ...refusalExcerpt(record), ...(kept !== args && { truncated: true }) } };
}
