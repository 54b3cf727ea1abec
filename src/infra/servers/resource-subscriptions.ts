import type { Connection } from '../../lib/mcp/connection.ts';

interface ResourceSubscription {
  listeners: Set<() => void>;
  /** Resolves to the function that unsubscribes at the server. */
  subscribed?: Promise<(() => void) | undefined>;
}

/** One subscription for each watched resource, however many clients watch it, carried from connection to connection. */
export class ResourceSubscriptions {
  readonly #subscriptions = new Map<string, ResourceSubscription>();
  #connection?: Connection;

  async add(uri: string, onUpdate: () => void): Promise<() => void> {
    const watch = this.#subscriptions.get(uri) ?? { listeners: new Set() };
    this.#subscriptions.set(uri, watch);
    const listener = (): void => onUpdate();
    watch.listeners.add(listener);
    const remove = (): void => {
      if (!watch.listeners.delete(listener) || watch.listeners.size > 0) return;
      this.#subscriptions.delete(uri);
      watch.subscribed?.then((stop) => stop?.()).catch(() => {});
    };
    await (watch.subscribed ??= this.#subscribe(uri, watch)).catch((error: unknown) => {
      remove();
      throw error;
    });
    return remove;
  }

  moveTo(connection: Connection | undefined): void {
    if (connection === this.#connection) return;
    this.#connection = connection;
    for (const [uri, watch] of this.#subscriptions) {
      watch.subscribed = this.#subscribe(uri, watch).catch(() => undefined);
      // The resource may have changed while nobody was listening.
      if (connection) void watch.subscribed.then(() => notify(watch));
    }
  }

  async #subscribe(uri: string, watch: ResourceSubscription): Promise<(() => void) | undefined> {
    return this.#connection?.watchResource?.(uri, () => notify(watch));
  }
}

function notify({ listeners }: ResourceSubscription): void {
  for (const listener of listeners) listener();
}
