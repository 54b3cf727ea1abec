import { CUT, Fields, same, type Tree, UNREADABLE } from '../tree.ts';
import type { AnswerShape } from './answer-shape.ts';

/** Keywords that an answer is unlikely to have as keys. */
const TELLTALE_KEYWORDS = ['$schema', '$defs', 'properties', 'items', 'additionalProperties', 'anyOf', 'oneOf'];
const KEYWORDS = new Set([
  ...TELLTALE_KEYWORDS,
  ...['$id', '$ref', 'definitions', 'type', 'title', 'description', 'default', 'examples'],
  ...['required', 'patternProperties', 'allOf'],
]);
const TYPE_NAME = /^(?:object|array|string|number|integer|boolean|null)$/;
const BLANK = /^(?:str(?:ing)?|number|int(?:eger)?|float|bool(?:ean)?|<[^<>]*>|\.{3}|…)$/i;

function looksLikeSchema(tree: Tree | undefined): boolean {
  if (!(tree instanceof Fields)) return tree === CUT;
  const type = [tree.get('type')].flat()[0];
  if (typeof type === 'string' && TYPE_NAME.test(type)) return true;
  return tree.flaw === CUT || ['$ref', 'enum', 'const', 'anyOf', 'oneOf', 'allOf'].some((key) => tree.has(key));
}

/** Whether it is what a schema has under `properties`. */
export function describesFields(tree: Tree | undefined): boolean {
  return tree instanceof Fields && tree.size > 0 && [...tree.values()].every(looksLikeSchema);
}

export function echoesSchema(fields: Fields, target: AnswerShape): boolean {
  const telltales = TELLTALE_KEYWORDS.filter((key) => fields.has(key));
  const takesAnything = target.objects.some((form) => form.isMap && !form.says('additionalProperties'));
  // The answer may itself be a schema, and then only the very one that was given is an echo.
  if (telltales.length > 0 && (takesAnything || telltales.every((key) => target.names(key))))
    return same(fields, target.schema);
  const type = fields.get('type');
  if (type === 'object' || type === 'array')
    return telltales.length > 0 || (fields.flaw === CUT && [...fields.keys()].every((key) => KEYWORDS.has(key)));
  if (fields.has('$schema') && target.keysOf(fields).every((key) => KEYWORDS.has(key))) return true;
  return describesFields(fields.get('properties'));
}

export function withoutKeywords(fields: Fields): Fields {
  return new Fields([...fields].filter(([key]) => !KEYWORDS.has(key))).lacking(fields.flaw);
}

/** Whether it gives types or blanks where the texts should be. */
export function isBlankForm(fields: Fields, keys: string[], target: AnswerShape): boolean {
  let blanks = 0;
  let unquoted = 0;
  for (const key of target.isMap ? [] : keys) {
    const held = fields.get(key);
    if (typeof held === 'string' && !BLANK.test(held)) return false;
    const described = held instanceof Fields && looksLikeSchema(held);
    if (typeof held === 'string' || (described && !target.takesObject(key))) blanks++;
    // The prompt's example has `<number>` with no quotes.
    else if (held === UNREADABLE) unquoted++;
  }
  return blanks > 0 && blanks + unquoted >= 2;
}
