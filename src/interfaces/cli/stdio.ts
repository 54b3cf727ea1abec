import { Console } from 'node:console';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { Command } from 'commander';
import type { TaskType } from '../../config/task-types.ts';
import { MemoryAccount } from '../../lib/memory-account.ts';
import type { GatewayAddress } from '../api/mcp/bridge.ts';
import type { GatewayConnection } from './connect.ts';
import { type ClientOptions, withGatewayUrl } from './options.ts';
import { stopRequested } from './serve.ts';

type StdioOptions = ClientOptions & { task?: string };

const hasRules = ({ rules, intents }: TaskType): boolean =>
  rules.length > 0 || Object.values(intents).some((intent) => intent.require);

/** With no key the client is an admin, who can call any tool outside a task, where no task type's rules apply. */
async function requireKeyUnderRules({ config: file, url, task }: StdioOptions): Promise<void> {
  if (process.env.TASKWARD_KEY || url || task) return;
  const { loadConfig } = await import('../../config/load.ts');
  const { task_types } = await loadConfig(file, process.env);
  const typesWithRules = Object.entries(task_types).flatMap(([name, type]) => (hasRules(type) ? name : []));
  if (typesWithRules.length === 0) return;
  throw new Error(
    `TASKWARD_KEY is not set, so the model would act as an admin, outside the rules of ${typesWithRules.join(', ')}.\n` +
      `Add "env": { "TASKWARD_KEY": "…" } to this server's entry in your MCP client. Give it a task token, or the ` +
      'secret of an entry under `keys` whose role has only what the model needs. Or name a task with --task.',
  );
}

async function serveStdio(options: StdioOptions): Promise<void> {
  await requireKeyUnderRules(options);
  const [{ connectToGateway }, { Bridge }, { CODE }, { MAX_BODY_BYTES }, { splitLines }] = await Promise.all([
    import('./connect.ts'),
    import('../api/mcp/bridge.ts'),
    import('../../lib/mcp/protocol.ts'),
    import('../api/body.ts'),
    import('../../infra/servers/mcp/lines.ts'),
  ]);
  const { stdin, stdout, stderr } = process;
  // Standard output carries the protocol, so anything that a tool module prints goes to standard error.
  globalThis.console = new Console(stderr);
  const stopped = Promise.race([stopRequested(), new Promise((resolve) => stdout.on('error', resolve))]);

  const conversation = randomUUID();
  let gateway: GatewayConnection | undefined;
  const locate = async (): Promise<GatewayAddress> => {
    if (!gateway?.close)
      gateway = await connectToGateway({ ...options, needsServers: true, servesAtOnce: true, shared: true });
    const headers = {
      authorization: `Bearer ${gateway.key}`,
      'taskward-process': conversation,
      ...(options.task && { 'taskward-state': options.task }),
    };
    return { url: `${gateway.url}/mcp`, headers };
  };
  let draining: Promise<void> | undefined;
  const bridge = new Bridge({
    target: await locate(),
    relocate: locate,
    write: (json) => {
      stdout.cork();
      for (const piece of [json, '\n'].flat()) stdout.write(piece);
      stdout.uncork();
      if (!stdout.writableNeedDrain) return;
      draining ??= new Promise((resolve) => stdout.once('drain', () => resolve((draining = undefined))));
    },
    drained: () => draining,
    account: new MemoryAccount(),
  });
  const tooLong = `A message may be at most ${MAX_BODY_BYTES / 2 ** 20} MiB.`;
  const read = splitLines(MAX_BODY_BYTES, {
    line: (text) => bridge.receive(text),
    tooLong: () => bridge.sendError(undefined, CODE.invalidRequest, tooLong),
  });
  const ended = once(stdin.on('data', read), 'end').then(() => {
    read(Buffer.from('\n'));
    return bridge.drain();
  });
  try {
    await Promise.race([ended, stopped]);
  } finally {
    await bridge.close();
    await gateway?.close?.();
  }
  // A tool module may have left a timer or a socket open.
  stdout.write('', () => process.exit(0));
}

export function addStdio(program: Command): void {
  withGatewayUrl(program.command('stdio'))
    .description('serve MCP on stdin and stdout, for desktop clients')
    .option('--task <id>', 'act inside this task')
    .action(serveStdio);
}
