import { text } from 'node:stream/consumers';
import { messageOf } from '../../lib/errors.ts';
import { parseExactly } from '../../lib/exact-numbers.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';

export const FIELDS_HELP = 'name=text, name:=json, a JSON object, or - for one on standard input';

function json(source: string, what: string): unknown {
  try {
    return parseExactly(source);
  } catch (error) {
    const problem = error instanceof SyntaxError ? 'is not JSON' : 'cannot be read as JSON';
    throw new Error(`${what} ${problem}: ${messageOf(error)}`, { cause: error });
  }
}

async function entriesOf(word: string): Promise<[string, unknown][]> {
  const [, name, colon, value = ''] = /^([^={\s][^=]*?)(:?)=(.*)$/s.exec(word) ?? [];
  if (name) return [[name, colon ? json(value, `The value of ${name}`) : value]];
  const source = (word === '-' ? await text(process.stdin) : word).trim();
  const object = source.startsWith('{') ? json(source, 'An argument') : undefined;
  if (!isObject(object))
    throw new Error(`Expected name=text, name:=json or a JSON object, and got: ${source.slice(0, 80)}`);
  return Object.entries(object);
}

/** Builds an object from command-line arguments in the forms that `FIELDS_HELP` lists. */
export async function readFields(words: string[]): Promise<JsonObject> {
  return Object.fromEntries((await Promise.all(words.map(entriesOf))).flat());
}
