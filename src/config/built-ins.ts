import type { Config } from './load.ts';

export const KNOWLEDGE = 'knowledge';
export const MEMORY = 'user_memory';

/** Whether the config makes any use of knowledge. If it does not, the search tool is not listed. */
function wantsKnowledge({ knowledge, task_types, roles }: Config): boolean {
  const steps = Object.values(task_types).flatMap((type) => [type, ...Object.values(type.intents)]);
  const named = [...steps.map(({ tools }) => tools), ...Object.values(roles).map((role) => role.direct_tools)];
  return (
    knowledge.paths.length > 0 ||
    steps.some((step) => 'knowledge' in step) ||
    named.some(({ list, has }) => has(`${KNOWLEDGE}_search`) && list.some((name) => name.startsWith(KNOWLEDGE)))
  );
}

/** The servers of Taskward's own tools that a config turns on. */
export function builtInServersOf(config: Config): string[] {
  const wantsMemory = Object.values(config.task_types).some((type) => type.memory);
  return [...(wantsKnowledge(config) ? [KNOWLEDGE] : []), ...(wantsMemory ? [MEMORY] : [])];
}
