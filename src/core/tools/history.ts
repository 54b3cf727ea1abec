import type { Contract } from './contract.ts';

/** Stands in for a server's name in the history of a tool that was registered over the API. */
export const REGISTERED = '';

/** Each registered version runs as a server of its own, under a name that no server in the config can have. */
export function serverNameOf({ definition, version }: Contract): string {
  return `${definition.name}@${version}`;
}

export function isRegisteredServer(name: string): boolean {
  return name.includes('@');
}

/** One tool's state after a change. Contracts are named by their digests. */
export interface Revision {
  server: string;
  /** The server's own name for the tool. */
  tool: string;
  /** What the server lists. Absent once it has dropped the tool. */
  offered?: string;
  /** What a pinned tool is served under. It follows `offered` while the tool is not pinned. */
  accepted?: string;
  /** The full text of `offered`. Only the first revision that names a contract holds it. */
  contract?: Contract;
  at: number;
  actor: string;
}

export interface ToolHistory {
  /** By digest, oldest first. */
  versions: Map<string, { contract: Contract; at: number; actor: string }>;
  /** The digests of those that have ever been accepted. No other can be asked for by its version. */
  trusted: Set<string>;
  offered?: Contract;
  accepted?: Contract;
}

/** Every contract that each tool has had, built by applying the registry's revisions in order. */
export class ContractHistory {
  readonly #servers = new Map<string, Map<string, ToolHistory>>();

  /** A server's tools, by its own names for them. */
  of(server: string): ReadonlyMap<string, ToolHistory> {
    return this.#servers.get(server) ?? new Map();
  }

  apply({ server, tool, offered = '', accepted = '', contract, at, actor }: Revision): void {
    const tools = this.#servers.get(server) ?? new Map<string, ToolHistory>();
    const versions: ToolHistory['versions'] = new Map(tools.get(tool)?.versions);
    if (contract) versions.set(contract.digest, { contract, at, actor });
    const trusted = (tools.get(tool)?.trusted ?? new Set<string>()).add(accepted);
    tools.set(tool, {
      versions,
      trusted,
      offered: versions.get(offered)?.contract,
      accepted: versions.get(accepted)?.contract,
    });
    this.#servers.set(server, tools);
  }
}
