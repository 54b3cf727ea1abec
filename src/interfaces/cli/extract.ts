import { buffer } from 'node:stream/consumers';
import { type Command, Option } from 'commander';
import type { Extracted } from '../../lib/contracts/extract.ts';
import { messageOf } from '../../lib/errors.ts';
import { isObject, type JsonObject, parseJson, stringifyJson } from '../../lib/json.ts';
import { decodeText, readText } from '../../lib/text-files.ts';
import { printable } from '../../lib/untrusted-text.ts';
import { asClient, type ClientOptions } from './options.ts';

interface ExtractCommandOptions extends ClientOptions {
  schema?: string;
  fallbacks?: string;
  truncated?: boolean;
  input?: string;
  prompt?: string;
  model?: string;
  task?: string;
}

const HELP = `
The schema and the fallbacks are JSON or YAML, in a file or written out.
It prints the value with its _status. The exit code is 0 if the value fits the schema, and 2 if it is partial.

Examples:
  taskward extract reply.txt --schema order.json
  cat reply.txt | taskward extract --schema order.json --fallbacks '{priority: {default: normal}}'
  taskward extract --schema order.json --prompt "The printer in room 204 jams."`;

async function readJsonObject(file: string): Promise<JsonObject> {
  const text = await readText(file);
  try {
    const value = parseJson(text);
    if (isObject(value)) return value;
    throw new Error('it holds something else');
  } catch (cause) {
    throw new Error(`${file} must hold one JSON object, with no comments or fence: ${messageOf(cause)}`, { cause });
  }
}

async function readObjectOption(given: string | undefined, what: string): Promise<JsonObject | undefined> {
  if (given === undefined) return;
  if (/\.json$/i.test(given)) return readJsonObject(given);
  const [{ YamlSource }, { z }] = await Promise.all([import('../../config/yaml.ts'), import('zod')]);
  const source = given.trimStart().startsWith('{')
    ? new YamlSource(what, given)
    : new YamlSource(given, await readText(given));
  return source.parse(
    z.custom<JsonObject>(
      (value) => isObject(value) && Object.keys(value).length > 0,
      'expected an object with something in it',
    ),
  );
}

async function readReply(file = '-'): Promise<string> {
  if (file !== '-') return readText(file);
  if (process.stdin.isTTY) throw new Error('Name a file that holds the reply, pipe the reply in, or give --prompt.');
  return decodeText(await buffer(process.stdin), 'Standard input');
}

async function extract(file: string | undefined, options: ExtractCommandOptions): Promise<void> {
  const { truncated, input, prompt, model, task: state_id } = options;
  if (options.schema === undefined && state_id === undefined)
    throw new Error('Give --schema, or a --task whose intent has an output.');
  const schema = await readObjectOption(options.schema, '--schema');
  const fallbacks = await readObjectOption(options.fallbacks, '--fallbacks');
  const text = prompt === undefined || file !== undefined ? await readReply(file) : undefined;

  let extraction: Extracted;
  // No gateway is needed if no model is asked and nothing is journalled.
  if (schema && text !== undefined && !(fallbacks ?? prompt ?? model ?? state_id)) {
    const { Output } = await import('../../lib/output/output.ts');
    extraction = new Output(schema).read(text, { truncated, input });
  } else {
    const { withGateway } = await import('./connect.ts');
    const body = { schema, fallbacks, text, truncated, input, prompt, model, state_id };
    extraction = await withGateway(options, (client) => client.request('POST /extract', { body }));
  }
  const json = stringifyJson(extraction);
  console.log(process.stdout.isTTY ? printable(json) : json);
  if (extraction._status === 'partial') process.exitCode = 2;
}

export function addExtract(program: Command): void {
  asClient(program.command('extract [file]'))
    .description("get a value that fits a schema from a model's reply, or ask a model for one")
    .option('-s, --schema <schema>', 'a JSON Schema')
    .option('--fallbacks <rules>', 'rules for fields that the reply does not give')
    .addOption(new Option('--truncated', 'the reply hit its length limit').conflicts('prompt'))
    .option('--input <text>', 'what the model was asked about, for fallback rules')
    .option('--prompt <text>', "ask the config's model, in place of reading a reply")
    .option('--model <name>', 'with --prompt, an entry of `models`')
    .option('--task <state_id>', "journal it in this task; with no --schema, use its intent's output")
    .addHelpText('after', HELP)
    .action(extract);
}
