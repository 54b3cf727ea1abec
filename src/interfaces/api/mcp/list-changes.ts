import type { Gateway } from '../../../app/gateway.ts';
import type { Role } from '../../../config/access.ts';
import type { TaskType } from '../../../config/task-types.ts';
import { type Follower, type AccessScope, reachOf } from '../../../core/calls/relay/access-scope.ts';
import type { Offers } from '../../../core/calls/relay/listings.ts';
import { fingerprint } from '../../../lib/ids.ts';
import type { ToolDefinition } from '../../../lib/mcp/connection.ts';
import { Refusal } from '../../../lib/refusal.ts';
import { intentTool } from '../../../services/tasks/intent-tool.ts';

export const LISTS = ['tools', 'prompts', 'resources'] as const;
export type ListName = (typeof LISTS)[number];

/** Changes that come together, as when several servers start, are told once. */
const SETTLE_MS = 25;

interface Listener extends Follower {
  onChange(list: ListName): unknown;
  /** Its credential has lapsed, or the gateway is closing. */
  onEnd(): void;
}

/** A fingerprint of each list. */
type Fingerprints = Record<ListName, string>;

/** Tells each listener when a list changes as that listener sees it, so nobody learns of what is hidden from them. */
export class ListChanges {
  readonly #gateway: Gateway;
  readonly #offers: Offers;
  readonly #listeners = new Map<Listener, Fingerprints>();
  readonly #toolFingerprints = new WeakMap<ToolDefinition, string>();
  /** The lists depend only on the role and the task type, which many listeners share. It is replaced at each change. */
  #fingerprints = new Map<Role, Map<TaskType | undefined, Fingerprints>>();
  #timer: NodeJS.Timeout | undefined;

  constructor(gateway: Gateway, offers: Offers) {
    this.#gateway = gateway;
    this.#offers = offers;
    gateway.catalogue.onChange(this.#changed);
    gateway.servers.onChange(this.#changed);
    gateway.config.follow(this.#changed);
  }

  async follow(listener: Listener): Promise<() => void> {
    this.#listeners.set(
      listener,
      this.#fingerprintsFor(await reachOf(this.#gateway, listener.caller(), listener.stateId)),
    );
    return () => this.#listeners.delete(listener);
  }

  close(): void {
    for (const listener of this.#listeners.keys()) listener.onEnd();
    this.#listeners.clear();
    clearTimeout(this.#timer);
  }

  readonly #changed = (): void => {
    this.#fingerprints = new Map();
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      for (const listener of this.#listeners.keys()) void this.#tell(listener);
    }, SETTLE_MS).unref();
  };

  async #tell(listener: Listener): Promise<void> {
    try {
      const now = this.#fingerprintsFor(await reachOf(this.#gateway, listener.caller(), listener.stateId));
      const before = this.#listeners.get(listener);
      if (!before) return;
      this.#listeners.set(listener, now);
      for (const list of LISTS) if (now[list] !== before[list]) listener.onChange(list);
    } catch (error) {
      if (!(error instanceof Refusal))
        this.#gateway.log.error({ err: error }, 'A client could not be told of a change.');
      listener.onEnd();
    }
  }

  #fingerprintsFor(reach: AccessScope): Fingerprints {
    const { caller, type } = reach;
    const byType = this.#fingerprints.get(caller.role) ?? new Map<TaskType | undefined, Fingerprints>();
    const fingerprints = byType.get(type) ?? {
      tools: fingerprint(
        this.#gateway.calls.toolsIn(caller, type).map(({ definition }) => this.#fingerprintOf(definition)),
        type && intentTool(caller, type),
        this.#gateway.config.current.mcp.search_above,
      ),
      prompts: fingerprint(this.#offers.list('prompts', reach)),
      resources: fingerprint(this.#offers.list('resources', reach), this.#offers.list('resourceTemplates', reach)),
    };
    this.#fingerprints.set(caller.role, byType.set(type, fingerprints));
    return fingerprints;
  }

  #fingerprintOf(definition: ToolDefinition): string {
    const known = this.#toolFingerprints.get(definition) ?? fingerprint(definition);
    this.#toolFingerprints.set(definition, known);
    return known;
  }
}
