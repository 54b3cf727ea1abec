import { CONTESTED, CUT, Fields, Flaw, same, type Tree } from '../tree.ts';
import { isDraft, retracts, type Role, roleOf } from './cues.ts';
import type { Found, ScanOptions } from './scan.ts';
import type { Target } from './unwrap.ts';

const RETRACTED = new Flaw('was taken back later in the reply');
/** A key, so that the value after it is a member of an object that could not be read. */
const MEMBER = /["“']([^"“”'\n]{1,64})["”']\s*[:：]\s*\[?\s*$/;

export interface ChoiceOptions extends ScanOptions {
  truncated: boolean;
  /** Whether this is the prompt's own example. */
  isExample: (tree: Tree) => boolean;
}

type Candidate = Found & { role: Role };

/** `{}`, `[]` and `[1]` turn up in prose, as blanks, check boxes and citations. */
function isIncidental({ tree, before, after, repairs }: Found): boolean {
  const small =
    tree instanceof Fields
      ? tree.size === 0 && !tree.flaw
      : Array.isArray(tree) && tree.length <= 1 && !(tree[0] instanceof Fields);
  const unread = Array.isArray(tree) && tree.some((item) => item instanceof Flaw);
  if (!(small || unread) || repairs.has('wrapper')) return false;
  return (
    !/(?:^|[\n:：>]|```\w*)[\s"`]*$/.test(before.slice(-40)) || !/^[ \t\r.。"`]*(?:$|[\n<])/.test(after.slice(0, 40))
  );
}

function candidatesIn(found: Found[], target: Target, options: ChoiceOptions): Candidate[] {
  const candidates: Candidate[] = [];
  let role: Role = 'plain';
  let passed = '';
  for (const each of found) {
    const answers = isIncidental(each) ? [] : target.unwrap(each, options);
    // Brackets in a sentence do not part it from the value that it leads up to.
    const before = passed + each.before;
    passed = answers.length === 0 && /^[^\n]*\p{L}/u.test(each.after.slice(0, 80)) ? before.slice(-600) : '';
    if (answers.length === 0) continue;
    // Values in a list share the label of the first.
    if (/^\s*,\s*$/.test(each.before)) role = role === 'replacement' ? 'plain' : role;
    else
      role = options.names.has(MEMBER.exec(each.before.slice(-100))?.[1] ?? '\n')
        ? 'example'
        : roleOf(before, each.after);
    options.budget.spend(20);
    if (role === 'example' || (options.truncated && isDraft(each.before, each.after))) continue;
    for (const [index, answer] of answers.entries())
      if (!options.isExample(answer.tree))
        candidates.push({ ...answer, role: index > 0 && role === 'replacement' ? 'plain' : role });
  }
  return candidates;
}

/** The fullest of several values, without the fields that another gives differently. Nothing is taken from the others. */
function common(rivals: Candidate[], target: Target): Candidate {
  const sizes = rivals.map(({ tree }) => target.keysOf(tree).length);
  const most = sizes.reduce((a, b) => Math.max(a, b));
  const base = rivals[sizes.indexOf(most)] as Candidate;
  const { tree } = base;
  if (!(tree instanceof Fields))
    return rivals.every((each) => same(each.tree, tree)) ? base : { ...base, tree: CONTESTED };

  const agreed = Object.assign(new Fields(tree), { flaw: tree.flaw });
  const open = new Set(tree.keys());
  rivals.forEach(({ tree: other, before }, index) => {
    if (other === tree) return;
    const theirs = other instanceof Fields ? other : new Fields();
    const differs = (key: string): boolean => theirs.get(key) !== CUT && !same(theirs.get(key), tree.get(key));
    const agrees = [...theirs.keys()].every((key) => !tree.has(key) || !differs(key));
    // A few fields quoted in a remark, or a repeat that was cut short, say nothing of the other fields.
    const partial =
      theirs.flaw === CUT ? agrees && !/\p{L}/u.test(before.replace(/```\w*/g, '')) : (sizes[index] ?? 0) * 2 <= most;
    for (const key of partial && other === theirs ? theirs.keys() : open)
      if (open.has(key) && (partial ? differs(key) : !same(theirs.get(key), tree.get(key)))) {
        agreed.set(key, CONTESTED);
        open.delete(key);
      }
  });
  return { ...base, tree: agreed };
}

/** The one value that is the reply's answer, if it has one. */
export function choose(found: Found[], target: Target, options: ChoiceOptions): Found | undefined {
  const all = candidatesIn(found, target, options);
  const meant = all.some(({ role }) => role !== 'bystander') ? all.filter(({ role }) => role !== 'bystander') : all;
  const replaces = ({ role }: Candidate, index: number): boolean =>
    role === 'replacement' || (index > 0 && role === 'plain' && retracts(meant[index - 1]?.after ?? ''));
  const rivals = meant.slice(Math.max(0, meant.findLastIndex(replaces)));
  const last = rivals.at(-1);
  if (!last) return;
  if (retracts(last.after)) return { ...last, tree: RETRACTED };
  const answer = rivals.length === 1 ? last : common(rivals, target);
  if (found.length > 1) answer.repairs.add('other_candidates');
  return answer;
}
