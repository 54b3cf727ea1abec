import { commonSettings, type ServerConfig } from '../../config/servers.ts';
import { canonicalJson } from '../../lib/json.ts';
import type { Runtime } from '../../lib/runtime.ts';
import type { Intake } from './intake.ts';
import { Server } from './server.ts';

/** The settings that a connection is made from. */
function connectionText(config: ServerConfig): string {
  return canonicalJson(Object.fromEntries(Object.entries(config).filter(([key]) => !(key in commonSettings))));
}

/** The servers that the config names. Each is connected, and reconnected when it goes down. */
export class ServerPool {
  readonly #runtime: Runtime;
  readonly #intake: Intake;
  readonly #listeners = new Set<(server: Server) => void>();
  readonly #retiring = new Set<Server>();
  #servers = new Map<string, Server>();
  #closed = false;

  constructor(runtime: Runtime, intake: Intake) {
    this.#intake = intake;
    this.#runtime = runtime;
  }

  /** Starts connecting to all at once. A later call adds, removes and restarts only what has changed. */
  configure(configs: Record<string, ServerConfig>, dir: string): void {
    if (this.#closed) return;
    const before = this.#servers;
    const changed: Server[] = [];
    this.#servers = new Map();
    for (const [name, config] of Object.entries(configs)) {
      const old = before.get(name);
      const isKept = old && connectionText(old.config) === connectionText(config);
      const server = isKept
        ? old
        : new Server({
            name,
            config,
            dir,
            runtime: this.#runtime,
            intake: this.#intake,
            onChange: this.#announce,
            replaces: old,
          });
      if (!isKept || canonicalJson(old.config) !== canonicalJson(config)) changed.push(server);
      server.adjust(config);
      this.#servers.set(name, server);
    }
    for (const [name, old] of before) {
      if (this.#servers.get(name) === old) continue;
      if (!this.#servers.has(name)) changed.push(old);
      this.#retiring.add(old);
      void old.retire().then(() => this.#retiring.delete(old));
    }
    changed.forEach(this.#announce);
  }

  /** Resolves once every server has been tried once. */
  async tried(): Promise<void> {
    await Promise.all(this.all().map((server) => server.tried()));
  }

  get(name: string): Server | undefined {
    return this.#servers.get(name);
  }

  all(): Server[] {
    return [...this.#servers.values()];
  }

  /** Reports a change to a server's listing, health, breaker or settings, and a server that was added or removed. */
  onChange(listener: (server: Server) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.all(), ...this.#retiring].map((server) => server.close()));
  }

  readonly #announce = (server: Server): void => {
    for (const listener of this.#listeners) {
      try {
        listener(server);
      } catch (error) {
        this.#runtime.log.error({ err: error }, `A change to ${server.name} could not be applied.`);
      }
    }
  };
}
