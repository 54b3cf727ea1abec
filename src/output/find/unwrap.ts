import { canonicalJson, type JsonObject } from '../../json.ts';
import type { Shape } from '../shape.ts';
import { AMBIGUOUS, CUT, Fields, Flaw, plain, type Tree } from '../tree.ts';
import { type Found, scan, type ScanOptions } from './scan.ts';

const SCHEMA_KEYWORDS = new Set([
  ...['$schema', '$id', '$defs', '$ref', 'definitions', 'type', 'title', 'description', 'default', 'examples'],
  ...['properties', 'required', 'additionalProperties', 'patternProperties', 'items', 'anyOf', 'oneOf', 'allOf'],
]);
const TYPE_NAME = /^(?:object|array|string|number|integer|boolean|null)$/;
const BLANK = /^(?:str(?:ing)?|number|int(?:eger)?|float|bool(?:ean)?|<[^<>]*>|\.{3}|…|[\w ]+(?:\|[\w ]+)+)$/i;
const CALL_KEYS = ['arguments', 'args', 'parameters', 'input'];
const ENVELOPE = /^(?:data|result|output|answer|response|final_?answer|json|value|payload|content|properties)$/i;
const NOT_AN_ANSWER =
  /^(?:errors?|warnings?|examples?|sample|template|schema|reasoning|thinking|thoughts?|draft|meta(?:data)?|usage|示例|思考)$/i;
const MAX_WRAPPERS = 8;

function looksLikeSchema(tree: Tree | undefined): boolean {
  if (!(tree instanceof Fields)) return tree === CUT;
  const type = [tree.get('type')].flat()[0];
  if (typeof type === 'string' && TYPE_NAME.test(type)) return true;
  return tree.flaw === CUT || ['$ref', 'enum', 'const', 'anyOf', 'oneOf', 'allOf'].some((key) => tree.has(key));
}

/** Knows what an answer to one schema looks like, and takes it out of whatever it came in. */
export class Target {
  readonly objects: Shape[];
  readonly arrays: Shape[];
  readonly #schemaText: string;

  constructor(root: Shape, schema: JsonObject) {
    const forms = root.forms();
    const hints = (shape: Shape, keyword: string): boolean => shape.parts.some((part) => keyword in part);
    this.objects = forms.filter((form) => form.allows('object') && (!hints(form, 'items') || hints(form, 'types')));
    this.arrays = forms.filter((form) => form.allows('array') && (form.isMap || hints(form, 'types')));
    this.#schemaText = canonicalJson(schema);
  }

  /** The keys of an object that speak for its being the answer. */
  keysOf(tree: Tree, forms = this.objects): string[] {
    if (!(tree instanceof Fields)) return [];
    const belongs = (form: Shape, key: string): boolean => {
      if (!form.isMap || form.keys.has(key)) return form.field(key) !== undefined;
      const held = tree.get(key);
      return (
        form
          .field(key)
          ?.forms()
          .some((entry) => !(held instanceof Fields) || entry.allows('object')) ?? false
      );
    };
    return [...tree.keys()].filter((key) => forms.some((form) => belongs(form, key)));
  }

  /** The values that may be the answer: the one that was found, or those inside it, each led in by its key. */
  unwrap(found: Found, options: ScanOptions, depth = 0): Found[] {
    const { tree } = found;
    const inside = (entries: [string, Tree | undefined][]): Found[] =>
      entries.flatMap(([key, held = null]) => {
        if (depth >= MAX_WRAPPERS || NOT_AN_ANSWER.test(key)) return [];
        const trees = typeof held === 'string' && /^\s*[{[`]/.test(held) ? scan(held, options).found : [{ tree: held }];
        const wrapped = { ...found, repairs: new Set(found.repairs).add('wrapper') };
        return trees.flatMap((each) => this.unwrap({ ...wrapped, tree: each.tree }, options, depth + 1));
      });
    if (tree instanceof Flaw) return this.arrays.length > 0 ? [found] : [];
    if (Array.isArray(tree)) return this.arrays.length > 0 ? [found] : inside(tree.map((item) => ['', item]));
    if (!(tree instanceof Fields)) return [];

    if (this.#echoesSchema(tree)) {
      // Some models put their values where the schema has its fields, or beside its keywords.
      const rest = new Fields([...tree].filter(([key]) => !SCHEMA_KEYWORDS.has(key)));
      const filled = this.objects.some((form) => !form.isMap) && this.keysOf(rest).length > 0;
      if (filled) return [{ ...found, tree: Object.assign(rest, { flaw: tree.flaw }) }];
      return inside([['', tree.get('properties')]]).filter((each) => !this.#describesFields(each.tree));
    }
    const keys = this.keysOf(tree);
    if (this.#isBlankForm(tree, keys)) return [];
    const others = keys.length === tree.size ? [] : [...tree].filter(([key]) => !keys.includes(key));
    const call = others.find(
      ([key, held]) =>
        CALL_KEYS.includes(key) &&
        (held === CUT || held instanceof Fields || /^\s*\{/.test(typeof held === 'string' ? held : '')),
    );
    if (call && keys.every((key) => /^(?:name|type|id)$/.test(key)) && tree.size <= 4) return inside([call]);
    if (keys.length > 0) return this.#outerOrInner(found, keys.length, others, inside);
    if (tree.size === 0) return depth === 0 && this.objects.length > 0 ? [found] : [];
    // One element is not a list of them, and neither is a list that it holds.
    if (this.arrays.some((form) => !form.item(0).isMap && this.keysOf(tree, form.item(0).forms()).length > 0))
      return [];
    return inside(others.filter(([, held]) => tree.size === 1 || !Array.isArray(held) || held.length > 0));
  }

  #isComplete(tree: Tree): boolean {
    const has = (key: string): boolean => tree instanceof Fields && tree.has(key);
    return this.objects.some(({ required }) => required.size > 0 && [...required].every(has));
  }

  /** For an object with some of the schema's keys, which also holds an object with more of them. */
  #outerOrInner(
    outer: Found,
    size: number,
    others: [string, Tree][],
    inside: (entries: [string, Tree][]) => Found[],
  ): Found[] {
    if (others.length === 0) return [outer];
    for (const [key, held] of others) {
      const inner = inside([[key, held]]).filter(({ tree }) => this.keysOf(tree).length > size);
      const [{ tree } = outer] = inner;
      if (inner.length === 0 || (this.#isComplete(outer.tree) && !ENVELOPE.test(key))) continue;
      if (Array.isArray(held)) continue;
      const clearly = ENVELOPE.test(key) || (this.#isComplete(tree) && this.keysOf(tree).length > size + 1);
      return clearly && !this.#isComplete(outer.tree) ? inner : [{ ...outer, tree: AMBIGUOUS }];
    }
    return [outer];
  }

  #echoesSchema(fields: Fields): boolean {
    const type = fields.get('type');
    const named = (key: string): boolean => this.objects.some((form) => form.keys.has(key));
    const tells = ['$schema', '$defs', 'properties', 'items', 'additionalProperties', 'anyOf', 'oneOf'].filter((key) =>
      fields.has(key),
    );
    if (
      tells.length > 0 &&
      (tells.every(named) ||
        this.objects.some((form) => form.parts.every((part) => Object.keys(part).every((key) => key === 'types'))))
    )
      return canonicalJson(plain(fields)) === this.#schemaText;
    if (type === 'object' || type === 'array')
      return tells.length > 0 || (fields.flaw === CUT && [...fields.keys()].every((key) => SCHEMA_KEYWORDS.has(key)));
    return (
      (fields.has('$schema') && this.keysOf(fields).every((key) => SCHEMA_KEYWORDS.has(key))) ||
      this.#describesFields(fields.get('properties'))
    );
  }

  #describesFields(tree: Tree | undefined): boolean {
    return tree instanceof Fields && tree.size > 0 && [...tree.values()].every(looksLikeSchema);
  }

  /** Whether it gives the fields' types, or blanks, in place of values. */
  #isBlankForm(fields: Fields, keys: string[]): boolean {
    const described = (key: string, held: Tree | undefined): boolean =>
      held instanceof Fields &&
      looksLikeSchema(held) &&
      !this.objects.some((form) => form.field(key)?.allows('object'));
    const blanks = keys.filter((key) => {
      const held = fields.get(key);
      return typeof held === 'string' ? held.length < 100 && BLANK.test(held) : described(key, held);
    });
    const texts = keys.filter((key) => typeof fields.get(key) === 'string' && !blanks.includes(key));
    return blanks.length >= 2 && texts.length === 0 && this.objects.every((form) => !form.isMap);
  }
}
