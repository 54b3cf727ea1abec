import { Fields, Flaw } from '../tree.ts';
import { hasWords, hesitates, isDraft, retracts, type Role, roleOf, startsToCorrect } from './cues.ts';
import { common, quotesFrom } from './rivals.ts';
import type { Found, ScanOptions } from './scan.ts';
import type { Target } from './target.ts';
import { unwrap } from './unwrap.ts';

const RETRACTED = new Flaw('was taken back later in the reply');
/** A key, so that the value after it is a member of an object that could not be read. */
const MEMBER = /(?:(?<=["“'])[^"“”'\n]{1,64}(?=["”']\s*[:：]\s*\[?\s*$)|(?<=\{[\s"']*)[^\s"':{]{1,64}(?=[\s"':[]*$))/;

export interface ChoiceOptions extends ScanOptions {
  truncated: boolean;
}

type Candidate = Found & { role: Role };

/** `{}`, `[]` and `[1]` turn up in prose, as blanks, check boxes and citations. They count only on their own. */
function isIncidental({ tree, before, after }: Found): boolean {
  const slight = Array.isArray(tree)
    ? tree.some((item) => item instanceof Flaw) || (tree.length <= 1 && !(tree[0] instanceof Fields))
    : tree instanceof Fields && tree.size === 0 && !tree.flaw;
  if (!slight) return false;
  const starts = /(?:^|[\n:：>]|```\w*)[\s"`]*$/.test(before.slice(-40));
  return !starts || !/^[ \t\r.。"`]*(?:$|[\n<])/.test(after.slice(0, 40));
}

function candidatesIn(found: Found[], target: Target, options: ChoiceOptions): Candidate[] {
  const candidates: Candidate[] = [];
  let role: Role = 'plain';
  let sentence = '';
  for (const each of found) {
    const answers = isIncidental(each) ? [] : unwrap(each, target, options);
    // Brackets in a sentence do not part it from the value that it leads up to.
    const before = sentence + each.before;
    sentence = answers.length === 0 && /^[^\n]*\p{L}/u.test(each.after.slice(0, 80)) ? before.slice(-200) : '';
    if (answers.length === 0) continue;

    const isMember = options.names.has(MEMBER.exec(each.before.slice(-100))?.[0] ?? '\n');
    // Values in a list share the label of the first.
    if (each.before.trim() === ',') role = role === 'replacement' ? 'answer' : role;
    else role = isMember ? 'example' : roleOf(before, each.after, options.names);
    if (role === 'example') continue;
    if (
      role === 'bystander'
        ? options.truncated || hesitates(each.after)
        : options.truncated && isDraft(each.before, each.after)
    )
      continue;
    for (const answer of answers) {
      candidates.push({ ...answer, role });
      if (role === 'replacement') role = 'answer';
    }
  }
  return candidates;
}

/** The candidates that nothing later has replaced. */
function standing(all: Candidate[]): Candidate[] {
  const meant = all.filter(({ role }) => role !== 'bystander');
  let rivals: Candidate[] = [];
  for (const candidate of meant.length > 0 ? meant : all) {
    const [first, previous] = [rivals[0], rivals.at(-1)];
    if (previous && retracts(previous.after)) rivals = [];
    else if (previous && quotesFrom(previous.tree, candidate.tree)) continue;
    else if (candidate.role === 'replacement') rivals = [];
    // A value that opens the reply is offered as the answer, whatever a later one is called.
    else if (candidate.role === 'answer' && rivals.length === 1 && first?.role === 'plain' && hasWords(first.before))
      rivals = [];
    rivals.push(candidate);
  }
  return rivals;
}

/** The one value that is the reply's answer, if it has one. */
export function choose(found: Found[], target: Target, options: ChoiceOptions): Found | undefined {
  const rivals = standing(candidatesIn(found, target, options));
  const last = rivals.at(-1);
  if (!last) return;
  if (retracts(last.after) || (options.truncated && startsToCorrect(last.after))) return { ...last, tree: RETRACTED };
  const answer = rivals.length === 1 ? last : common(rivals, target);
  if (found.length > 1) answer.repairs.add('other_candidates');
  return answer;
}
