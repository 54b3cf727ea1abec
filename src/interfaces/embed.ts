import type { InjectOptions } from 'fastify';
import { createGateway, type Gateway } from '../app/gateway.ts';
import { configFrom, loadConfig } from '../config/load.ts';
import type { JsonObject } from '../lib/json.ts';
import type { Runtime } from '../lib/runtime.ts';
import { createApp } from './api/app.ts';
import { listen, type Listener } from './api/listen.ts';
import { TaskwardClient } from './client/client.ts';
import { RestClient, type RestTransport } from './client/rest-client.ts';

export interface TaskwardOptions extends Partial<Runtime> {
  /** The path of a config file, or the settings themselves. The default is `taskward.yaml`, if that exists. */
  config?: string | JsonObject;
  env?: NodeJS.ProcessEnv;
}

/**
 * A gateway in this process, which is also a client of itself with an admin's key. `as` returns a client with another
 * key.
 */
export class Taskward extends TaskwardClient {
  readonly #gateway: Gateway;
  readonly #closers: (() => PromiseLike<unknown>)[];
  #closing: Promise<void> | undefined;

  constructor(gateway: Gateway) {
    const app = createApp(gateway, true);
    const inProcess: RestTransport = async ({ url, ...options }) => {
      if (this.#closing) throw new Error('This Taskward has been closed.');
      const { statusCode, headers, body } = await app.inject({ ...options, url: url.href } as InjectOptions);
      return { status: statusCode, type: String(headers['content-type']), body };
    };
    super(new RestClient({ url: 'http://localhost', key: gateway.access.operatorKey }, inProcess));
    this.#gateway = gateway;
    this.#closers = [() => app.close()];
  }

  /** Serves REST, MCP and the console too, and gives their URL. */
  async listen(address?: { host?: string; port?: number }): Promise<string> {
    const listener: Listener = await listen(this.#gateway, address);
    this.#closers.push(() => listener.close());
    return listener.url;
  }

  /** Stops listening, ends the servers and closes the store. */
  close(): Promise<void> {
    this.#closing ??= Promise.all(this.#closers.map((close) => close())).then(() => this.#gateway.close());
    return this.#closing;
  }
}

/** Starts Taskward in this process. It resolves once every server has been tried, and listens only if asked to. */
export async function createTaskward({ config, ...options }: TaskwardOptions = {}): Promise<Taskward> {
  const { env = process.env } = options;
  const isFile = typeof config !== 'object';
  const loaded = isFile ? await loadConfig(config, env) : configFrom(config);
  const gateway = await createGateway({ ...options, config: loaded, reload: isFile });
  try {
    await gateway.servers.tried();
    gateway.rules.index.verify();
    return new Taskward(gateway);
  } catch (error) {
    await gateway.close();
    throw error;
  }
}
