import { Console } from 'node:console';
import { once } from 'node:events';
import type { Command } from 'commander';
import { asClient, type ClientOptions } from './options.ts';
import { stopRequested } from './serve.ts';

async function serveStdio(options: ClientOptions & { task?: string }): Promise<void> {
  const [{ withGateway }, { Bridge }, { CODE }, { MAX_BODY_BYTES }, { splitLines }] = await Promise.all([
    import('./connect.ts'),
    import('../api/mcp/bridge.ts'),
    import('../mcp/protocol.ts'),
    import('../api/body.ts'),
    import('../servers/mcp/lines.ts'),
  ]);
  const { stdin, stdout, stderr } = process;
  // What a tool module prints must not land among the messages.
  globalThis.console = new Console(stderr);
  const stopped = Promise.race([stopRequested(), once(stdout, 'error')]);

  await withGateway({ ...options, needsServers: true, shared: true }, async ({ url, key }) => {
    const headers = { authorization: `Bearer ${key}`, ...(options.task && { 'taskward-state': options.task }) };
    const bridge = new Bridge({ url: `${url}/mcp`, headers, write: (json) => stdout.write(`${json}\n`) });
    const tooLong = `A message may be at most ${MAX_BODY_BYTES / 2 ** 20} MiB.`;
    const read = splitLines(MAX_BODY_BYTES, {
      line: (text) => bridge.receive(text),
      tooLong: () => bridge.refuse(undefined, CODE.invalidRequest, tooLong),
    });
    const ended = once(stdin.on('data', read), 'end').then(() => {
      read(Buffer.from('\n'));
      return bridge.drain();
    });
    await Promise.race([ended, stopped]);
    await bridge.close();
  });
  // A tool module may have left a timer or a socket open.
  stdout.write('', () => process.exit(0));
}

export function addStdio(program: Command): void {
  asClient(program.command('stdio'), { json: false })
    .description('serve MCP on stdin and stdout, for desktop clients')
    .option('--task <id>', 'act inside this task')
    .action(serveStdio);
}
