import { createInterface } from 'node:readline';
import type { Command } from 'commander';
import type { RunView } from '../../lib/contracts/runs.ts';
import { parseExactly } from '../../lib/exact-numbers.ts';
import { stringifyJson } from '../../lib/json.ts';
import { TaskwardClient } from '../client/client.ts';
import type { HttpClient } from '../client/http-client.ts';
import type { Chat } from '../client/types.ts';
import { FIELDS_HELP, readFields } from './fields.ts';
import { asClient, type ClientOptions } from './options.ts';
import { printable } from './output.ts';
import { RunPrinter } from './run-printer.ts';

const EXAMPLES = `
Exits with 1 if a run fails, and with 2 if it waits for a person.

Examples:
  taskward run weekly_report
  taskward run work_order "The printer jams. It is an HP MFP M435."
  taskward run return_processing --user u-1042 --context order_id=ORD-1001 customer_tone=calm priority_level:=2
  taskward run st-20270101-k7m2qx9d4b "And the other order?"`;

interface RunOptions extends ClientOptions {
  user: string;
  context?: string[];
}

/** Gives the next line that is typed, or nothing at the end of the input. */
type Ask = (prompt: string) => Promise<string | undefined>;

function valueIn(line: string): unknown {
  try {
    return parseExactly(line);
  } catch {
    return line;
  }
}

/** Has the person at the terminal move a waiting run on. Answers whether they did. */
async function moveOn(
  client: TaskwardClient,
  { run_id, approvals = [], interrupts = [] }: RunView,
  ask: Ask,
): Promise<boolean> {
  const [interrupt] = interrupts;
  if (interrupt) {
    const line = await ask(`${printable(stringifyJson(interrupt.value))}\nanswer> `);
    if (line) await client.resume(run_id, { value: valueIn(line), interrupt_id: interrupt.id, wait: false });
    return !!line;
  }
  const approval = approvals.find(({ kind }) => kind === 'rule');
  if (!approval) return false;
  const { tool, args } = await client.approval(approval.id);
  const line = await ask(
    `${printable(`${tool} ${stringifyJson(args)}`)}\napprove, reject, or Enter to leave it waiting> `,
  );
  const decision = (['approve', 'reject'] as const).find((word) => word === line?.trim());
  if (decision) await client.decide(approval.id, { decision });
  return !!decision;
}

async function converse(
  http: HttpClient,
  opening: Omit<Chat, 'message'>,
  given: string | undefined,
  json = false,
): Promise<void> {
  const client = new TaskwardClient(http);
  const isPerson = process.stdin.isTTY && !json;
  const input = createInterface({ input: process.stdin, output: isPerson ? process.stdout : undefined });
  const lines = input[Symbol.asyncIterator]();
  const ask: Ask = async (prompt) => {
    input.setPrompt(prompt);
    if (isPerson) input.prompt();
    return (await lines.next()).value as string | undefined;
  };
  // Ctrl-C leaves the run as it is: it goes on in the server, or when one is next started.
  input.on('SIGINT', () => process.kill(process.pid, 'SIGINT'));
  try {
    for (let message; (message = given ?? (await ask('> '))) !== undefined;) {
      if (given === undefined && !message.trim()) continue;
      const printer = new RunPrinter(json);
      let run = await printer.follow(http.events('POST /api/v1/chat', { body: { ...opening, message, stream: true } }));
      while (run.status === 'waiting' && isPerson && (await moveOn(client, run, ask)))
        run = await printer.follow(
          http.events('GET /runs/{id}/events', { id: run.run_id, query: { after: printer.last } }),
        );
      printer.finish(run);
      if (run.status !== 'completed') process.exitCode = run.status === 'waiting' ? 2 : 1;
      if (given !== undefined || run.status === 'waiting') return;
      opening = { state_id: run.state_id };
    }
  } finally {
    input.close();
  }
}

export function addRun(program: Command): void {
  asClient(program.command('run'))
    .description("chat with a task type's agent or workflow")
    .argument('<task>', 'a task type, to open a task of it, or the id of a task to go on in')
    .argument('[message]', 'left out, each line of standard input is one')
    .option('--user <user_id>', 'whom a new task is for', 'cli')
    .option('--context <fields...>', `a new task's context: ${FIELDS_HELP}`)
    .addHelpText('after', EXAMPLES)
    .action(async (task: string, message: string | undefined, options: RunOptions) => {
      const initial_context = options.context && (await readFields(options.context));
      const named = /^st-\d{8}-\w+$/.test(task) ? { state_id: task } : { task_type: task, user_id: options.user };
      const { withGateway } = await import('./connect.ts');
      await withGateway({ ...options, needsServers: true }, (http) =>
        converse(http, { ...named, initial_context }, message, options.json),
      );
    });
}
