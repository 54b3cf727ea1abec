import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Config } from '../../config/load.ts';
import type { ServerConfig } from '../../config/servers.ts';
import type { ServerPool } from '../../infra/servers/pool.ts';
import type { Store } from '../../infra/store/store.ts';
import { messageOf } from '../../lib/errors.ts';
import type { Clock } from '../../lib/runtime.ts';
import type { Catalogue } from './catalogue.ts';
import type { Contract } from './contract.ts';
import { diff } from './diff.ts';
import { REGISTERED, type Revision, serverNameOf } from './history.ts';
import { serverConfigOf } from './registration.ts';
import { Revisions } from './revisions.ts';
import type { ToolEntry } from './tool-entry.ts';

/** Longer than a dead replica counts as alive. */
const SPREAD_MS = 8000;

/** Where a tool is to stand. */
export interface ToolUpdate {
  server: string;
  tool: string;
  offered?: Contract;
  accepted?: Contract;
}

interface RegistryDeps {
  processId: string;
  store: Store;
  servers: ServerPool;
  catalogue: Catalogue;
  log: Logger;
  clock: Clock;
}

/** The contract registry. It records what servers list, and brings what other processes record to this one. */
export class Registry {
  readonly #deps: RegistryDeps;
  readonly #revisions: Revisions;
  /** What each server listed when that was last recorded. Two processes that see different lists do not take turns. */
  readonly #recorded = new Map<string, string>();

  /** `onRegistered` is called when `servers` would give something new. */
  constructor(deps: RegistryDeps, onRegistered: () => void) {
    this.#deps = deps;
    this.#revisions = new Revisions(deps.store, deps.catalogue.history, (applied) => {
      if (applied.some(({ server }) => server === REGISTERED)) onRegistered();
      deps.catalogue.refresh();
      void this.#acknowledge();
    });
  }

  /** Starts a `sync` if a server's list has changed. A failure is tried again by the next one. */
  syncIfChanged(): void {
    if (this.#unrecorded().length > 0) this.sync().catch(() => {});
  }

  /** Catches up with the store, and records the lists that have changed. */
  async sync(): Promise<void> {
    let lists: [server: string, listing: string][] = [];
    let news: string[] = [];
    await this.update('system', () => {
      lists = this.#unrecorded();
      news = lists.flatMap(
        ([server]) => this.#deps.catalogue.listed.get(server)?.flatMap((one) => this.#news(one)) ?? [],
      );
      return lists.flatMap(([server]) => this.#movesOf(server));
    });
    for (const [server, listing] of lists) this.#recorded.set(server, listing);
    for (const line of news) this.#deps.log.warn(line);
  }

  /** Stores the moves that `decide` gives once this process has caught up. It may be asked more than once. */
  async update(actor: string, decide: () => ToolUpdate[]): Promise<void> {
    await this.#revisions.revise(() => decide().flatMap((move) => this.#revisionFor(move, actor)));
  }

  /** Resolves once every live replica serves what this one does, so that a caller's next request may go to any. */
  async waitForReplicas(): Promise<void> {
    const { store, processId } = this.#deps;
    const { seq } = this.#revisions;
    const deadline = performance.now() + SPREAD_MS;
    while (store.shared && performance.now() < deadline && (await store.processes.anyBehind(processId, seq)))
      await sleep(50);
  }

  /** A server for each registered version. */
  servers(config: Config): Record<string, ServerConfig> {
    const live = [...this.#deps.catalogue.history.of(REGISTERED).values()].filter(({ accepted }) => accepted);
    const entries = live.flatMap(({ versions }) =>
      [...versions.values()].flatMap(({ contract }) => {
        try {
          return [[serverNameOf(contract), serverConfigOf(contract, config)] as const];
        } catch (error) {
          this.#deps.log.warn(`The registered tool ${serverNameOf(contract)} is left out: ${messageOf(error)}`);
          return [];
        }
      }),
    );
    return Object.fromEntries(entries);
  }

  close(): Promise<void> {
    return this.#revisions.idle();
  }

  async #acknowledge(): Promise<void> {
    const { store, servers } = this.#deps;
    const { seq } = this.#revisions;
    await servers.tried();
    store.processes.revision = Math.max(store.processes.revision, seq);
  }

  #unrecorded(): [server: string, listing: string][] {
    return [...this.#deps.catalogue.listed]
      .map(([server, standings]): [string, string] => [
        server,
        standings.map(({ offered, pinned }) => `${offered.digest}${pinned}`).join(),
      ])
      .filter(([server, listing]) => this.#recorded.get(server) !== listing);
  }

  #movesOf(server: string): ToolUpdate[] {
    const { listed, history } = this.#deps.catalogue;
    // A tool that is dropped keeps its accepted contract, so that it cannot come back changed and pass as new.
    const moves = new Map(
      [...history.of(server)].map(([tool, { accepted }]): [string, ToolUpdate] => [tool, { server, tool, accepted }]),
    );
    for (const { offered, served } of listed.get(server) ?? []) {
      moves.set(offered.definition.name, { server, tool: offered.definition.name, offered, accepted: served });
    }
    return [...moves.values()];
  }

  #revisionFor({ server, tool, offered, accepted }: ToolUpdate, actor: string): Revision[] {
    const past = this.#deps.catalogue.history.of(server).get(tool);
    if (past?.offered?.digest === offered?.digest && past?.accepted?.digest === accepted?.digest) return [];
    const contract = offered && !past?.versions.has(offered.digest) ? offered : undefined;
    return [
      { server, tool, offered: offered?.digest, accepted: accepted?.digest, contract, at: this.#deps.clock(), actor },
    ];
  }

  #news({ name, offered, served, history }: ToolEntry): string[] {
    const before = history?.accepted;
    const held = served?.digest !== offered.digest;
    if (!held && (!before || before.digest === offered.digest)) return [];
    const changed = diff(before, offered).map(({ path }) => path);
    const what = before
      ? `has changed from ${before.version} to ${offered.version} (${changed.slice(0, 10).join(', ')})`
      : `is new, as ${offered.version}`;
    const next = held ? ` It is held until an operator reads GET /tools/${name} and accepts it.` : '';
    return [`The contract of ${name} ${what}.${next}`];
  }
}
