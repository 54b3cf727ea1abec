import type { Logger } from 'pino';
import type { ServerPool } from '../../../infra/servers/pool.ts';
import type { Server } from '../../../infra/servers/server.ts';
import { isObject, type JsonObject } from '../../../lib/json.ts';
import { exposedName } from '../../tools/names.ts';
import { type AccessScope, mayGetPrompt, mayRead } from './access-scope.ts';
import { exactness, fitsTemplate } from './templates.ts';

/** The member that tells the items of each list apart. */
const KEYS = { prompts: 'name', resources: 'uri', resourceTemplates: 'uriTemplate' } as const;

export type Kind = keyof typeof KEYS;

/** What a server is asked about, under the server's own name for it. */
export interface Target {
  server: Server;
  own: string;
}

type Index = Map<string, Target & { listed: JsonObject }>;

function schemeOf(uri: string): string {
  return uri.slice(0, uri.indexOf(':') + 1);
}

/** The servers' prompts and resources. A prompt is prefixed like a tool. A URI never is, so that links keep working. */
export class Offers {
  readonly #servers: ServerPool;
  readonly #log: Logger;
  readonly #indexes = new Map<Kind, Index>();
  readonly #told = new Set<string>();

  constructor(servers: ServerPool, log: Logger) {
    this.#servers = servers;
    this.#log = log;
  }

  /** Must be called whenever a server changes. */
  invalidate(): void {
    this.#indexes.clear();
  }

  /** What the caller may use, of the servers that can be asked. */
  list(kind: Kind, reach: AccessScope): JsonObject[] {
    const may = kind === 'prompts' ? mayGetPrompt : mayRead;
    return [...this.#index(kind)]
      .filter(([key, { server }]) => server.available && may(reach, key))
      .map(([, { listed }]) => listed);
  }

  prompt(name: string): Target | undefined {
    return this.#index('prompts').get(name);
  }

  /** The server that lists a URI, or a template for it. A tool may link to one that nobody lists. */
  resource(uri: string): Target | undefined {
    const [resources, templates] = [this.#index('resources'), this.#index('resourceTemplates')];
    const listed =
      resources.get(uri) ??
      templates.get(uri) ??
      [...templates.values()]
        .filter(({ own }) => fitsTemplate(own, uri))
        .sort((a, b) => exactness(b.own) - exactness(a.own))[0];
    const server = listed?.server ?? this.#onlyCandidate(uri);
    return server && { server, own: uri };
  }

  /** A URI may itself be private, so it is never tried on one server after another. */
  #onlyCandidate(uri: string): Server | undefined {
    const known = [...this.#index('resources').values(), ...this.#index('resourceTemplates').values()];
    const alike = new Set(known.filter(({ own }) => schemeOf(own) === schemeOf(uri)).map(({ server }) => server));
    const candidates = alike.size > 0 ? [...alike] : this.#servers.all().filter(({ offer }) => offer.resources);
    return candidates.length === 1 ? candidates[0] : undefined;
  }

  #index(kind: Kind): Index {
    const kept = this.#indexes.get(kind);
    if (kept) return kept;
    const index: Index = new Map();
    for (const server of this.#servers.all()) {
      for (const item of server.offer[kind] ?? []) {
        const own = isObject(item) && typeof item.name === 'string' ? item[KEYS[kind]] : undefined;
        if (typeof own !== 'string') {
          this.#warn(`One of the ${kind} of ${server.name} is left out: it has no name or no ${KEYS[kind]}.`);
          continue;
        }
        const key = kind === 'prompts' ? exposedName(server.prefix, own) : own;
        const holder = index.get(key)?.server;
        if (holder) this.#warn(`${key} of ${server.name} is left out: ${holder.name} lists it first.`);
        else index.set(key, { server, own, listed: { ...item, [KEYS[kind]]: key } });
      }
    }
    this.#indexes.set(kind, index);
    return index;
  }

  #warn(message: string): void {
    if (!this.#told.has(message)) this.#log.warn(message);
    this.#told.add(message);
  }
}
