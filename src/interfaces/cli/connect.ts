import { type Config, loadConfig } from '../../config/load.ts';
import { StoreInUse } from '../../infra/store/in-use.ts';
import { HttpClient } from '../client/http-client.ts';
import type { Endpoint } from '../client/rest-client.ts';
import type { ClientOptions } from './options.ts';
import { announce, findRunning } from './running.ts';

/** How long a shared gateway waits for another that has the store, and is still starting or stopping. */
const HANDOVER_MS = 30_000;

interface ReachOptions extends ClientOptions {
  needsServers?: boolean;
  /** For work that is of no use once the gateway has stopped. */
  mustBeRunning?: boolean;
  /** Whether other commands may work through a gateway that this one starts. */
  shared?: boolean;
}

export interface Reached extends Endpoint {
  /** Set if the gateway runs in this process. */
  close?(): Promise<void>;
}

async function startGateway(config: Config, { needsServers = false, shared }: ReachOptions): Promise<Reached> {
  const [{ createGateway }, { listen }, { createLog }] = await Promise.all([
    import('../../app/gateway.ts'),
    import('../api/listen.ts'),
    import('../../infra/masking/log.ts'),
  ]);
  const log = createLog(process.env.TASKWARD_LOG ?? 'warn');
  const gateway = await createGateway({ config, connect: needsServers, metrics: false, resume: !!shared, log });
  try {
    const [listener] = await Promise.all([listen(gateway, { port: 0 }), gateway.servers.tried()]);
    const endpoint = { url: listener.url, key: gateway.access.operatorKey };
    const withdraw = shared ? announce(config, endpoint, log) : undefined;
    const close = (): Promise<void> => {
      withdraw?.();
      return listener.close().finally(() => gateway.close());
    };
    return { ...endpoint, close };
  } catch (error) {
    await gateway.close();
    throw error;
  }
}

/** The running server, or else a gateway in this process. The key is `TASKWARD_KEY` if set, or else the operator's. */
export async function reachGateway(options: ReachOptions): Promise<Reached> {
  const key = process.env.TASKWARD_KEY;
  if (options.url) {
    if (!key) throw new Error('With --url, set TASKWARD_KEY to a key of that gateway.');
    return { url: options.url.replace(/\/+$/, ''), key };
  }
  const config = await loadConfig(options.config, process.env);
  const deadline = Date.now() + (options.shared ? HANDOVER_MS : 0);
  for (;;) {
    try {
      const running = await findRunning(config);
      if (!running && options.mustBeRunning)
        throw new Error('Taskward is not running. Start it with `taskward serve`, or give --url.');
      const reached = running ?? (await startGateway(config, options));
      return { ...reached, key: key || reached.key };
    } catch (error) {
      if (!((error as Error).cause instanceof StoreInUse) || Date.now() > deadline) throw error;
    }
  }
}

/** Does a command's work through a gateway, which lasts as long as the work does if it had to be started. */
export async function withGateway<T>(options: ReachOptions, work: (client: HttpClient) => Promise<T>): Promise<T> {
  const reached = await reachGateway(options);
  return work(new HttpClient(reached)).finally(() => reached.close?.());
}
