import { CUT, Fields, Flaw, type Tree } from '../tree.ts';
import type { AnswerShape } from './answer-shape.ts';
import { describesFields, echoesSchema, isBlankForm, withoutKeywords } from './echoes.ts';
import { type FoundValue, scan, type ScanOptions } from './scan.ts';

const CALL = /^(?:arguments|args|parameters|input)$/;
const MAX_WRAPPERS = 8;

type TreeEntry = [key: string, held: Tree];

function holdsJson(held: Tree): held is string {
  return typeof held === 'string' && /^\s*[{[`]/.test(held);
}

/** The arguments, if it is a tool call. Its `name` is the tool's, even where the schema has a field of that name. */
function argumentsOf(call: Fields, keys: string[], others: TreeEntry[]): TreeEntry | undefined {
  const isNamed = ['name', 'tool', 'function', 'action'].some((key) => typeof call.get(key) === 'string');
  if (!isNamed || others.length > 4 || !keys.every((key) => /^(?:name|type|id)$/.test(key))) return;
  return others.find(([key, held]) => CALL.test(key) && (held === CUT || held instanceof Fields || holdsJson(held)));
}

/** The values that may be the answer: the one that was found, or those that it wraps. */
export function unwrap(found: FoundValue, target: AnswerShape, options: ScanOptions, depth = 0): FoundValue[] {
  const { tree } = found;
  const isSole = tree instanceof Fields && tree.size === 1 && !tree.flaw;
  const inside = (held: Tree): FoundValue[] => {
    if (depth >= MAX_WRAPPERS) return [];
    const trees = holdsJson(held) ? scan(held, options).found.map((each) => each.tree) : [held];
    return trees
      .filter((inner) => inner instanceof Fields || Array.isArray(inner) || inner === CUT)
      .flatMap((inner) =>
        unwrap({ ...found, tree: inner, repairs: new Set(found.repairs).add('wrapper') }, target, options, depth + 1),
      );
  };
  if (tree instanceof Flaw || Array.isArray(tree)) {
    if (target.arrays.length > 0) return [found];
    return Array.isArray(tree) ? tree.flatMap(inside) : [];
  }
  if (!(tree instanceof Fields)) return [];
  if (tree.size === 0) return depth === 0 && target.objects.length > 0 ? [found] : [];

  if (echoesSchema(tree, target)) {
    // Some models put their values beside the schema's keywords, or where it has its fields.
    const rest = withoutKeywords(tree);
    if (!target.isMap && target.keysOf(rest).length > 0) return [{ ...found, tree: rest }];
    return inside(tree.get('properties') ?? null).filter((each) => !describesFields(each.tree));
  }
  const keys = target.keysOf(tree);
  if (isBlankForm(tree, keys, target)) return [];
  // A wrapper may be named as one of the fields inside it is.
  const [sole] = isSole ? tree : [];
  if (sole && target.hasAllRequired(sole[1]) && !target.takesObject(sole[0])) return inside(sole[1]);
  if (keys.length === tree.size) return [found];

  const own = new Set(keys);
  const others = [...tree].filter(([key]) => !own.has(key));
  const call = argumentsOf(tree, keys, others);
  if (call) return inside(call[1]);
  // An empty list among other things, or a list inside one element, is not the list that was asked for.
  const mayWrap = (held: Tree): boolean => tree.size === 1 || !Array.isArray(held) || held.length > 0;
  const wrapped = others.map(([, held]) => held);
  if (keys.length === 0) return target.isElement(tree) ? [] : wrapped.filter(mayWrap).flatMap(inside);

  // It has some of the schema's keys, and may also hold objects with more of them.
  const lead = (inner: FoundValue): number => target.keysOf(inner.tree).length - keys.length;
  const fuller = wrapped
    .filter((held) => held instanceof Fields)
    .flatMap(inside)
    .filter((inner) => lead(inner) > 0);
  const isWrapper =
    !target.hasAllRequired(tree) && fuller.some((inner) => lead(inner) > 1 && target.hasAllRequired(inner.tree));
  return isWrapper ? fuller : [found, ...fuller];
}
