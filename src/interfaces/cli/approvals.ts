import type { Command } from 'commander';
import type { ApprovalView } from '../../lib/contracts/approvals.ts';
import { stringifyJson } from '../../lib/json.ts';
import type { Decided, Decision } from '../client/types.ts';
import { asClient, type ClientOptions } from './options.ts';
import { collect, labelled, oneLine, printable } from './output.ts';
import { runAndPrint } from './run-and-print.ts';

/** Each decision's command is its name with hyphens. */
const DECISIONS = {
  approve: { kind: 'rule', sends: true, help: 'check the call again and send it' },
  reject: { kind: 'rule', sends: false, help: 'refuse the call; its caller is told the reason' },
  happened: { kind: 'unknown_outcome', sends: false, help: 'say that a write of unknown outcome did run' },
  did_not_happen: { kind: 'unknown_outcome', sends: false, help: 'say that it did not run, so it may be made again' },
  resend: { kind: 'unknown_outcome', sends: true, help: 'send it again now, under the same idempotency key' },
};

const EXAMPLES = `
Examples:
  taskward approvals
  taskward approvals show ap-20270101-k7m2qx9d4b
  taskward approvals approve ap-20270101-k7m2qx9d4b --reason "Photos show the damage"
  taskward approvals did-not-happen ap-20270101-3hv8zr1c6n --reason "Not in the bank's statement"`;

const commandOf = (decision: string): string => decision.replaceAll('_', '-');

async function list(options: ClientOptions & { task?: string }): Promise<void> {
  const { table } = await import('./table.ts');
  const headings = ['ID', 'OPENED (UTC)', 'USER', 'TOOL', 'WHY', 'ARGUMENTS'];
  await runAndPrint(
    options,
    async (client) => ({ approvals: await collect(client.approvals({ state_id: options.task })) }),
    ({ approvals }) => (approvals.length > 0 ? table(headings, approvals.map(rowOf)) : 'No approvals are open.'),
  );
}

function rowOf({ id, created_at, user_id, tool, kind, reasons, args }: ApprovalView): string[] {
  return [
    id,
    created_at.slice(5, 16).replace('T', ' '),
    oneLine(user_id ?? '-', 24),
    tool,
    kind === 'rule' ? oneLine(reasons.map(({ rule }) => rule).join(', '), 32) : 'unknown outcome',
    stringifyJson(args),
  ];
}

/** Nothing is truncated here, since a person approves what this shows. */
function details(approval: ApprovalView): string {
  const { id, kind, decision, state_id, task_type, tool, version, reasons, args } = approval;
  const answers = Object.entries(DECISIONS).flatMap(([name, spec]) => (spec.kind === kind ? commandOf(name) : []));
  const fields: [string, string | null | undefined][] = [
    ['Status', decision ? `${decision}, by ${approval.decided_by} at ${approval.decided_at}` : 'open'],
    ['Reason', approval.reason],
    ['Task', task_type ? `${state_id} (${task_type})` : `none; journal ${state_id}`],
    ['User', approval.user_id],
    ['Asked by', `${approval.requested_by} at ${approval.created_at}`],
    ['Expires', decision ? undefined : approval.expires_at],
    ...reasons.map(({ rule, message }): [string, string] => ['Why', rule ? `${rule}: ${message}` : message]),
    ['Tool', `${tool}, version ${version}`],
    ...Object.entries(args).map(([name, value]): [string, string] => ['Argument', `${name} = ${stringifyJson(value)}`]),
    ['Answer', decision ? undefined : `taskward approvals ${answers.join('|')} ${id}`],
  ];
  return labelled(id, fields);
}

function describeDecided({ id, decision, tool, result, refusal }: Decided): string {
  const call = refusal
    ? `\nThe call of ${tool} ended as ${refusal.code}: ${refusal.detail}`
    : result && `\n${tool} answered ${result.status}: ${oneLine(stringifyJson(result.content), 500)}`;
  return printable(`Recorded ${decision} for ${id}.${call ?? ''}`);
}

export function addApprovals(program: Command): void {
  const approvals = program
    .command('approvals')
    .description('list, read and decide the calls that wait for a person')
    .addHelpText('after', EXAMPLES);
  asClient(approvals.command('list', { isDefault: true }))
    .description('list the open approvals, oldest first')
    .option('--task <state_id>', "only this task's")
    .action(list);
  asClient(approvals.command('show <id>'))
    .description('print one approval in full')
    .action((id: string, options: ClientOptions) => runAndPrint(options, (client) => client.approval(id), details));

  for (const [decision, { sends, help }] of Object.entries(DECISIONS)) {
    asClient(approvals.command(`${commandOf(decision)} <id>`))
      .description(sends ? `${help}; exits with 1 unless the call succeeds` : help)
      .option('--reason <text>', 'why, for the journal')
      .action((id: string, options: ClientOptions & { reason?: string }) =>
        runAndPrint(
          { ...options, needsServers: sends },
          async (client) => {
            const decided = await client.decide(id, {
              decision: decision as Decision['decision'],
              reason: options.reason,
            });
            if (sends && decided.result?.status !== 'success') process.exitCode = 1;
            return decided;
          },
          describeDecided,
        ),
      );
  }
}
