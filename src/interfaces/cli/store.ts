import { resolve } from 'node:path';
import type { Command } from 'commander';
import { isPostgresUrl, isStoreLocation, shownLocation } from '../../config/store-location.ts';
import type { Verification } from '../../lib/contracts/audit.ts';
import type { Backups, CopyReport } from '../../ops/backup/backup.ts';
import { describeVerification } from './audit.ts';
import { asClient, type ClientOptions, withConfig } from './options.ts';
import { counted } from './output.ts';

function printVerification(found: Verification, { json }: ClientOptions, notes: (string | false | undefined)[]): void {
  console.log(json ? JSON.stringify(found) : [describeVerification(found), ...notes].filter(Boolean).join('\n'));
  if (found.damaged.length > 0) process.exitCode = 1;
}

/**
 * Builds the action of a command that copies a store. `run` returns what was copied, its destination and an optional
 * note for the user.
 */
function copyAction(run: (backups: Backups, store: string, other: string) => Promise<[CopyReport, string, string?]>) {
  return async (given: string, options: ClientOptions): Promise<void> => {
    if (!isStoreLocation(given)) throw new Error('Expected a postgres:// URL or the path of a file.');
    const [{ loadConfig }, { Backups }, { createLog }] = await Promise.all([
      import('../../config/load.ts'),
      import('../../ops/backup/backup.ts'),
      import('../../infra/masking/log.ts'),
    ]);
    const { store } = await loadConfig(options.config, process.env);
    const backups = new Backups(process.env, createLog('warn'));
    const [copied, to, note] = await run(backups, store, isPostgresUrl(given) ? given : resolve(given));
    const { rows, secret_file: file } = copied;
    const secret = isPostgresUrl(to) ? `Set TASKWARD_SECRET to the text of ${file}.` : `Its secret is in ${file}.`;
    printVerification(copied, options, [
      `Copied ${counted(rows, 'row')} to ${shownLocation(to)}.`,
      file && secret,
      note,
    ]);
  };
}

async function heads(file: string, options: ClientOptions): Promise<void> {
  const [{ withGateway }, { saveHeads }] = await Promise.all([import('./connect.ts'), import('./heads-file.ts')]);
  const journals = await withGateway(options, (client) => saveHeads(client, file));
  console.log(
    options.json ? JSON.stringify({ journals }) : `Wrote the heads of ${counted(journals, 'journal')} to ${file}.`,
  );
}

async function verify(file: string, options: ClientOptions): Promise<void> {
  const [{ withGateway }, { verifySavedHeads }] = await Promise.all([
    import('./connect.ts'),
    import('./heads-file.ts'),
  ]);
  const found = await withGateway(options, (client) => verifySavedHeads(client, file));
  printVerification(found, options, [
    found.past_retention > 0 && `${found.past_retention} of them are gone, being past retention.`,
  ]);
}

const EXAMPLES = `
Examples:
  taskward store backup monday.db
  taskward store restore monday.db
  taskward store move "$DATABASE_URL"
  taskward store heads heads.jsonl
  taskward store verify heads.jsonl`;

export function addStore(program: Command): void {
  const store = program
    .command('store')
    .description('back up, restore, move and check the store')
    .addHelpText('afterAll', EXAMPLES);
  const copy = (name: string): Command => withConfig(store.command(name)).option('--json', 'print JSON');
  copy('backup <file>')
    .description('copy the store to a new file, also while it is in use')
    .action(copyAction(async (backups, store, file) => [await backups.backUp(store, file), file]));
  copy('restore <file>')
    .description("copy a backup into the config's store, which must be empty")
    .action(
      copyAction(async (backups, store, file) => [
        await backups.restore(file, store),
        store,
        'Writes made after the backup are unknown here, so an open task or run could make them again. ' +
          'Review those under `taskward serve --only gateway` before any run goes on.',
      ]),
    );
  copy('move <to>')
    .description('copy the stopped store to an empty postgres:// database or SQLite file')
    .action(
      copyAction(async (backups, store, to) => [
        await backups.move(store, to),
        to,
        'Point `store` in the config there, and do not serve the old one again.',
      ]),
    );
  asClient(store.command('heads <file>')).description('write down where every journal ends').action(heads);
  asClient(store.command('verify <file>'))
    .description('check that the store still holds all that a heads file saw; exits with 1 if not')
    .action(verify);
}
