import { CONTESTED, Fields, same } from '../tree.ts';
import type { FoundValue } from './scan.ts';

/** What several candidates agree on. A field on which they differ, or which one of them lacks, is contested. */
export function consensusOf(first: FoundValue, others: FoundValue[]): FoundValue {
  const all = [first, ...others];
  const repairs = new Set(all.flatMap((each) => [...each.repairs]));
  const trees = all.map(({ tree }) => tree);
  if (trees.every((tree) => same(tree, first.tree))) return { ...first, repairs };
  if (!trees.every((tree) => tree instanceof Fields)) return { ...first, repairs, tree: CONTESTED };

  const fields = new Fields();
  for (const tree of trees) {
    fields.flaw ??= tree.flaw;
    fields.braces ??= tree.braces;
    for (const [key, value] of tree)
      if (!fields.has(key)) fields.set(key, trees.every((other) => same(other.get(key), value)) ? value : CONTESTED);
  }
  return { ...first, repairs, tree: fields };
}
