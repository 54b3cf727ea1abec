import type { Command } from 'commander';
import type { AuditPage, Verification } from '../../lib/contracts/audit.ts';
import type { HttpClient } from '../client/http-client.ts';
import { TaskClient } from '../client/task.ts';
import { asClient, type ClientOptions } from './options.ts';
import { printable } from './output.ts';

export function readJournal(client: HttpClient, id: string, unmasked?: boolean): Promise<AuditPage> {
  return new TaskClient(client, id).audit({ unmasked });
}

async function verify(client: HttpClient, id: string | undefined): Promise<Verification> {
  if (id) {
    const { events, problem } = await readJournal(client, id);
    return { journals: 1, events: events.length, damaged: problem ? [{ state_id: id, problem }] : [] };
  }
  const { verifyAll } = await import('../../core/journal/verify.ts');
  return verifyAll((after) => client.request('GET /audit/verify', { query: { after } }));
}

export function describeVerification({ journals, events, damaged }: Verification): string {
  if (damaged.length === 0) return `Verified ${journals} journals with ${events} events.`;
  const lines = damaged.map(({ state_id, problem }) => printable(`${state_id}: ${problem}`));
  return [...lines, `${damaged.length} of ${journals} journals do not verify.`].join('\n');
}

async function audit(
  id: string,
  only: string | undefined,
  options: ClientOptions & { unmasked?: boolean },
): Promise<void> {
  const [{ withGateway }, { timeline }, { stringifyJson }] = await Promise.all([
    import('./connect.ts'),
    import('./timeline.ts'),
    import('../../lib/json.ts'),
  ]);
  const found = await withGateway<Verification | AuditPage>(options, (client) =>
    id === 'verify' ? verify(client, only) : readJournal(client, id, options.unmasked),
  );
  if (options.json) console.log(stringifyJson(found));
  else console.log('damaged' in found ? describeVerification(found) : timeline(found));
  const verified = 'damaged' in found ? found.damaged.length === 0 : found.verified;
  if (!verified) process.exitCode = 1;
}

export function addAudit(program: Command): void {
  asClient(program.command('audit'))
    .description("print a task's timeline, or verify the journals; exits with 1 if a chain is broken")
    .argument('<id>', 'a state_id, or "verify"')
    .argument('[only]', 'after "verify": one state_id instead of every journal')
    .option('--unmasked', 'show personal data as it is; the journal records that you did')
    .addHelpText('after', '\nExamples:\n  taskward audit st-20270101-k7m2qx9d4b\n  taskward audit verify')
    .action(audit);
}
