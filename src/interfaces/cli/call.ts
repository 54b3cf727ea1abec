import { type Command, Option } from 'commander';
import { isObject, stringifyJson } from '../../lib/json.ts';
import { printable } from '../../lib/untrusted-text.ts';
import { TaskwardClient } from '../client/client.ts';
import { FIELDS_HELP, readFields } from './fields.ts';
import { asClient, type ClientOptions, toCount } from './options.ts';

interface CallCommandOptions extends ClientOptions {
  task?: string;
  id?: string;
  user?: string;
  toolVersion?: string;
  wait?: number;
}

const HELP = `
An argument is ${FIELDS_HELP}.
The exit code is 0 for a success, 2 while the call waits for approval, and otherwise 1.

Examples:
  taskward call shop_lookup order_id=A1001
  taskward call shop_refund order_id=A1001 amount:=20 --task st-20270101-k7m2qx9d4b --id refund-1 --wait 600
  taskward call shop_lookup '{"order_id": "A1001"}'`;

/** Formats a result's content: text blocks as they are, and anything else as JSON. */
function formatContent(content: unknown): string {
  const isText = (block: unknown): block is { text: string } =>
    isObject(block) && block.type === 'text' && typeof block.text === 'string';
  return Array.isArray(content) && content.length > 0 && content.every(isText)
    ? content.map(({ text }) => text).join('\n')
    : stringifyJson(content);
}

async function call(tool: string, words: string[], options: CallCommandOptions): Promise<void> {
  const args = await readFields(words);
  const common = { tool_call_id: options.id, version: options.toolVersion, wait: options.wait };
  const { withGateway } = await import('./connect.ts');
  // If the gateway is this command's own, whoever decides on the call must be able to reach it.
  const called = await withGateway({ ...options, needsServers: true, shared: options.wait !== undefined }, (http) => {
    const client = new TaskwardClient(http);
    return options.task
      ? client.task(options.task).call(tool, args, common)
      : client.call(tool, args, { ...common, user_id: options.user });
  });
  const { status, content, approval_id } = called;
  // Control characters are escaped only for a terminal. A file or a pipe gets the result unchanged.
  const output = options.json ? stringifyJson(called) : formatContent(content);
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
    .option('--wait <seconds>', 'if the call is held for approval, wait this long for its outcome', toCount)
    .addHelpText('after', HELP)
    .action(call);
}
