// Where braces do not pair up, a member may have landed in the wrong object. That matters only if both name it.
import type { OutputShape } from './shape.ts';
import { AMBIGUOUS, Fields, Flaw, type Tree } from './tree.ts';

type KeyTest = (key: string) => boolean;

function namesOf(shapes: OutputShape[]): KeyTest {
  return (key) => shapes.some((shape) => shape.keys.has(key));
}

function formsUnder(shapes: OutputShape[], key: string): OutputShape[] {
  return shapes.flatMap((shape) => shape.field(key)?.forms() ?? []);
}

/** If `inner` lacks its closing brace, then its last members are those of the object around it. */
function markLastMembers(inner: Fields, shapes: OutputShape[], outerLacks: KeyTest): void {
  for (const key of [...inner.keys()].slice(1).reverse()) {
    if (outerLacks(key)) inner.set(key, AMBIGUOUS);
    else if (shapes.some((shape) => shape.field(key))) return;
  }
}

/** If an object was never opened, or closed too early, then the members after it are its own. */
function markFollowingMembers(fields: Fields, shapes: OutputShape[]): void {
  const isOwn = namesOf(shapes);
  let lacks: KeyTest | undefined;
  for (const [key, held] of fields) {
    if (lacks?.(key)) fields.set(key, AMBIGUOUS);
    else if (isOwn(key)) {
      const forms = formsUnder(shapes, key);
      if (held instanceof Fields) markFollowingMembers(held, forms);
      const names = namesOf([...forms, ...forms.flatMap((form) => form.item(0).forms())]);
      lacks = (next) => names(next) && (held instanceof Flaw || (held instanceof Fields && !held.has(next)));
    } else if (held instanceof Flaw) lacks = isOwn;
  }
}

/** Marks as ambiguous the members that could belong to either of two objects. */
export function markMisplacedMembers(tree: Tree, shapes: OutputShape[]): void {
  if (!(tree instanceof Fields)) return;
  if (tree.braces === 'spare') return markFollowingMembers(tree, shapes);
  if (!tree.braces && !tree.flaw) return;
  const isOwn = namesOf(shapes);
  const members = [...tree];
  for (const [index, [key, held]] of members.entries()) {
    if (!(held instanceof Fields)) continue;
    const [next] = members[index + 1] ?? [];
    // The lacking brace may be further in, wherever this object's own members could end.
    if (tree.braces && (next === undefined || !isOwn(next) || tree.get(next) === AMBIGUOUS)) held.braces = 'short';
    const forms = formsUnder(shapes, key);
    if (held.braces) markLastMembers(held, forms, (name) => isOwn(name) && !tree.has(name));
    markMisplacedMembers(held, forms);
  }
}
