import { resolve } from 'node:path';
import type { ModuleConfig } from '../../../config/api-servers.ts';
import { messageOf } from '../../../lib/errors.ts';
import { importFile } from '../../../lib/import-file.ts';
import { isObject, type JsonObject } from '../../../lib/json.ts';
import type { ToolDefinition } from '../../../lib/mcp/connection.ts';
import type { Connect } from '../connect-context.ts';
import { noSuchTool } from '../fault.ts';
import type { LocalTool, Schema } from './define-tool.ts';
import { runTool, standardOf } from './run.ts';

function isTool(value: unknown): value is LocalTool {
  if (!isObject(value) || typeof value.run !== 'function') return false;
  // An exported database handle has a `run` too, but is an instance of a class.
  return Object.getPrototypeOf(value) === Object.prototype;
}

/** The tools among a module's exports, or in an object or a list that is its default export. */
function toolsIn(exported: unknown): [string, LocalTool][] {
  if (typeof exported !== 'object' || exported === null) return [];
  return Object.entries(exported).flatMap(([key, value]): [string, LocalTool][] => {
    if (!isTool(value)) return key === 'default' ? toolsIn(value) : [];
    if (value.name === undefined && (key === 'default' || Array.isArray(exported))) {
      throw new Error('A tool that is not exported by name needs a name of its own.');
    }
    return [[value.name ?? key, value]];
  });
}

function jsonSchemaOf(schema: Schema, side: 'input' | 'output'): JsonObject {
  const standard = standardOf(schema);
  if (!standard) return schema as JsonObject;
  if (!standard.jsonSchema)
    throw new Error('its schema library gives no JSON Schema. Use Zod 4.2 or later, or JSON Schema');
  return standard.jsonSchema[side]({ target: 'draft-2020-12' });
}

function definitionOf(name: string, { description, input, output, effect, idempotent }: LocalTool): ToolDefinition {
  try {
    return {
      name,
      description,
      inputSchema: input ? jsonSchemaOf(input, 'input') : { type: 'object', additionalProperties: false },
      ...(output && { outputSchema: jsonSchemaOf(output, 'output') }),
      annotations: { readOnlyHint: effect === 'read', idempotentHint: idempotent === true },
    };
  } catch (error) {
    throw new Error(`The tool ${name} cannot be described: ${messageOf(error)}.`, { cause: error });
  }
}

/** Offers the functions of a JavaScript or TypeScript module, which run in this process. */
export const connect: Connect<ModuleConfig> = async (config, { name: server, dir }) => {
  const tools = new Map<string, LocalTool>();
  for (const [name, tool] of toolsIn(await importFile(resolve(dir, config.module)))) {
    if ((tools.get(name) ?? tool) !== tool) throw new Error(`${config.module} exports two tools named ${name}.`);
    tools.set(name, tool);
  }
  if (tools.size === 0) {
    throw new Error(
      `${config.module} exports no tools. Write: export const name = defineTool({ description, input, run }).`,
    );
  }
  return {
    listing: { tools: [...tools].map(([name, tool]) => definitionOf(name, tool)) },
    call(name, args, context) {
      const tool = tools.get(name);
      return tool ? runTool(`${name} of ${server}`, tool, args, context) : Promise.reject(noSuchTool(server, name));
    },
    close: () => Promise.resolve(),
  };
};
