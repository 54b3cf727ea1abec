import type { JsonObject } from '../../../lib/json.ts';

interface SchemaIssue {
  message: string;
  path?: readonly (PropertyKey | { key: PropertyKey })[];
}

type Checked<T> = { value: T; issues?: undefined } | { issues: readonly SchemaIssue[] };

/** A Standard Schema that can also describe itself in JSON Schema, as those of Zod 4 and ArkType can. */
export interface StandardSchema<Input = unknown, Output = Input> {
  readonly '~standard': {
    readonly types?: { input: Input; output: Output };
    readonly validate: (value: unknown) => Checked<Output> | Promise<Checked<Output>>;
    readonly jsonSchema: Record<'input' | 'output', (options: { target: 'draft-2020-12' }) => JsonObject>;
  };
}

export type Schema = StandardSchema | JsonObject;

type Arguments<S> = S extends StandardSchema<unknown, infer Output> ? Output : JsonObject;
type Returned<S> = S extends StandardSchema<infer Input, unknown> ? Input : unknown;

export interface ToolContext {
  /** Aborts when the caller cancels or time runs out. A result that comes anyway is still recorded. */
  signal: AbortSignal;
  /** The task's user. */
  userId?: string;
  /** The same for every sending of one call. */
  idempotencyKey?: string;
  traceId?: string;
  /** Tells the caller how far the work is, and restarts the timeout. */
  progress(progress: number, total?: number, message?: string): void;
}

export interface LocalTool<Input extends Schema = Schema, Output extends Schema = Schema> {
  /** Left out, the name that the tool is exported by. */
  name?: string;
  description?: string;
  input?: Input;
  output?: Output;
  /** Left out, `write`. */
  effect?: 'read' | 'write';
  /** Whether running it twice with the same arguments does no more than running it once. */
  idempotent?: boolean;
  run(args: Arguments<Input>, context: ToolContext): Returned<Output> | Promise<Returned<Output>>;
}

/** Declares a function as a tool, with the types of its arguments and result taken from its schemas. */
export function defineTool<Input extends Schema = JsonObject, Output extends Schema = JsonObject>(
  tool: LocalTool<Input, Output>,
): LocalTool<Input, Output> {
  return tool;
}

/** Thrown by a tool that cannot tell whether its write happened, so that the write is not sent again. */
export class OutcomeUnknown extends Error {
  override name = 'OutcomeUnknown';
}
