import { CONTESTED, CUT, Fields, same, type Tree } from '../tree.ts';
import { hasWords } from './cues.ts';
import type { Found } from './scan.ts';
import type { Target } from './target.ts';

/** Whether a remark only repeats a few of an object's fields. */
export function quotesFrom(whole: Tree, part: Tree): boolean {
  if (!(whole instanceof Fields && part instanceof Fields) || part.flaw || part.size * 2 > whole.size) return false;
  return [...part].every(([key, value]) => same(value, whole.get(key)));
}

/** Whether it is the start of a repeat, as a model writes that runs on to its length limit. */
function startsOver({ tree, before }: Found, whole: Fields): boolean {
  if (!(tree instanceof Fields) || tree.flaw !== CUT || hasWords(before)) return false;
  const isCut = (value: Tree): boolean => value === CUT || (value instanceof Fields && value.flaw === CUT);
  return [...tree].every(([key, value]) => isCut(value) || same(value, whole.get(key)));
}

/** The fullest of several values, less the fields that another gives differently. Nothing is taken from the others. */
export function common(rivals: Found[], target: Target): Found {
  const sizes = rivals.map(({ tree }) => target.keysOf(tree).length);
  const most = sizes.reduce((a, b) => Math.max(a, b));
  const base = rivals[sizes.indexOf(most)] as Found;
  const { tree } = base;
  if (!(tree instanceof Fields))
    return rivals.every((each) => same(each.tree, tree)) ? base : { ...base, tree: CONTESTED };

  const agreed = new Set(tree.keys());
  for (const [index, rival] of rivals.entries()) {
    if (rival === base || startsOver(rival, tree)) continue;
    const theirs = rival.tree instanceof Fields ? rival.tree : new Fields().lacking(CUT);
    // A few fields in a remark say nothing of the others.
    const isRemark = theirs.flaw !== CUT && (sizes[index] ?? 0) * 2 <= most;
    const said = isRemark ? [...theirs].flatMap(([key, value]) => (target.takes(key, value) ? key : [])) : agreed;
    for (const key of said) if (!same(theirs.get(key), tree.get(key))) agreed.delete(key);
  }
  const fields = new Fields([...tree].map(([key, value]) => [key, agreed.has(key) ? value : CONTESTED]));
  return { ...base, tree: fields.lacking(tree.flaw) };
}
