import type { Logger } from 'pino';
import type { ToolSettings } from '../../config/tools.ts';
import type { ServerPool } from '../../infra/servers/pool.ts';
import type { Server } from '../../infra/servers/server.ts';
import { stringifyJson } from '../../lib/json.ts';
import { reportNew } from '../../lib/report-new.ts';
import type { Contract } from './contract.ts';
import { ContractHistory, isRegisteredServer, REGISTERED } from './history.ts';
import { leftOut, type ListingProblem, type ParsedListing, parseListing } from './listings.ts';
import { isReserved } from './names.ts';
import { SettingsIndex } from './settings.ts';
import { registeredEntries, runnerOf, entriesOfServer, type ToolEntry } from './tool-entry.ts';
import { createTool, type Tool } from './tool.ts';

/** Every tool by its exposed name: what the servers list, under the registry's history and the config's settings. */
export class Catalogue {
  /** The registry keeps it in step with the store, and then calls `refresh`. */
  readonly history = new ContractHistory();
  /** Tools that are left out or were repaired. */
  problems: readonly ListingProblem[] = [];
  readonly #logNewProblems: (problems: readonly ListingProblem[]) => void;
  readonly #servers: ServerPool;
  readonly #listeners = new Set<() => void>();
  readonly #readings = new WeakMap<Server, { listed: unknown; allow: string; reading: ParsedListing }>();
  #settings = new SettingsIndex({});
  #standings = new Map<string, ToolEntry>();
  #bySource = new Map<string, ToolEntry[]>();
  /** Tools are kept, since each holds its compiled validators. */
  #made = new WeakMap<Server, Map<string, Tool>>();
  #current = new Map<string, Tool>();
  #list: readonly Tool[] = [];
  #signature = '';

  /** `refresh` must be called whenever a server changes. */
  constructor(servers: ServerPool, log: Logger) {
    this.#logNewProblems = reportNew<ListingProblem>(
      ({ server, message }) => log.warn({ server }, message),
      ({ message }) => message,
    );
    this.#servers = servers;
    this.refresh();
  }

  configure(settings: Record<string, ToolSettings>): void {
    this.#settings = new SettingsIndex(settings);
    this.#made = new WeakMap();
    this.refresh();
  }

  /** The current version, or a named one. A version that is held, or that never was accepted, is not given out. */
  get(name: string, version?: string | number): Tool | undefined {
    const current = this.#current.get(name);
    if (version === undefined || current?.version === String(version)) return current;
    const standing = this.#standings.get(name);
    for (const { contract } of standing?.history?.versions.values() ?? []) {
      if (contract.version === String(version) && standing?.history?.trusted.has(contract.digest))
        return this.#toolFor(standing, contract);
    }
  }

  /** Current versions, those of servers that are down included. It is the same array until something changes. */
  list(): readonly Tool[] {
    return this.#list;
  }

  /** By exposed name, held tools included. */
  get entries(): ReadonlyMap<string, ToolEntry> {
    return this.#standings;
  }

  /** The tools of each server that has listed them to this process, those that lost their name to another included. */
  get listed(): ReadonlyMap<string, ToolEntry[]> {
    return this.#bySource;
  }

  /** Fires once the new list is served, and when a server's availability changes. */
  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  close(): void {
    this.#listeners.clear();
  }

  refresh(): void {
    const problems = this.#takeStock();
    this.#logNewProblems(problems);
    this.problems = problems;

    const list = [...this.#standings.values()]
      .flatMap((standing) => (standing.served && this.#toolFor(standing, standing.served)) ?? [])
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    const signature = this.#servers
      .all()
      .map(({ name, available }) => `${name} ${available}`)
      .join();
    const same = list.length === this.#list.length && list.every((tool, index) => tool === this.#list[index]);
    if (same && signature === this.#signature) return;
    this.#list = list;
    this.#current = new Map(list.map((tool) => [tool.name, tool]));
    this.#signature = signature;
    for (const listener of [...this.#listeners]) listener();
  }

  /** A name that two want goes to a registered tool, then to the longer prefix, then to the earlier in the config. */
  #takeStock(): ListingProblem[] {
    const problems: ListingProblem[] = [];
    const servers = this.#servers.all().filter(({ name }) => !isRegisteredServer(name));
    this.#standings = new Map(registeredEntries(this.history).map((standing) => [standing.name, standing]));
    this.#bySource = new Map();
    for (const server of servers.sort((a, b) => b.prefix.length - a.prefix.length)) {
      const reading = this.#read(server);
      const standings = entriesOfServer(server, reading, this.history, this.#settings);
      if (reading) this.#bySource.set(server.name, standings);
      for (const problem of reading?.problems ?? []) problems.push(problem);
      for (const standing of standings) {
        const { name, offered } = standing;
        const holder = isReserved(name) ? 'Taskward' : this.#standings.get(name)?.source;
        if (holder === undefined) this.#standings.set(name, standing);
        else {
          const reason = `the name ${name} belongs to ${holder === REGISTERED ? 'a registered tool' : holder}; set another prefix`;
          problems.push(leftOut(server.name, offered.definition.name, reason));
        }
      }
    }
    return problems;
  }

  #read(server: Server): ParsedListing | undefined {
    const { listing, health } = server;
    if (health.state !== 'up' && listing.tools.length === 0) return;
    const allow = stringifyJson(server.config.allow?.list ?? null);
    const kept = this.#readings.get(server);
    if (kept?.listed === listing.tools && kept.allow === allow) return kept.reading;
    const reading = parseListing(server, listing.tools);
    this.#readings.set(server, { listed: listing.tools, allow, reading });
    return reading;
  }

  #toolFor(standing: ToolEntry, contract: Contract): Tool | undefined {
    const { name } = standing;
    const { server: serverName, running } = runnerOf(standing, contract);
    const server = this.#servers.get(serverName);
    if (!server) return;
    const made = this.#made.get(server) ?? new Map<string, Tool>();
    const key = `${name} ${contract.digest} ${running.digest}`;
    const tool =
      made.get(key) ?? createTool({ name, server, contract, running, entries: this.#settings.entriesFor(name) });
    this.#made.set(server, made.set(key, tool));
    return tool;
  }
}
