import { compileExpression } from '../cel/expression.ts';
import { messageOf } from '../errors.ts';
import { exactNumber } from '../exact-numbers.ts';
import { canonicalJson, isObject, type JsonObject } from '../json.ts';
import { compileRe2 } from '../schema/pattern.ts';
import { didYouMean } from '../suggest.ts';
import type { Filler } from './fit.ts';
import type { OutputShape } from './shape.ts';

export type FallbackRule =
  /** The first group that took part in the match, or else the match; with `value`, that value if there is a match. */
  { pattern: string; from?: 'reply' | 'input'; value?: unknown } | { cel: string } | { default: unknown };

/** The rules of each field, by its dotted path. They are tried in order. */
export type Fallbacks = Record<string, FallbackRule | FallbackRule[]>;

/** What rules read. */
export interface Sources {
  /** Without its reasoning. */
  reply: string;
  replyIsCut: boolean;
  input: string;
  task: JsonObject | null;
  /** The fields that the reply gave. */
  value: unknown;
}

/** `candidates` returns the ways to read the rule's result, best first. */
interface CompiledRule {
  source: string;
  candidates: (sources: Sources) => unknown[];
}

const VARIABLES = ['task', 'params', 'input', 'reply', 'value'];
const KEYS = { pattern: ['pattern', 'from', 'value'], cel: ['cel'], default: ['default'] };
const SCALAR = /^(?:-?(?:0|[1-9]\d{0,200})(?:\.\d+)?|true|false)$/;
const MAX_MATCHES = 100;

function patternRule({ pattern, from = 'reply', value }: JsonObject): CompiledRule {
  if (from !== 'reply' && from !== 'input') throw new Error('"from" must be reply or input');
  const machine = typeof pattern === 'string' && compileRe2(pattern);
  if (!machine) throw new Error('"pattern" must be a regular expression with no lookaround or backreference');
  const groups = Array.from({ length: machine.groupCount() }, (_, index) => index + 1);
  const candidates = (sources: Sources): unknown[] => {
    const matcher = machine.matcher(sources[from]);
    const texts = new Set<string>();
    for (let count = 0; texts.size < 2 && matcher.find(); count++) {
      if (value !== undefined) return [value];
      const group = groups.find((index) => matcher.group(index) !== null) ?? 0;
      const isCut = from === 'reply' && sources.replyIsCut && /^[.,-]?$/.test(sources.reply.slice(matcher.end(group)));
      if (isCut || count === MAX_MATCHES) return [];
      texts.add(matcher.group(group) ?? '');
    }
    // If two matches differ, the value is ambiguous.
    const [text] = texts.size === 1 ? texts : [];
    if (!text) return [];
    if (!SCALAR.test(text)) return [text];
    return [text, /^[tf]/.test(text) ? text === 'true' : exactNumber(text)];
  };
  return { source: `a pattern over the ${from}`, candidates };
}

function celRule({ cel }: JsonObject): CompiledRule {
  if (typeof cel !== 'string') throw new Error('"cel" must be text');
  const expression = compileExpression(cel, VARIABLES);
  const candidates = ({ task, input, reply, value }: Sources): unknown[] => {
    try {
      return [expression({ task, params: task?.params ?? {}, input, reply, value })];
    } catch {
      // It reads something that this task or reply does not have.
      return [];
    }
  };
  return { source: 'an expression', candidates };
}

function compileRule(rule: unknown): CompiledRule {
  const given = isObject(rule) ? Object.keys(rule) : [];
  const [kind, allowed] = Object.entries(KEYS).find(([name]) => given.includes(name)) ?? [];
  if (!isObject(rule) || !allowed) throw new Error('a rule is an object with one of: pattern, cel, default');
  const other = given.find((key) => !allowed.includes(key));
  if (other) throw new Error(`"${other}" does not go with "${kind}"; several rules are written as a list`);
  if (kind === 'default') return { source: 'the default', candidates: () => [rule.default] };
  return kind === 'cel' ? celRule(rule) : patternRule(rule);
}

/** The shapes that the field at a path can have. */
function shapesAt(root: OutputShape, path: string): OutputShape[] {
  return path.split('.').reduce(
    (shapes, key) => {
      const forms = shapes.flatMap((shape) => shape.forms()).filter((form) => form.allows('object'));
      const fields = forms.flatMap((form) => (form.keys.has(key) && form.field(key)) || []);
      if (fields.length > 0) return fields.slice(0, 256);
      const known = forms.flatMap((form) => [...form.keys]);
      if (known.length === 0) throw new Error('a rule fills a named field, and not a part of an array or a map');
      throw new Error(`the schema has no field "${key}" there.${didYouMean(key, known)}`);
    },
    [root],
  );
}

function rulesOf(root: OutputShape, path: string, given: unknown): CompiledRule[] {
  const shapes = shapesAt(root, path);
  return [given].flat().map((rule) => {
    let fixed: unknown;
    if (isObject(rule)) fixed = 'default' in rule ? rule.default : rule.value;
    const problems = fixed === undefined ? [] : shapes.map((shape) => shape.problem(fixed));
    if (problems.length > 0 && !problems.includes(undefined))
      throw new Error(`${canonicalJson(fixed).slice(0, 80)} ${problems[0]}`);
    return compileRule(rule);
  });
}

/** Throws an error that names the field and the cause if a rule cannot be used. */
export function compileFallbacks(root: OutputShape, fallbacks: JsonObject): (sources: Sources) => Filler {
  const rules = new Map<string, CompiledRule[]>();
  for (const [path, given] of Object.entries(fallbacks)) {
    try {
      rules.set(path, rulesOf(root, path, given));
    } catch (cause) {
      throw new Error(`the fallback for ${path} is not valid: ${messageOf(cause)}`, { cause });
    }
  }
  const paths = [...rules.keys()];
  return (sources) => ({
    reachesInto: (path) => paths.some((each) => each.startsWith(`${path}.`)),
    fill(path, shape) {
      for (const { source, candidates } of rules.get(path) ?? []) {
        const value = candidates(sources).find((each) => each !== undefined && shape.problem(each) === undefined);
        if (value !== undefined) return { value: structuredClone(value), source };
      }
    },
  });
}
