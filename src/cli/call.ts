import { text } from 'node:stream/consumers';
import { type Command, Option } from 'commander';
import { messageOf } from '../errors.ts';
import { isObject, type JsonObject, parseJson, stringifyJson } from '../json.ts';
import { asClient, type ClientOptions } from './options.ts';
import { printable } from './output.ts';

interface CallOptions extends ClientOptions {
  task?: string;
  id?: string;
  user?: string;
  toolVersion?: string;
}

interface Called {
  status: string;
  content: unknown;
  approval_id?: string;
}

const HELP = `
An argument is name=text, name:=json, a JSON object, or - for one on standard input.
The exit code is 0 for a success, 2 while the call waits for approval, and otherwise 1.

Examples:
  taskward call shop_lookup order_id=A1001
  taskward call shop_refund order_id=A1001 amount:=20 --task st-20270101-k7m2qx9d4b --id refund-1
  taskward call shop_lookup '{"order_id": "A1001"}'`;

function json(source: string, what: string): unknown {
  try {
    return parseJson(source);
  } catch (error) {
    throw new Error(`${what} is not JSON: ${messageOf(error)}`, { cause: error });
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

/** Text as it is, and anything else as JSON. */
function shown(content: unknown): string {
  const isText = (block: unknown): block is { text: string } =>
    isObject(block) && block.type === 'text' && typeof block.text === 'string';
  return Array.isArray(content) && content.length > 0 && content.every(isText)
    ? content.map(({ text }) => text).join('\n')
    : stringifyJson(content);
}

async function call(tool: string, words: string[], options: CallOptions): Promise<void> {
  const args: JsonObject = Object.fromEntries((await Promise.all(words.map(entriesOf))).flat());
  const common = { tool_call_id: options.id, version: options.toolVersion };
  const { withGateway } = await import('./connect.ts');
  const called = await withGateway({ ...options, needsServers: true }, (client) =>
    options.task
      ? client.request<Called>('POST', '/tool', {
          query: { name: tool },
          body: { ...common, state_id: options.task, params: args },
        })
      : client.request<Called>('POST', '/mcp/call', {
          body: { ...common, tool_name: tool, arguments: args, user_id: options.user },
        }),
  );
  const { status, content, approval_id } = called;
  // What goes to a file or a pipe is the result itself, unchanged.
  const output = options.json ? stringifyJson(called) : shown(content);
  console.log(process.stdout.isTTY ? printable(output) : output);
  if (status === 'success') return;
  console.error(
    status === 'pending' ? `Decide it with: taskward approvals show ${approval_id}` : `The status is ${status}.`,
  );
  process.exitCode = status === 'pending' ? 2 : 1;
}

export function addCall(program: Command): void {
  asClient(program.command('call <tool> [arguments...]'))
    .description('call a tool, under the same checks and journal as any other caller')
    .option('--task <state_id>', 'call it inside this task')
    .option('--id <tool_call_id>', 'the idempotency key; repeating it gives the stored result')
    .addOption(new Option('--user <user_id>', 'the user that a call outside any task is for').conflicts('task'))
    .option('--tool-version <version>', 'a version other than the current one')
    .addHelpText('after', HELP)
    .action(call);
}
