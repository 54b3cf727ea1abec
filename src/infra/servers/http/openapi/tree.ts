import { CORE_SCHEMA, load, Type, YAMLException } from 'js-yaml';
import { type JSONVisitor, printParseErrorCode, visit } from 'jsonc-parser';
import { fenceFault, spaceFault } from '../../../../config/pasting.ts';
import { messageOf } from '../../../../lib/errors.ts';
import { type JsonObject, nestsDeeperThan, parseJson } from '../../../../lib/json.ts';

const MAX_VALUES = 10_000_000;
const MAX_NESTING = 256;

/** YAML 1.2 with merge keys and exact integers. Dates stay text, as OpenAPI asks. */
const SCHEMA = CORE_SCHEMA.extend({
  implicit: [
    new Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (text) => text === '<<' }),
    new Type('tag:yaml.org,2002:int', {
      kind: 'scalar',
      resolve: (text: string) => /^-?(0|[1-9]\d*)$/.test(text),
      construct: parseJson,
    }),
  ],
});

/** Keeps each number as the text that it was written as. */
const AS_WRITTEN = SCHEMA.extend({
  implicit: ['int', 'float'].map(
    (name) =>
      new Type(`tag:yaml.org,2002:${name}`, { kind: 'scalar', resolve: (text: string) => /^[-+.\d]/.test(text) }),
  ),
});

/** YAML reads an unquoted `08` or `1.0` as a number, even among the choices of a string. This puts back their spelling. */
function restoreChoices(node: unknown, written: () => unknown): void {
  if (typeof node !== 'object' || node === null) return;
  const members = node as JsonObject;
  const writtenAt = (key: string): unknown => (written() as JsonObject | undefined)?.[key];
  if (members.type === 'string' && Array.isArray(members.enum))
    members.enum = members.enum.map((choice: unknown, at) =>
      typeof choice === 'number' ? ((writtenAt('enum') as unknown[] | undefined)?.[at] ?? choice) : choice,
    );
  for (const [key, child] of Object.entries(members)) restoreChoices(child, () => writtenAt(key));
}

/** How many values there are once every alias is written out. */
function countValues(node: unknown, counts = new Map<unknown, number>()): number {
  if (typeof node !== 'object' || node === null) return 1;
  let count = counts.get(node);
  if (count === undefined) {
    // This is what a node that contains itself finds.
    counts.set(node, Infinity);
    count = Object.values(node).reduce((sum: number, child) => sum + countValues(child, counts), 1);
    counts.set(node, count);
  }
  return count;
}

function hasKey(node: unknown, key: string): boolean {
  if (typeof node !== 'object' || node === null) return false;
  return Object.hasOwn(node, key) || Object.values(node).some((child) => hasKey(child, key));
}

/** What is wrong at a line, counted from 1. A parser notices what pasting has left only at the line after it. */
function syntaxError(text: string, line: number, reason: string): Error {
  const lines = text.split('\n', line);
  for (const at of [line, line - 1, 1]) {
    const pasted = fenceFault(lines[at - 1] ?? '') ?? spaceFault(lines[at - 1] ?? '');
    if (pasted) return new Error(`line ${at}: ${pasted}.`);
  }
  return new Error(`line ${line}: ${reason}.`);
}

/** The config's parser keeps positions, which makes it ten times slower on a large file. */
function fromYaml(text: string): unknown {
  let tree;
  try {
    tree = load(text, { schema: SCHEMA });
  } catch (error) {
    throw error instanceof YAMLException && error.mark ? syntaxError(text, error.mark.line + 1, error.reason) : error;
  }
  if (countValues(tree) > MAX_VALUES) throw new Error('its aliases expand to over 10 million values. Use $ref.');
  // YAML reads an odd space in the indentation as part of the key, which would then be passed over in silence.
  const odd = /^ *((?:[^\P{Zs} ]\p{Zs}*)[\w$]+):/mu.exec(text);
  if (odd?.[1] && hasKey(tree, odd[1]))
    throw syntaxError(text, text.slice(0, odd.index).split('\n').length, 'it is misindented');
  let written: unknown;
  restoreChoices(tree, () => (written ??= load(text, { schema: AS_WRITTEN })));
  return tree;
}

/** Node's own errors give no line. */
function fromJson(text: string): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    const onError: JSONVisitor['onError'] = (code, offset, length, line) => {
      const found = text.slice(offset, offset + Math.min(length, 20));
      const isAfterComma = /^[}\]]/.test(found) && text.slice(0, offset).trimEnd().endsWith(',');
      const reason = isAfterComma
        ? `JSON allows no comma before ${found}`
        : `this is not JSON (${printParseErrorCode(code)} at ${found || 'the end'})`;
      throw syntaxError(text, line + 1, reason);
    };
    if (error instanceof SyntaxError) visit(text, { onError }, { disallowComments: true });
    throw error;
  }
}

/** Parses JSON or YAML. If the name does not tell which, as a URL often does not, the text does. */
export function parseTree(text: string, name: string): unknown {
  try {
    if (text.trim() === '') throw new Error('it is empty.');
    const isJson = /\.json$/i.test(name) || (!/\.ya?ml$/i.test(name) && /^\s*\{\s*"/.test(text));
    const tree = isJson ? fromJson(text) : fromYaml(text);
    if (nestsDeeperThan(MAX_NESTING, tree)) throw new Error(`it nests too deeply, past ${MAX_NESTING} levels.`);
    return tree;
  } catch (error) {
    const why = error instanceof RangeError ? 'it nests too deeply.' : messageOf(error).split('\n')[0];
    throw new Error(`${name} cannot be read: ${why}`, { cause: error });
  }
}
