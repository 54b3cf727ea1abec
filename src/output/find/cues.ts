// Prose can settle which of several values is meant, or rule one out. Where it is silent or at odds with itself,
// the role is `plain`: then the values are compared, and what differs between them is missing.
import * as phrases from './phrases.ts';

/** How much prose is looked at, on either side of a value. */
const REACH = 600;

/**
 * - `example` is never the answer.
 * - `bystander` is shown for comparison, and is the answer only if there is no other.
 * - `answer` is called the answer, and wins over values that are not.
 * - `replacement` stands in for all that came before it.
 */
export type Role = 'example' | 'bystander' | 'plain' | 'answer' | 'replacement';

function lastIndexOf(cue: RegExp, text: string): number {
  let last = -1;
  // `matchAll` would copy the expression each time.
  text.replace(cue, (_phrase, at: number) => String((last = at)));
  return last;
}

function has(cue: RegExp, text: string): boolean {
  return text.search(cue) >= 0;
}

function withoutMarkup(prose: string): string {
  return prose
    .replace(/(?:`{3,}|~{3,})\w*\s*|<\/|[*_#>`<]/g, ' ')
    .replaceAll('’', "'")
    .trim();
}

function lastClause(label: string): string {
  const clauses = label.split(/[,;:，；：\n()（）]/).map((clause) => clause.replace(/[\s"'.。—-]+/g, ' ').trim());
  return clauses.findLast(Boolean) ?? '';
}

/** "Example output:" is one label, and "That was the example, here is the output:" two. */
function labelsExample(label: string, answer: number): boolean {
  const example = lastIndexOf(phrases.EXAMPLE, label);
  if (example < 0 || phrases.IN_PASSING.test(label)) return false;
  const rest = label.slice(example);
  if (/[,;] (?:so |and |but )?here(?: it)?(?: is|'s)(?!.* (?:one|another))/i.test(rest)) return false;
  if (example < answer) return !/[;:；：\n]|(?:示例|例子)，|\b(?:here|now|but)\b/i.test(label.slice(example, answer));
  return !/\b(?:not|copied|echoed|repeated) (?:\w+ ){0,2}$|(?:不是|而非)$/i.test(label.slice(0, example));
}

/**
 * Once a reply has declined, a value that it goes on to introduce is an example, in whatever words, unless they offer
 * it. Having no value for one field is not declining.
 */
function followsRefusal(sentences: string[], label: string, isClaimed: boolean, names: ReadonlySet<string>): boolean {
  const refusal = sentences.find((sentence) => has(phrases.DECLINES, sentence));
  if (refusal === undefined) return false;
  const words = new Set(refusal.toLowerCase().split(/\P{L}+/u));
  const isNamed = (name: string): boolean =>
    name.split(/[_\s-]|(?<=[a-z])(?=[A-Z])/).every((word) => words.has(word.toLowerCase()));
  if ([...names].some(isNamed) || /[.。!！]$/.test(label)) return false;
  return has(phrases.IN_GENERAL, label) || (label !== refusal && !isClaimed && !has(phrases.OFFERS, label));
}

export function hasWords(prose: string): boolean {
  return prose !== '' && /\p{L}/u.test(withoutMarkup(prose.slice(-REACH)));
}

export function roleOf(before: string, after: string, names: ReadonlySet<string>): Role {
  if (phrases.WAS_EXAMPLE.test(after.slice(0, REACH))) return 'example';
  if (!hasWords(before)) return 'plain';
  const written = withoutMarkup(before.slice(-REACH));
  const lead = written.replace(phrases.MANNER, ' ');
  const sentences = lead.split(/(?<!e\.g)[.!?]\s+|[。！？](?!$)|\n\s*\n/).map((sentence) => sentence.trim());
  const label = sentences.findLast((sentence) => /\p{L}/u.test(sentence)) ?? '';
  const [correction, final, answer] = [phrases.CORRECTION, phrases.FINAL, phrases.ANSWER].map((cue) =>
    lastIndexOf(cue, label),
  ) as [number, number, number];
  const claim = Math.max(correction, final, answer);
  const corrects = correction >= 0 || has(phrases.CORRECTION, lead);

  if (labelsExample(label, claim) || followsRefusal(sentences, label, claim >= 0, names)) return 'example';
  if (claim < 0 && !corrects && sentences.some((sentence) => phrases.ANNOUNCES_EXAMPLE.test(sentence)))
    return 'example';
  if (phrases.BYSTANDER.test(lastClause(label)) || phrases.NAMES_EXAMPLE.test(lastClause(written)))
    return corrects || claim >= 0 ? 'plain' : 'bystander';
  if (has(phrases.CONDITION, label) || lastIndexOf(phrases.ALTERNATIVE, label) > correction) return 'plain';
  return corrects || final >= 0 ? 'replacement' : answer >= 0 ? 'answer' : 'plain';
}

/** Whether the prose after a value says that it is wrong. */
export function retracts(after: string): boolean {
  return hasWords(after.slice(0, REACH)) && phrases.RETRACTION.test(after.slice(0, REACH));
}

/** Whether prose that was cut off sets out as a correction does. */
export function startsToCorrect(after: string): boolean {
  return withoutMarkup(after.slice(0, REACH)).search(phrases.CORRECTION) === 0;
}

export function hesitates(after: string): boolean {
  return has(phrases.SECOND_THOUGHTS, after.slice(0, REACH));
}

/** Whether a value stands in the middle of thinking aloud, whose closing tag a cut may have taken. */
export function isDraft(before: string, after: string): boolean {
  return hasWords(before) && /^[^\n]*\p{L}/u.test(after.slice(0, REACH)) && hesitates(after);
}
