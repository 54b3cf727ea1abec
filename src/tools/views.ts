import type { JsonObject } from '../json.ts';
import { isoTime } from '../tasks/views.ts';
import type { Contract } from './contract.ts';
import { diff, type Difference } from './diff.ts';
import { isHeld, type Standing } from './standing.ts';
import type { Tool, ToolVersion } from './tool.ts';

export interface ToolView {
  name: string;
  version: ToolVersion;
  title?: string;
  description?: string;
  effect: 'read' | 'write';
  idempotent: boolean;
  server: string;
  /** `up`, `connecting`, `down`, or `failing` while the server's breaker is open. */
  health: string;
  breaker: 'closed' | 'open' | 'half_open';
  input_schema: JsonObject;
  output_schema?: JsonObject;
}

export interface HeldView {
  name: string;
  version: ToolVersion;
  /** Against the version that is served meanwhile. */
  diff: Difference[];
}

export interface VersionView {
  version: ToolVersion;
  /** An `earlier` version can still be asked for. One that was `never_accepted` cannot. */
  status: 'current' | 'held' | 'earlier' | 'never_accepted';
  seen_at: string;
  actor: string;
  /** Against the version before it. The first has the whole contract. */
  diff: Difference[];
}

export function toolView({ name, version, definition, effect, idempotent, server }: Tool): ToolView {
  const { title, description, inputSchema: input_schema, outputSchema: output_schema } = definition;
  const health = server.health.state === 'up' && !server.available ? 'failing' : server.health.state;
  return {
    name,
    version,
    title,
    description,
    effect,
    idempotent,
    server: server.name,
    health,
    breaker: server.breaker,
    input_schema,
    output_schema,
  };
}

export function heldView(standing: Standing): HeldView | undefined {
  const { name, offered, served } = standing;
  return isHeld(standing) ? { name, version: offered.version, diff: diff(served, offered) } : undefined;
}

export function versionViews({ history, offered, served }: Standing): VersionView[] {
  const statusOf = ({ digest }: Contract): VersionView['status'] => {
    if (digest === served?.digest) return 'current';
    if (digest === offered.digest) return 'held';
    return history?.trusted.has(digest) ? 'earlier' : 'never_accepted';
  };
  return [...(history?.versions.values() ?? [])].map(({ contract, at, actor }, index, all) => ({
    version: contract.version,
    status: statusOf(contract),
    seen_at: isoTime(at),
    actor,
    diff: diff(all[index - 1]?.contract, contract),
  }));
}
