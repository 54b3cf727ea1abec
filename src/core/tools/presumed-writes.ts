import { stringify } from 'yaml';
import { type Config, entry } from '../../config/load.ts';
import type { Tool } from './tool.ts';

/** Tools that count as writes only because neither their server nor the config says what they do. */
export interface PresumedWrites {
  tools: string[];
  /** The YAML that would make them all reads, a line for each, to go under `tools:` or to start it. */
  lines: string[];
}

function isPresumedWrite({ servers }: Config, { server, settings, definition: { annotations } }: Tool): boolean {
  const source = entry(servers, server.name);
  if (!source || settings.effect) return false;
  // Taskward writes a gRPC method's hints itself, and both are false if the method has no `idempotency_level`.
  if ('grpc' in source) return !annotations?.readOnlyHint && !annotations?.idempotentHint;
  return annotations?.readOnlyHint === undefined && annotations?.destructiveHint !== true;
}

export function presumedWrites(config: Config, offered: readonly Tool[]): PresumedWrites {
  const tools = offered.filter((tool) => isPresumedWrite(config, tool)).map(({ name }) => name);
  // A key may be in a YAML map only once.
  const lines = tools.map((name) =>
    entry(config.tools, name)
      ? `  # ${name} has an entry already. Add to it: effect: read`
      : `  ${stringify(name).trim()}: { effect: read }`,
  );
  const startsSection = tools.length > 0 && Object.keys(config.tools).length === 0;
  return { tools, lines: startsSection ? ['tools:', ...lines] : lines };
}
