import type { CompiledSchema } from '../../config/task-types.ts';
import type { ToolSettings } from '../../config/tools.ts';
import type { SendContext } from '../../infra/servers/request-gate.ts';
import type { Server } from '../../infra/servers/server.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import type { ToolDefinition, ToolResult } from '../../lib/mcp/connection.ts';
import { argumentNames, findArguments } from '../../lib/schema/arguments.ts';
import { renameProperties } from '../../lib/schema/rename.ts';
import { renamePath } from '../../lib/schema/safe-names.ts';
import type { Validator } from '../../lib/schema/validate.ts';
import type { Contract, ToolVersion } from './contract.ts';
import { combined, inputOf, lazilyCompiled, type ToolInput } from './schemas.ts';
import { shortened } from './short-description.ts';
import { tighten } from './tighten.ts';

export type { ToolVersion };

/** The member of a structured result in which an MCP client is told that a fallback gave it. */
export const DEGRADED = 'taskward_degraded';

/** One version of a tool, under the config in force. It never changes: a change makes a new one. */
export interface Tool {
  /** The exposed name. */
  name: string;
  /** The name that its server knows it by. */
  ownName: string;
  version: ToolVersion;
  server: Server;
  /** As it is listed to clients. */
  definition: ToolDefinition;
  effect: 'read' | 'write';
  /** Whether a call that may have run can be sent again. */
  idempotent: boolean;
  /** Whether a write may have run although it answered with an error. */
  errorsAreUncertain: boolean;
  /** The arguments that make two of its writes the same. Absent if all of them do. */
  identity?: string[];
  /** Set on the tool that stands for a server's own until its user has signed in. */
  signsIn?: true;
  settings: ToolSettings;
  input: ToolInput;
  /** Takes arguments under the server's own names. */
  checkInput: Validator;
  /** A result that fails this is refused. */
  checkOutput?: Validator;
  /** What a published description says of the results. One that differs is delivered with a note. */
  describedOutput?: CompiledSchema;
  /** The description of which `definition` may have only the start. */
  fullDescription?: string;
  invoke(args: JsonObject, context: SendContext): Promise<ToolResult>;
}

export interface ToolSource {
  name: string;
  server: Server;
  contract: Contract;
  /** What the server runs now, which for an older version is another contract. */
  running: Contract;
  /** Every entry under `tools:` that matches, weakest first. */
  entries: ToolSettings[];
}

/**
 * The first of `names` that a tool does not take. A misspelt one in `identity` would make different writes the same.
 */
export function unknownArgument({ schema }: ToolInput, names: string[] = []): string | undefined {
  return names.find((name) => findArguments(schema, name).length === 0 && argumentNames(schema).length > 0);
}

/** Clients check a result against the listed schema, which may allow no member that it does not name. */
function withDegradedMember(schema: JsonObject): JsonObject {
  if (schema.type !== 'object') return schema;
  const note = { type: 'string', description: 'Present only if the tool gave no answer, and this is a stand-in.' };
  return { ...schema, properties: { ...(schema.properties as JsonObject), [DEGRADED]: note } };
}

/** What a tool's results should look like, whether or not that is enforced. */
export function resultSchemaOf({ definition, describedOutput }: Tool): JsonObject | undefined {
  const [described, enforced] = [describedOutput?.schema, definition.outputSchema];
  return described && enforced ? tighten(described, enforced) : (described ?? enforced);
}

/** Whether sending a call of this tool twice could do its work twice. */
export function isNonIdempotentWrite({ effect, idempotent }: Tool): boolean {
  return effect === 'write' && !idempotent;
}

export function createTool({ name, server, contract, running, entries }: ToolSource): Tool {
  const settings = Object.assign({}, ...entries) as ToolSettings;
  const own = contract.definition;
  const hinted = (hint: string): boolean =>
    [own, running.definition].every(({ annotations }) => annotations?.[hint] === true);
  const effect = settings.effect ?? (hinted('readOnlyHint') ? 'read' : 'write');
  // A wrong hint would send a refund twice, so it is trusted only if the operator wrote it, in a module or a
  // registration.
  const isOperatorDefined = 'module' in server.config || 'open' in server.config || contract.registration !== undefined;
  const idempotent = settings.idempotent ?? (effect === 'read' || (isOperatorDefined && hinted('idempotentHint')));
  // The official MCP SDKs turn any exception into an error result, even one that is thrown after the work was done.
  const errors = settings.errors ?? ('command' in server.config || 'url' in server.config ? 'uncertain' : 'no_effect');

  const input = inputOf(
    own.inputSchema,
    entries.flatMap((entry) => entry.input_schema ?? []),
  );
  // Published descriptions drift from their APIs, and clients reject a result that does not fit a listed schema.
  const isPublished = 'openapi' in server.config;
  const { outputSchema, ...rest } = own;
  const ownOutput = outputSchema && lazilyCompiled(outputSchema);
  const described = isPublished ? ownOutput : undefined;
  const [first, ...others] = [
    isPublished ? undefined : ownOutput,
    ...entries.map((entry) => entry.output_schema),
  ].filter((each) => each !== undefined);
  const output = first && combined(first, others);

  const definition: ToolDefinition = { ...rest, name, inputSchema: renameProperties(input.schema, input.names.safe) };
  const fullDescription = settings.description ?? own.description;
  if (fullDescription !== undefined)
    definition.description = settings.description ?? (isPublished ? shortened(fullDescription) : fullDescription);
  if (output) definition.outputSchema = output.schema;
  if (settings.fallback && definition.outputSchema)
    definition.outputSchema = withDegradedMember(definition.outputSchema);
  if ((effect === 'read') !== (own.annotations?.readOnlyHint ?? false)) {
    definition.annotations = { ...definition.annotations, readOnlyHint: effect === 'read' };
  }
  // Taskward makes the task itself, and a stock client would refuse to call a tool that requires one.
  if (isObject(definition.execution) && definition.execution.taskSupport === 'required')
    definition.execution = { ...definition.execution, taskSupport: 'forbidden' };
  if (settings.idempotent !== undefined)
    definition.annotations = { ...definition.annotations, idempotentHint: idempotent };

  return {
    name,
    ownName: own.name,
    version: contract.version,
    server,
    definition,
    effect,
    idempotent,
    errorsAreUncertain: effect === 'write' && errors === 'uncertain',
    identity:
      effect === 'write' && !unknownArgument(input, settings.identity)
        ? settings.identity?.map((path) => renamePath(path, input.names.own))
        : undefined,
    settings,
    input,
    checkInput: input.validate,
    checkOutput: output?.validate,
    describedOutput: described,
    fullDescription,
    invoke: (args, context) => server.call(own.name, args, context),
  };
}
