import { loadConfig } from '../config/load.ts';
import { HttpClient } from '../http-client.ts';
import type { ClientOptions } from './options.ts';
import { findRunning } from './running.ts';

/**
 * Does a command's work through the running server, or else through a gateway of its own that lasts as long as the
 * work does. It acts as `TASKWARD_KEY` if that is set, and otherwise as the operator.
 */
export async function withGateway<T>(
  options: ClientOptions & { needsServers?: boolean },
  work: (client: HttpClient) => Promise<T>,
): Promise<T> {
  const key = process.env.TASKWARD_KEY;
  if (options.url) {
    if (!key) throw new Error('With --url, set TASKWARD_KEY to a key of that gateway.');
    return work(new HttpClient({ url: options.url, key }));
  }
  const config = await loadConfig(options.config, process.env);
  const running = await findRunning(config);
  if (running) return work(new HttpClient({ url: running.url, key: key || running.key }));

  const [{ createGateway }, { listen }, { createLog }] = await Promise.all([
    import('../gateway.ts'),
    import('../api/listen.ts'),
    import('../log.ts'),
  ]);
  const gateway = await createGateway({
    config,
    connect: options.needsServers ?? false,
    log: createLog(process.env.TASKWARD_LOG ?? 'warn'),
  });
  try {
    const [listener] = await Promise.all([listen(gateway, { port: 0 }), gateway.servers.tried()]);
    return await work(new HttpClient({ url: listener.url, key: key || gateway.access.operatorKey })).finally(() =>
      listener.close(),
    );
  } finally {
    await gateway.close();
  }
}
