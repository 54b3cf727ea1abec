import { type Config, entry } from '../../../config/load.ts';
import { argumentNames } from '../../../lib/schema/arguments.ts';
import type { Issue } from '../../../lib/zod-parsing.ts';
import type { Catalogue } from '../../tools/catalogue.ts';
import type { Tool } from '../../tools/tool.ts';
import { misfit, postsOn } from './guards.ts';

/** Names that often hold a second path or URL, as a move's do. */
const LIKE_A_PLACE = /(path|dir|directory|folder|url|uri)s?$|^(source|src|destination|dest|target|file|filename)s?$/i;

interface ConfigIssue extends Issue {
  /** Whether it must be a slip. A glob, by contrast, may match tools that nobody means to call. */
  certain: boolean;
}

function misfitsOf(tool: Tool, config: Config): ConfigIssue[] {
  const posts = postsOn(tool, config);
  const idle = posts.filter(({ watched }) => watched.length === 0);
  if (posts.length === 0 || idle.length > 0) {
    return idle.map((post) => {
      const certain = Object.hasOwn(entry(config.tools, tool.name)?.guards ?? {}, post.key);
      const path = certain ? ['tools', tool.name, 'guards', post.key] : ['tools'];
      return { path, message: misfit(tool, post), certain };
    });
  }
  const guarded = posts.flatMap(({ watched }) => watched.map(({ route }) => route[0]));
  return argumentNames(tool.definition.inputSchema)
    .filter((name) => LIKE_A_PLACE.test(name) && !guarded.includes(name))
    .map((name) => `${tool.name} has guards, but none on its argument "${name}".`)
    .map((message) => ({ path: ['tools'], message, certain: false }));
}

/** Where the guards of a config do not fit its tools. */
export function misfitGuards(config: Config, catalogue: Catalogue): ConfigIssue[] {
  return catalogue.list().flatMap((tool) => (tool.settings.guards ? misfitsOf(tool, config) : []));
}
