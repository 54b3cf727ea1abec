import { type Command, Option } from 'commander';
import { stringifyJson } from '../../lib/json.ts';
import { printable } from '../../lib/untrusted-text.ts';
import type { TaskFilter, TaskView } from '../client/types.ts';
import { filterIn, type ListOptions, withListFilters } from './calls.ts';
import { FIELDS_HELP, readFields } from './fields.ts';
import { asClient, type ClientOptions, toCount } from './options.ts';
import { collect, labelled, oneLine } from './output.ts';
import { runAndPrint } from './run-and-print.ts';

const EXAMPLES = `
A field is ${FIELDS_HELP}.

Examples:
  taskward tasks --status open --user u-1042
  taskward tasks --subject ORD-1001 --outcome refused --since 7d
  taskward tasks open return_processing --user u-1042 order_id=ORD-1001 customer_tone=calm priority_level:=2
  taskward tasks intent st-20270101-k7m2qx9d4b verify_delivery_delay tracking_number=SF123456789CN
  taskward tasks rollback st-20270101-k7m2qx9d4b start order_id=ORD-1002`;

function details(task: TaskView & { token?: string }): string {
  return labelled(task.state_id, [
    ['Type', task.task_type],
    ['User', task.user_id],
    ['Status', task.waiting ? `${task.status}, waiting for a person` : task.status],
    ['Intent', task.intent && `${task.intent} ${stringifyJson(task.params)}`],
    ['Context', stringifyJson(task.context)],
    ['Opened', task.created_at],
    task.ended_at ? ['Ended', task.ended_at] : ['Expires', task.expires_at],
    ['Events', String(task.seq)],
    ['Token', task.token],
  ]);
}

async function list(options: ListOptions & { status?: TaskFilter['status'] }): Promise<void> {
  const { table } = await import('./table.ts');
  const filter = { ...filterIn(options), status: options.status };
  await runAndPrint(
    options,
    async (client) => ({ tasks: await collect(client.tasks(filter), options.limit) }),
    ({ tasks }) => {
      const rows = tasks.map(({ state_id, created_at, status, task_type, user_id, subject, intent, last_problem }) => [
        state_id,
        created_at.slice(5, 16).replace('T', ' '),
        status,
        task_type ?? '-',
        oneLine(user_id ?? '-', 24),
        oneLine(subject ?? '-', 24),
        intent ?? '-',
        oneLine(last_problem?.cause ?? '-', 24),
      ]);
      return rows.length > 0
        ? table(['ID', 'OPENED (UTC)', 'STATUS', 'TYPE', 'USER', 'SUBJECT', 'INTENT', 'PROBLEM'], rows)
        : 'No tasks.';
    },
  );
}

async function open(task_type: string, words: string[], options: ClientOptions & { user: string }): Promise<void> {
  const body = { task_type, user_id: options.user, initial_context: await readFields(words) };
  await runAndPrint(options, ({ http }) => http.request('POST /state', { body }), details);
}

async function declare(id: string, intent: string, words: string[], options: ClientOptions): Promise<void> {
  const params = await readFields(words);
  await runAndPrint(
    { ...options, needsServers: true },
    (client) => client.task(id).intent(intent, params),
    ({ prompt, tools }) => printable(`${prompt}\n\nOpen tools: ${tools.join(', ') || 'none'}.`.trim()),
  );
}

async function rollBack(id: string, to: string, words: string[], options: ClientOptions): Promise<void> {
  const request = { to: /^\d+$/.test(to) ? Number(to) : to, context: await readFields(words) };
  await runAndPrint(
    options,
    (client) => client.task(id).rollback(request),
    (task) => {
      const writes = task.writes.map(({ tool, args }) => `This write stands: ${tool} ${stringifyJson(args)}`);
      return [details(task), ...writes.map(printable)].join('\n');
    },
  );
}

export function addTasks(program: Command): void {
  const tasks = program
    .command('tasks')
    .description('list, open, steer and close tasks')
    .addHelpText('after', EXAMPLES);
  withListFilters(tasks.command('list', { isDefault: true }))
    .description('list tasks, newest first')
    .addOption(new Option('--status <status>', 'only those in this state').choices(['open', 'closed', 'expired']))
    .action(list);
  asClient(tasks.command('show <state_id>'))
    .description('print one task')
    .action((id: string, options: ClientOptions) => runAndPrint(options, (client) => client.task(id).read(), details));
  asClient(tasks.command('open <task_type> [context...]'))
    .description('open a task, and print it with its token')
    .requiredOption('--user <user_id>', 'whom it is for')
    .action(open);
  asClient(tasks.command('intent <state_id> <intent> [params...]'))
    .description('declare an intent, and print its prompt')
    .action(declare);
  asClient(tasks.command('extend <state_id>'))
    .description('move its deadline on')
    .argument('<seconds>', 'by how much', toCount)
    .action((id: string, extend_seconds: number, options: ClientOptions) =>
      runAndPrint(options, (client) => client.task(id).update({ extend_seconds }), details),
    );
  asClient(tasks.command('rollback <state_id> <to> [corrections...]'))
    .description('go back to "start", an intent or an event, and correct the context')
    .action(rollBack);
  asClient(tasks.command('close <state_id>'))
    .description('close a task')
    .action((id: string, options: ClientOptions) => runAndPrint(options, (client) => client.task(id).close(), details));
}
