// The `taskward/ai-sdk` entry point.
import { jsonSchema, type Tool, tool, type ToolResultOutput } from '@ai-sdk/provider-utils';
import type { JsonObject } from '../../lib/json.ts';
import { type ModelAnswer, type ModelTool, modelTools } from './model-tools.ts';
import type { TaskClient } from './task.ts';

function outputOf({ text, images, failed }: ModelAnswer): ToolResultOutput {
  if (failed || images.length === 0) return { type: failed ? 'error-text' : 'text', value: text };
  const pictures = images.map(({ mimeType, data }) => ({ type: 'image-data' as const, mediaType: mimeType, data }));
  return { type: 'content', value: [...(text ? [{ type: 'text' as const, text }] : []), ...pictures] };
}

function asAiTool(own: ModelTool): Tool<JsonObject, ModelAnswer> {
  return tool({
    description: own.description,
    inputSchema: jsonSchema<JsonObject>(own.schema),
    execute: (args, { toolCallId }) => own.run(args, toolCallId),
    toModelOutput: ({ output }) => outputOf(output),
  });
}

/** A task's tools for the AI SDK's `generateText` and `streamText`, with `task_intent` if its type has intents. */
export async function aiSdkTools(task: TaskClient): Promise<Record<string, Tool<JsonObject, ModelAnswer>>> {
  return Object.fromEntries((await modelTools(task)).map((each) => [each.name, asAiTool(each)]));
}
