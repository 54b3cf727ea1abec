import { createInterface } from 'node:readline';
import type { Command } from 'commander';
import type { RunView } from '../../lib/contracts/runs.ts';
import { parseExactly } from '../../lib/exact-numbers.ts';
import { stringifyJson } from '../../lib/json.ts';
import { printable } from '../../lib/untrusted-text.ts';
import { TaskwardClient } from '../client/client.ts';
import type { HttpClient } from '../client/http-client.ts';
import type { Chat } from '../client/types.ts';
import { FIELDS_HELP, readFields } from './fields.ts';
import { asClient, type ClientOptions } from './options.ts';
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

/** Returns the next line of input, or undefined at its end. */
type Ask = (prompt: string) => Promise<string | undefined>;

function parseAnswer(line: string): unknown {
  try {
    return parseExactly(line);
  } catch {
    return line;
  }
}

/** Asks the user for the answer or approval that a run waits for. Returns whether they gave one. */
async function promptToResume(
  client: TaskwardClient,
  { run_id, approvals = [], interrupts = [] }: RunView,
  ask: Ask,
): Promise<boolean> {
  const [interrupt] = interrupts;
  if (interrupt) {
    const line = await ask(`${printable(stringifyJson(interrupt.value))}\nanswer> `);
    if (line) await client.resume(run_id, { value: parseAnswer(line), interrupt_id: interrupt.id, wait: false });
    return !!line;
  }
  const approval = approvals.find(({ kind }) => kind !== 'unknown_outcome');
  if (!approval) return false;
  const { tool, args } = await client.approval(approval.id);
  const line = await ask(
    `${printable(`${tool} ${stringifyJson(args)}`)}\napprove, reject, or Enter to leave it waiting> `,
  );
  const decision = (['approve', 'reject'] as const).find((word) => word === line?.trim());
  if (decision) await client.decide(approval.id, { decision });
  return !!decision;
}

async function chat(
  http: HttpClient,
  target: Omit<Chat, 'message'>,
  onlyMessage: string | undefined,
  json = false,
): Promise<void> {
  const client = new TaskwardClient(http);
  const isInteractive = process.stdin.isTTY && !json;
  const input = createInterface({ input: process.stdin, output: isInteractive ? process.stdout : undefined });
  const lines = input[Symbol.asyncIterator]();
  const ask: Ask = async (prompt) => {
    input.setPrompt(prompt);
    if (isInteractive) input.prompt();
    return (await lines.next()).value as string | undefined;
  };
  // Ctrl-C does not cancel the run. It continues in the server, or when a server is next started.
  input.on('SIGINT', () => process.kill(process.pid, 'SIGINT'));
  try {
    for (;;) {
      const message = onlyMessage ?? (await ask('> '));
      if (message === undefined) return;
      if (onlyMessage === undefined && !message.trim()) continue;
      const printer = new RunPrinter(json);
      let run = await printer.follow(http.events('POST /api/v1/chat', { body: { ...target, message, stream: true } }));
      while (run.status === 'waiting' && isInteractive && (await promptToResume(client, run, ask)))
        run = await printer.follow(
          http.events('GET /runs/{id}/events', { id: run.run_id, query: { after: printer.lastEventId } }),
        );
      printer.finish(run);
      if (run.status !== 'completed') process.exitCode = run.status === 'waiting' ? 2 : 1;
      if (onlyMessage !== undefined || run.status === 'waiting') return;
      target = { state_id: run.state_id };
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
        chat(http, { ...named, initial_context }, message, options.json),
      );
    });
}
