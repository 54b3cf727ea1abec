import type { Command } from 'commander';
import type { AuditPage, Verification } from '../../lib/contracts/audit.ts';
import { printable } from '../../lib/untrusted-text.ts';
import type { HttpClient } from '../client/http-client.ts';
import { asClient, type ClientOptions } from './options.ts';

function pagesOf(client: HttpClient, id: string, unmasked?: boolean): AsyncIterable<AuditPage> {
  return client.pages('GET /audit/{id}', { id, query: { unmasked } });
}

async function verify(client: HttpClient, id: string | undefined): Promise<Verification> {
  if (id) {
    const report: Verification = { journals: 1, events: 0, damaged: [] };
    for await (const { events, problem } of pagesOf(client, id)) {
      report.events += events.length;
      if (problem) report.damaged = [{ state_id: id, problem }];
    }
    return report;
  }
  const { verifyAll } = await import('../../core/journal/verify.ts');
  return verifyAll((after) => client.request('GET /audit/verify', { query: { after } }));
}

export function describeVerification({ journals, events, damaged }: Verification): string {
  if (damaged.length === 0) return `Verified ${journals} journals with ${events} events.`;
  const lines = damaged.map(({ state_id, problem }) => printable(`${state_id}: ${problem}`));
  return [...lines, `${damaged.length} of ${journals} journals do not verify.`].join('\n');
}

/** The task of the latest call, or else the newest task if that is later, or else the latest call outside any task. */
async function latestTask(client: HttpClient): Promise<string> {
  const [{ calls }, { tasks }] = await Promise.all([
    client.request('GET /calls', { query: { limit: 1000 } }),
    client.request('GET /state', { query: { limit: 1 } }),
  ]);
  const [call, task] = [calls.find(({ task_type }) => task_type !== null), tasks[0]];
  const latest = task && task.created_at > (call?.at ?? '') ? task.state_id : (call ?? calls[0])?.audit_id;
  if (!latest) throw new Error("There is no task yet. A client's calls get one if its role has an auto_task.");
  return latest;
}

async function audit(
  named: string | undefined,
  only: string | undefined,
  options: ClientOptions & { unmasked?: boolean; last?: boolean },
): Promise<void> {
  if ((named === undefined) === !options.last) throw new Error('Give either a state_id, "verify" or --last.');
  const [{ withGateway }, { printJournalJson, printTimeline }, { stringifyJson }] = await Promise.all([
    import('./connect.ts'),
    import('./timeline.ts'),
    import('../../lib/json.ts'),
  ]);
  const verified = await withGateway(options, async (client) => {
    const id = named ?? (await latestTask(client));
    if (id !== 'verify') {
      const pages = pagesOf(client, id, options.unmasked);
      return options.json ? printJournalJson(id, pages) : printTimeline(pages);
    }
    const report = await verify(client, only);
    console.log(options.json ? stringifyJson(report) : describeVerification(report));
    return report.damaged.length === 0;
  });
  if (!verified) process.exitCode = 1;
}

export function addAudit(program: Command): void {
  asClient(program.command('audit'))
    .description("print a task's timeline, or verify the journals; exits with 1 if a chain is broken")
    .argument('[id]', 'a state_id, or "verify"')
    .argument('[only]', 'after "verify": one state_id instead of every journal')
    .option('--last', 'the task that was active last, such as your latest conversation')
    .option('--unmasked', 'show personal data as it is; the journal records that you did')
    .addHelpText(
      'after',
      '\nExamples:\n  taskward audit st-20270101-k7m2qx9d4b\n  taskward audit --last\n  taskward audit verify',
    )
    .action(audit);
}
