import type { TaskType } from '../../config/task-types.ts';
import type { Caller } from '../../core/auth/caller.ts';
import { intentsOf } from '../../core/auth/grants.ts';
import { INTENT_TOOL } from '../../core/tools/names.ts';
import type { DeclaredIntent } from '../../lib/contracts/tasks.ts';
import { stringifyJson } from '../../lib/json.ts';
import type { ToolDefinition, ToolResult } from '../../lib/mcp/connection.ts';

/** The tool by which a model declares an intent. Its arguments are those of `POST /intent`. */
export function intentTool(caller: Caller, type: TaskType): ToolDefinition {
  const names = intentsOf(caller, type);
  const lines = Object.entries(type.intents)
    .filter(([name]) => names.includes(name))
    .map(([name, { description, tools, params, next }]) =>
      [
        `- ${name}:`,
        description,
        tools.list.length > 0 && `Opens ${tools.list.join(', ')}.`,
        Object.keys(params.schema).length > 1 && `Params: ${stringifyJson(params.schema)}.`,
        next && `Then: ${next.join(', ') || 'nothing'}.`,
      ]
        .filter(Boolean)
        .join(' '),
    );
  const first = type.start ? ` Start with ${type.start.join(' or ')}.` : '';
  return {
    name: INTENT_TOOL,
    description: [
      `Declare the step you are about to take. This opens its tools and returns its instructions.${first}`,
      ...lines,
    ].join('\n'),
    inputSchema: {
      type: 'object',
      properties: {
        intent: { type: 'string', ...(names.length > 0 && { enum: names }) },
        params: { type: 'object', description: "The intent's params, if it has any." },
      },
      required: ['intent'],
    },
  };
}

export function intentResult({ intent, prompt, tools, sources, omitted }: DeclaredIntent): ToolResult {
  const text = [prompt, `Open tools: ${tools.join(', ') || 'none'}.`].filter(Boolean).join('\n\n');
  return { content: [{ type: 'text', text }], structuredContent: { intent, prompt, tools, sources, omitted } };
}
