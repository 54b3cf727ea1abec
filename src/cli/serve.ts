import { type Command, InvalidArgumentError } from 'commander';
import { invitation } from './console.ts';
import { type ConfigOptions, withConfig } from './options.ts';

function toPort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535)
    throw new InvalidArgumentError('Expected a number from 0 to 65535.');
  return Number(text);
}

/** Resolves at the first request to stop. A second one is left to end the process at once. */
export function stopRequested(): Promise<void> {
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
  return new Promise((resolve) => {
    const stop = (): void => {
      for (const signal of signals) process.off(signal, stop);
      resolve();
    };
    for (const signal of signals) process.on(signal, stop);
  });
}

async function serve(options: ConfigOptions & { host: string; port: number }): Promise<void> {
  const [{ loadConfig }, { createGateway }, { listen }, { announce }] = await Promise.all([
    import('../config/load.ts'),
    import('../gateway.ts'),
    import('../api/listen.ts'),
    import('./running.ts'),
  ]);
  const config = await loadConfig(options.config, process.env);
  const stopped = stopRequested();
  const gateway = await createGateway({ config });
  const { adminKey, operatorKey } = gateway.access;
  let withdraw: (() => void) | undefined;
  try {
    const listener = await listen(gateway, options);
    withdraw = announce(config, { url: listener.url, key: operatorKey }, gateway.log);
    // Whatever is not a terminal may be a log.
    if (adminKey?.fresh && process.stdout.isTTY) console.log(`Made an admin key: ${adminKey.value}`);
    if (adminKey) console.log(`The config names no keys, so the admin key is the one in ${adminKey.file}`);
    if ((await gateway.signIn.isFirstStart()) && (adminKey || process.stdout.isTTY)) {
      const admin = gateway.access.authenticate(`Bearer ${adminKey?.value ?? operatorKey}`);
      console.log(invitation(listener.url, await gateway.signIn.link(admin)));
    } else console.log('For a link that signs you in to the console, run `taskward console`.');
    await Promise.race([
      stopped,
      gateway.servers.tried().then(() => {
        gateway.rules.book.verify();
        console.log(`Taskward is serving on ${listener.url}`);
      }),
    ])
      .then(() => stopped)
      .finally(() => listener.close());
  } finally {
    withdraw?.();
    await gateway.close();
  }
  // A tool module may have left a timer or a socket open.
  process.exit(0);
}

export function addServe(program: Command): void {
  withConfig(program.command('serve'))
    .description('run the gateway')
    .option('--port <number>', 'the port; 0 picks a free one', toPort, 8700)
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .action(serve);
}
