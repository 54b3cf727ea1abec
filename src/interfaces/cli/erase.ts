import type { Command } from 'commander';
import type { Erased } from '../../lib/contracts/users.ts';
import { stringifyJson } from '../../lib/json.ts';
import { printable } from '../../lib/untrusted-text.ts';
import { asClient, type ClientOptions } from './options.ts';
import { counted } from './output.ts';

function report(user: string, { journals, memories, documents, logins, damaged }: Erased): string {
  if (journals + memories + documents + logins === 0) return printable(`Nothing is stored about ${user}.`);
  const broken = damaged.length > 0 ? ` These did not verify before, and still do not: ${damaged.join(', ')}.` : '';
  const signIns = logins > 0 ? `, ${logins} sign-ins` : '';
  return printable(
    `Erased ${user}: ${counted(journals, 'journal')}, ${counted(memories, 'fact')}, ${counted(documents, 'document')}${signIns}.${broken}`,
  );
}

async function erase(users: string[], options: ClientOptions & { yes?: boolean }): Promise<void> {
  if (!options.yes) throw new Error('Erasing cannot be undone. Add --yes to go ahead.');
  const { withGateway } = await import('./connect.ts');
  await withGateway(options, async (client) => {
    for (const [index, user] of users.entries()) {
      const query = { compact: index === users.length - 1 };
      const erased = await client.request('DELETE /users/{id}', { id: user, query });
      console.log(options.json ? stringifyJson({ user_id: user, ...erased }) : report(user, erased));
    }
  });
}

export function addErase(program: Command): void {
  asClient(program.command('erase'))
    .description("erase users' data from the store; their journals still verify")
    .argument('<user_id...>')
    .option('--yes', 'confirm that it cannot be undone')
    .addHelpText('after', '\nExample:\n  taskward erase u-1042 u-2077 --yes')
    .action(erase);
}
