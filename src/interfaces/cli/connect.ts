import { type Config, loadConfig } from '../../config/load.ts';
import { StoreInUse } from '../../infra/store/in-use.ts';
import { Refusal } from '../../lib/refusal.ts';
import { HttpClient, Unreachable } from '../client/http-client.ts';
import type { Endpoint } from '../client/rest-client.ts';
import type { ClientOptions } from './options.ts';
import { writeServerFile, findRunning } from './server-file.ts';

/** How long a shared gateway waits for the store while another process that holds it is starting or stopping. */
const HANDOVER_MS = 30_000;

interface ConnectOptions extends ClientOptions {
  needsServers?: boolean;
  /** Whether a gateway that this one starts takes requests while its servers are still starting. */
  servesAtOnce?: boolean;
  /** Set by a command whose result is useless once the gateway stops, so that it never starts a temporary one. */
  mustBeRunning?: boolean;
  /** Whether other commands may work through a gateway that this one starts. */
  shared?: boolean;
  /** The port of a gateway that this one starts. */
  port?: number;
  /** Is offered each message that such a gateway would log, and returns true for one that it has shown itself. */
  showsLog?: (message: string) => boolean;
}

export interface GatewayConnection extends Endpoint {
  /** Set if the gateway runs in this process. */
  close?(): Promise<void>;
}

/** Whether an error says only that no gateway is there at the moment. */
export function isGatewayAway(error: unknown): boolean {
  return error instanceof Unreachable || (error instanceof Refusal && error.status >= 500);
}

async function startGateway(
  config: Config,
  { needsServers = false, servesAtOnce, shared, port = 0, showsLog }: ConnectOptions,
): Promise<GatewayConnection> {
  const [{ createGateway }, { listen }, { createLog }] = await Promise.all([
    import('../../app/gateway.ts'),
    import('../api/listen.ts'),
    import('../../infra/masking/log.ts'),
  ]);
  const log = createLog(process.env.TASKWARD_LOG ?? 'warn', {
    logMethod(args, write) {
      if (typeof args[0] !== 'string' || !showsLog?.(args[0])) write.apply(this, args);
    },
  });
  const gateway = await createGateway({ config, connect: needsServers, metrics: false, resume: !!shared, log });
  try {
    const [listener] = await Promise.all([listen(gateway, { port }), !servesAtOnce && gateway.servers.tried()]);
    const endpoint = { url: listener.url, key: gateway.access.operatorKey };
    const removeServerFile = shared ? writeServerFile(config, endpoint, log) : undefined;
    const close = (): Promise<void> => {
      removeServerFile?.();
      return listener.close().finally(() => gateway.close());
    };
    return { ...endpoint, close };
  } catch (error) {
    await gateway.close();
    throw error;
  }
}

/**
 * Connects to the running server, or else starts a gateway in this process. Uses `TASKWARD_KEY` if it is set, and
 * otherwise the operator's key.
 */
export async function connectToGateway(options: ConnectOptions): Promise<GatewayConnection> {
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
        throw new Unreachable('Taskward is not running. Start it with `taskward serve`, or give --url.');
      const connection = running ?? (await startGateway(config, options));
      return { ...connection, key: key || connection.key };
    } catch (error) {
      if (!((error as Error).cause instanceof StoreInUse) || Date.now() > deadline) throw error;
    }
  }
}

/** Runs `work` with a client of the gateway. If a gateway had to be started, it is closed afterwards. */
export async function withGateway<T>(options: ConnectOptions, work: (client: HttpClient) => Promise<T>): Promise<T> {
  const connection = await connectToGateway(options);
  return work(new HttpClient(connection)).finally(() => connection.close?.());
}
