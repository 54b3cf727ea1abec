import { dirname, relative } from 'node:path';
import { type Command, Option } from 'commander';
import { printable } from '../../lib/untrusted-text.ts';
import { CLIENTS } from './init/clients.ts';
import type { InitResult } from './init/init.ts';
import { counted, paint } from './output.ts';

const EXAMPLES = `
Examples:
  taskward init
  taskward init --from claude-desktop
  taskward init --from .vscode/mcp.json
  taskward init shop --example returns`;

function shellWord(text: string): string {
  return /^[\w./@:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

function report({ config, servers, notes, from, found = [], clientText }: InitResult): string {
  const file = relative('.', config);
  const flag = file === 'taskward.yaml' ? '' : ` --config ${shellWord(file)}`;
  const place = from ? `in place of the servers in ${from}` : "in your MCP client's config";
  return [
    printable(
      `Wrote ${file}${servers.length > 0 ? `, with ${counted(servers.length, 'server')}: ${servers.join(', ')}` : ''}.`,
    ),
    ...notes.map((note) => paint('yellow', printable(note))),
    ...(found.length > 0 ? ['', 'To bring over the servers of a client that you use, run one of these:', ''] : []),
    ...found.map((path) =>
      printable(`  taskward init ${flag && `${shellWord(dirname(file))} `}--from ${shellWord(path)}`),
    ),
    '',
    `  taskward check${flag}   ${paint('dim', '# connects to each server')}`,
    `  taskward serve${flag}   ${paint('dim', '# runs the gateway and its console')}`,
    ...(clientText ? ['', `Then put this ${place}, and restart the client:`, '', clientText] : []),
  ].join('\n');
}

export function addInit(program: Command): void {
  program
    .command('init')
    .description("write a first taskward.yaml: a starter, an example, or one with your MCP client's servers")
    .argument('[folder]', 'where to write it', '.')
    .option('--from <file>', `a client's MCP config, or one of: ${CLIENTS.map(({ id }) => id).join(', ')}`)
    .addOption(new Option('--example <name>', 'returns, work-order, weekly-report or assistant').conflicts('from'))
    .option('--json', 'print JSON')
    .addHelpText('after', EXAMPLES)
    .action(async (folder: string, options: { from?: string; example?: string; json?: boolean }) => {
      const done = await (await import('./init/init.ts')).init(folder, options);
      console.log(options.json ? JSON.stringify(done) : report(done));
    });
  program
    .command('schema')
    .description('print the JSON Schema of taskward.yaml, for editors')
    .addHelpText('after', '\nExample:\n  taskward schema > .taskward/schema.json')
    .action(async () =>
      console.log(JSON.stringify((await import('../../config/json-schema.ts')).configSchema(), null, 2)),
    );
}
