import type { Command } from 'commander';
import type { ApprovalView } from '../../lib/contracts/approvals.ts';
import { stringifyJson } from '../../lib/json.ts';
import { printable } from '../../lib/untrusted-text.ts';
import type { TaskwardClient } from '../client/client.ts';
import type { Decided, Decision } from '../client/types.ts';
import { FIELDS_HELP, readFields } from './fields.ts';
import { asClient, type ClientOptions } from './options.ts';
import { collect, labelled, oneLine } from './output.ts';
import { runAndPrint } from './run-and-print.ts';

/** Each decision's command is its name with hyphens. */
const DECISIONS = {
  approve: { kind: 'hold', sends: true, help: 'check the call again and send it, once it needs nobody else' },
  reject: { kind: 'hold', sends: false, help: 'refuse the call; its caller is told the reason' },
  happened: { kind: 'unknown_outcome', sends: false, help: 'say that a write of unknown outcome did run' },
  did_not_happen: { kind: 'unknown_outcome', sends: false, help: 'say that it did not run, so it may be made again' },
  resend: { kind: 'unknown_outcome', sends: true, help: 'send it again now, under the same idempotency key' },
};

const EXAMPLES = `
Examples:
  taskward approvals
  taskward approvals show ap-20270101-k7m2qx9d4b
  taskward approvals approve ap-20270101-k7m2qx9d4b --reason "Photos show the damage"
  taskward approvals approve ap-20270101-k7m2qx9d4b amount:=150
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
    kind === 'unknown_outcome'
      ? 'unknown outcome'
      : oneLine(reasons.map(({ rule, message }) => rule ?? message).join(', '), 32),
    stringifyJson(args),
  ];
}

function signer(actor: string | undefined, person: string | undefined): string | undefined {
  return person ? `${person} through ${actor}` : actor;
}

function awaited({ kind, reasons }: ApprovalView): string {
  if (kind === 'confirmation') return "for the user's confirmation";
  const needs = reasons.flatMap(({ confirm, quorum = 1, approvers }) =>
    confirm ? [] : `${quorum} of ${approvers?.join(' or ') ?? 'the overseers'}`,
  );
  return `for ${[...new Set(needs)].join(', and ')}`;
}

function whyOf({ reasons }: ApprovalView): [string, string][] {
  return reasons.map(({ rule, message }) => ['Why', rule ? `${rule}: ${message}` : message]);
}

/** Nothing is truncated here, since a person approves what this shows. */
function details(approval: ApprovalView): string {
  const { id, kind, decision, state_id, task_type, tool, version, votes, args, requested_args } = approval;
  const answers = Object.entries(DECISIONS).flatMap(([name, spec]) =>
    spec.kind === (kind === 'unknown_outcome' ? kind : 'hold') ? commandOf(name) : [],
  );
  const fields: [string, string | null | undefined][] = [
    [
      'Status',
      decision
        ? `${decision}, by ${signer(approval.decided_by, approval.on_behalf_of)} at ${approval.decided_at}`
        : `open, ${awaited(approval)}`,
    ],
    ['Reason', approval.reason],
    ['Task', task_type ? `${state_id} (${task_type})` : `none; journal ${state_id}`],
    ['User', approval.user_id],
    ['Asked by', `${approval.requested_by} at ${approval.created_at}`],
    ['Expires', decision ? undefined : approval.expires_at],
    ...whyOf(approval),
    ...votes.map(({ by, on_behalf_of, at }): [string, string] => ['Yes from', `${signer(by, on_behalf_of)} at ${at}`]),
    ['Tool', `${tool}, version ${version}`],
    ...Object.entries(args).map(([name, value]): [string, string] => ['Argument', `${name} = ${stringifyJson(value)}`]),
    ['Was', requested_args && stringifyJson(requested_args)],
    ['Answer', decision ? undefined : `taskward approvals ${answers.join('|')} ${id}`],
  ];
  return labelled(id, fields);
}

function describeDecided(decided: Decided): string {
  const { id, decision, tool, result, refusal } = decided;
  // The reasons are given, since one may be new to the person who has just approved.
  if (!decision) return labelled(`Recorded your approval. ${id} is still open, ${awaited(decided)}.`, whyOf(decided));
  const call = refusal
    ? `\nThe call of ${tool} ended as ${refusal.code}: ${refusal.detail}`
    : result && `\n${tool} answered ${result.status}: ${oneLine(stringifyJson(result.content), 500)}`;
  return printable(`Recorded ${decision} for ${id}.${call ?? ''}`);
}

/** The arguments of an approval with some replaced, bound to the revision that the others came from. */
async function editOf(client: TaskwardClient, id: string, fields: string[]): Promise<Partial<Decision>> {
  if (fields.length === 0) return {};
  const { args, revision } = await client.approval(id);
  return { args: { ...args, ...(await readFields(fields)) }, revision };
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
    const command = asClient(approvals.command(`${commandOf(decision)} <id>`))
      .description(sends ? `${help}; exits with 1 if the call fails` : help)
      .option('--reason <text>', 'why, for the journal')
      .option('--on-behalf-of <person>', 'whose decision this is');
    if (decision === 'approve') command.argument('[fields...]', `arguments to change: ${FIELDS_HELP}`);
    command.action(() => {
      const [id, fields = []] = command.processedArgs as [string, string[]?];
      const { reason, onBehalfOf, ...options } = command.opts<
        ClientOptions & { reason?: string; onBehalfOf?: string }
      >();
      const decide = async (client: TaskwardClient): Promise<Decided> => {
        const given = { decision: decision as Decision['decision'], reason, on_behalf_of: onBehalfOf };
        const decided = await client.decide(id, { ...(await editOf(client, id, fields)), ...given });
        if (sends && decided.decision && decided.result?.status !== 'success') process.exitCode = 1;
        return decided;
      };
      return runAndPrint({ ...options, needsServers: sends }, decide, describeDecided);
    });
  }
}
