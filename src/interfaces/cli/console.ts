import type { Command } from 'commander';
import type { SignInLink } from '../../lib/contracts/console.ts';
import { stringifyJson } from '../../lib/json.ts';
import { asClient, type ClientOptions } from './options.ts';

export function signInMessage(url: string, { path }: SignInLink): string {
  return `Open the console with this link, which works once, within 15 minutes:\n  ${url}${path}`;
}

async function printLink(options: ClientOptions): Promise<void> {
  const { withGateway } = await import('./connect.ts');
  await withGateway({ ...options, mustBeRunning: true }, async (client) => {
    const link = await client.request('POST /console/links');
    const json = { url: client.url + link.path, expires_at: link.expires_at };
    console.log(options.json ? stringifyJson(json) : signInMessage(client.url, link));
  });
}

export function addConsole(program: Command): void {
  asClient(program.command('console'))
    .description('print a link that signs you in to the console')
    .addHelpText('after', '\nExamples:\n  taskward console\n  TASKWARD_KEY=$SUPERVISOR_KEY taskward console')
    .action(printLink);
}
