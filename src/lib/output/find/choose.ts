// The answer is chosen by the structure of a reply alone. What its prose says of a value is never read.
import { CUT, Fields, Flaw } from '../tree.ts';
import type { AnswerShape } from './answer-shape.ts';
import { consensusOf } from './consensus.ts';
import type { FoundValue, ScanOptions } from './scan.ts';
import { unwrap } from './unwrap.ts';

/** Matches a key at the end of some prose. The value after it is a member of an object that could not be read. */
const MEMBER = /(?:(?<=["“'])[^"“”'\n]{1,64}(?=["”']\s*[:：]\s*\[?\s*$)|(?<=\{[\s"']*)[^\s"':{]{1,64}(?=[\s"':[]*$))/;

export interface ChoiceOptions extends ScanOptions {
  truncated: boolean;
}

/** The values that may be the answer, without those that are parts of a broken object. */
function valuesIn(found: FoundValue[], target: AnswerShape, options: ScanOptions): FoundValue[] {
  let isMember = false;
  return found.flatMap((each) => {
    // The values of a list share the key of the first.
    if (each.before.trim() !== ',') {
      const key = MEMBER.exec(each.before.slice(-100))?.[0];
      isMember = key !== undefined && options.names.has(key) && !target.takesOnlyScalars(key);
    }
    return isMember ? [] : unwrap(each, target, options);
  });
}

/**
 * An object must have one of the schema's fields, unless the reply was cut off before any. An array must be empty or
 * have an element of the right type.
 */
function isCandidate({ tree }: FoundValue, target: AnswerShape, truncated: boolean): boolean {
  if (tree instanceof Fields) return tree.size > 0 || (truncated && tree.flaw === CUT);
  return !Array.isArray(tree) || tree.length === 0 || tree.some((item, index) => target.takesItem(item, index));
}

/**
 * `{}`, `[]` and `[1]` turn up inside sentences, as blanks, check boxes and citations. They count as an answer only
 * when they stand alone.
 */
function isIncidental({ tree, before, after }: FoundValue): boolean {
  const slight = Array.isArray(tree)
    ? tree.every((item) => item instanceof Flaw) || (tree.length === 1 && typeof tree[0] === 'number')
    : tree instanceof Fields && tree.size === 0 && !tree.flaw;
  if (!slight) return false;
  const starts = /(?:^|[\n:：>]|```\w*)[\s"`]*$/.test(before.slice(-40));
  return !starts || !/^[ \t\r.。"`]*(?:$|[\n<])/.test(after.slice(0, 40));
}

/** The reply's answer, if it has one: a lone candidate, or what all of its candidates agree on. */
export function choose(found: FoundValue[], target: AnswerShape, options: ChoiceOptions): FoundValue | undefined {
  const values = valuesIn(found, target, options);
  const candidates = values.filter((each) => isCandidate(each, target, options.truncated));
  const contenders = candidates.every(isIncidental) ? values.filter((each) => !isIncidental(each)) : candidates;
  const [first, ...others] = contenders;
  if (!first) return;
  const answer = others.length === 0 ? first : consensusOf(first, others);
  if (found.length > 1 || others.length > 0) answer.repairs.add('other_candidates');
  return answer;
}
