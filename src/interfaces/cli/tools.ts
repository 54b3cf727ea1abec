import type { Command } from 'commander';
import type { Difference, ToolDetails, ToolList } from '../../lib/contracts/tools.ts';
import { type JsonObject, stringifyJson } from '../../lib/json.ts';
import { readText } from '../../lib/text-files.ts';
import { printable } from '../../lib/untrusted-text.ts';
import type { HttpClient } from '../client/http-client.ts';
import { asClient, type ClientOptions } from './options.ts';
import { oneLine, paint } from './output.ts';

const EXAMPLES = `
Examples:
  taskward tools
  taskward tools show shop_refund
  taskward tools accept shop_refund v-3f9a1c0be27d --reason "Adds a currency"
  taskward tools register track_parcel track.yaml`;

/** Prints what `ask` gives: as JSON, or as the lines that `render` makes of it. */
async function print<T>(
  options: ClientOptions,
  request: (client: HttpClient) => Promise<T>,
  render: (answer: T) => string[] | Promise<string[]>,
): Promise<void> {
  const { withGateway } = await import('./connect.ts');
  const answer = await withGateway({ ...options, needsServers: true }, request);
  console.log(options.json ? stringifyJson(answer) : (await render(answer)).join('\n'));
}

async function listing({ tools, held = [], problems = [] }: ToolList): Promise<string[]> {
  const { table } = await import('./table.ts');
  const rows = tools.map(({ name, version, effect, health, description = '' }) => [
    name,
    version,
    effect,
    health,
    oneLine(description, 200),
  ]);
  return [
    rows.length > 0 ? table(['NAME', 'VERSION', 'EFFECT', 'SERVER', 'DESCRIPTION'], rows) : 'There are no tools.',
    ...held.map(
      ({ name, version }) => `Version ${version} of ${name} is held. Read it with: taskward tools show ${name}`,
    ),
    ...problems.map(printable),
  ];
}

/** Nothing is truncated here, since a person accepts what this shows. */
function changes(diff: Difference[]): string[] {
  const line = (sign: string, path: string, value: unknown): string =>
    printable(`  ${sign} ${path.replaceAll('\n', '\\n')}: ${stringifyJson(value)}`);
  return diff.flatMap(({ path, from, to }) => [
    ...(from === undefined ? [] : [paint('red', line('-', path, from))]),
    ...(to === undefined ? [] : [paint('green', line('+', path, to))]),
  ]);
}

function details({
  name,
  version,
  effect,
  description,
  input_schema,
  output_schema,
  pinned,
  versions,
  held,
}: ToolDetails): string[] {
  const fields = Object.entries({
    Version: version && `${version}${pinned ? ', pinned' : ''}`,
    Effect: effect,
    About: description?.replaceAll('\n', '\\n'),
    Input: input_schema && stringifyJson(input_schema),
    Output: output_schema && stringifyJson(output_schema),
  });
  return [
    paint('bold', name),
    ...fields.flatMap(([label, text]) => (text ? `${paint('dim', label.padEnd(9))}${printable(text)}` : [])),
    ...versions.flatMap(({ version, status, seen_at, actor, refusal, against, diff }, index) => [
      `\n${version}  ${status.replace('_', ' ')}  ${seen_at}  ${printable(actor)}${against ? `  against ${against}` : ''}`,
      ...(refusal ? [printable(`  Refused by ${refusal.on_behalf_of ?? refusal.actor}: ${refusal.reason}`)] : []),
      ...(index > 0 || status === 'held' ? changes(diff) : []),
    ]),
    ...(held ? [`\nAccept it with: taskward tools accept ${name} ${held.version}`] : []),
  ];
}

const served = ({ name, version }: ToolDetails): string[] => [`${name} is now served as version ${version}.`];

function deciding(
  route: `POST /tools/{id}/${'accept' | 'refuse'}`,
  render: (tool: ToolDetails) => string[],
): (name: string, version: string, options: ClientOptions & { reason: string; by?: string }) => Promise<void> {
  return (id, version, options) => {
    const body = { version, reason: options.reason, on_behalf_of: options.by };
    return print(options, (client) => client.request(route, { id, body }), render);
  };
}

export function addTools(program: Command): void {
  const tools = program
    .command('tools')
    .description('list tools, and manage their contracts')
    .addHelpText('after', EXAMPLES);
  asClient(tools.command('list', { isDefault: true }))
    .description('list the tools that you may use')
    .option('--task <state_id>', "only this task's")
    .action((options: ClientOptions & { task?: string }) =>
      print(options, (client) => client.request('GET /tools', { query: { state_id: options.task } }), listing),
    );
  asClient(tools.command('show <name>'))
    .description("print a tool's contract, and what changed in each version")
    .action((name: string, options: ClientOptions) =>
      print(options, (client) => client.request('GET /tools/{id}', { id: name }), details),
    );
  asClient(tools.command('accept <name> <version>'))
    .description('serve the held contract of a pinned tool')
    .option('--reason <text>', 'why, for the journal')
    .option('--by <name>', 'who decides, if the key does not say')
    .action(deciding('POST /tools/{id}/accept', served));
  asClient(tools.command('refuse <name> <version>'))
    .description('refuse the held contract of a pinned tool')
    .requiredOption('--reason <text>', 'why, for the journal')
    .option('--by <name>', 'who decides, if the key does not say')
    .action(deciding('POST /tools/{id}/refuse', ({ name }) => [`The contract is refused. ${name} stays as it was.`]));
  asClient(tools.command('register <name> <file>'))
    .description('add an HTTP tool, or a version of one, from a YAML or JSON file')
    .action(async (name: string, file: string, options: ClientOptions) => {
      const { parseTree } = await import('../../infra/servers/http/openapi/tree.ts');
      // The gateway checks what the file holds.
      const body = parseTree(await readText(file), file) as JsonObject;
      await print(options, (client) => client.request('PUT /tools/{id}', { id: name, body }), served);
    });
  asClient(tools.command('withdraw <name>'))
    .description('take a registered tool out of service')
    .action((name: string, options: ClientOptions) =>
      print(
        options,
        (client) => client.request('DELETE /tools/{id}', { id: name }),
        () => [`${name} is withdrawn.`],
      ),
    );
}
