import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import type { Checkup } from '../../app/checkup.ts';
import type { Config } from '../../config/load.ts';
import type { ToolList } from '../../lib/contracts/tools.ts';
import { printable } from '../../lib/untrusted-text.ts';
import { type ConfigOptions, withConfig } from './options.ts';
import { counted, paint } from './output.ts';

interface CheckOptions extends ConfigOptions {
  connect: boolean;
  registered?: string[];
  strict?: boolean;
  json?: boolean;
}

function adviceOn(presumed: Checkup['presumed_writes']): string[] {
  if (!presumed?.tools.length) return [];
  return [
    '',
    'These tools count as writes, because their servers do not say whether they only read.',
    'For each one that changes nothing, copy its line into the `tools` section of the config:',
    '',
    ...presumed.lines,
  ];
}

function suggestionLines(suggestions: Checkup['suggestions'] = []): string[] {
  if (suggestions.length === 0) return [];
  return [
    '',
    'A model can be steered by text that outsiders write. These settings would hold what it then sends to a new place.',
    'Add those that fit, or say `untrusted: false` where nobody outside can write:',
    '',
    ...suggestions.map(({ section, name, setting, reason }) => {
      const yaml = 'untrusted' in setting ? 'untrusted: true' : `destinations: ${JSON.stringify(setting.destinations)}`;
      return `  ${printable(`${section}.${name}  ${yaml}`)}  ${paint('dim', `# ${printable(reason)}`)}`;
    }),
  ];
}

function serverLine({ name, state, tools }: Checkup['servers'][number]): string {
  if (state === 'up') return `${paint('green', 'ok')}       ${name}: ${counted(tools, 'tool')}`;
  if (state === 'per_user') return `${paint('green', 'ok')}       ${name}: each user signs in, and has their own tools`;
  if (state === 'login_required') return `${paint('yellow', 'sign in')}  ${name}`;
  return `${paint('red', 'down')}     ${name}`;
}

async function askRunning(config: Config): Promise<ToolList | undefined> {
  const endpoint = await (await import('./server-file.ts')).findRunning(config);
  return endpoint && new (await import('../client/http-client.ts')).HttpClient(endpoint).request('GET /tools', {});
}

function report({ servers, errors, warnings, limits = [], presumed_writes, suggestions }: Checkup): string {
  return [
    ...servers.map(serverLine),
    ...limits.map(({ name, allows, note }) => printable(`limit    ${name} allows ${allows}. ${note}`)),
    ...warnings.map((line) => `${paint('yellow', 'warning')}  ${printable(line)}`),
    ...errors.map((line) => `${paint('red', 'error')}    ${printable(line)}`),
    `${counted(errors.length, 'error')}, ${counted(warnings.length, 'warning')}.`,
    ...suggestionLines(suggestions),
    ...adviceOn(presumed_writes),
  ].join('\n');
}

async function run({ config: file, connect, registered }: CheckOptions): Promise<Checkup> {
  const [{ loadConfig }, { ConfigError }, { checkUp }, { createLog }] = await Promise.all([
    import('../../config/load.ts'),
    import('../../config/yaml.ts'),
    import('../../app/checkup.ts'),
    import('../../infra/masking/log.ts'),
  ]);
  try {
    const config = await loadConfig(file, process.env);
    if (!existsSync(config.source.file))
      throw new ConfigError([`There is no ${config.source.file} here. Name one with --config.`]);
    return await checkUp(
      config,
      { log: createLog(process.env.TASKWARD_LOG ?? 'silent'), clock: Date.now },
      { connect, registered, askRunning: () => askRunning(config) },
    );
  } catch (error) {
    if (error instanceof ConfigError) return { servers: [], errors: error.message.split('\n'), warnings: [] };
    throw error;
  }
}

export function addCheck(program: Command): void {
  withConfig(program.command('check'))
    .description('check the config, its schemas and pattern examples, and each server; exits with 1 on an error')
    .option('--no-connect', 'check the file alone, and start no server')
    .option('--registered <names...>', 'tools added with PUT /tools, which rules may name')
    .option('--strict', 'exit with 1 on a warning too')
    .option('--json', 'print JSON')
    .action(async (options: CheckOptions) => {
      const found = await run(options);
      console.log(options.json ? JSON.stringify(found) : report(found));
      if (found.errors.length > 0 || (options.strict && found.warnings.length > 0)) process.exitCode = 1;
    });
}
