import { asAbortSignal } from '../../../lib/cancellation.ts';
import { messageOf } from '../../../lib/errors.ts';
import { isObject, type JsonObject, parseResult, stringifyJson } from '../../../lib/json.ts';
import type { RequestContext, ToolResult } from '../../../lib/mcp/connection.ts';
import { errorResult, jsonResult, textResult } from '../../../lib/mcp/results.ts';
import { ServerFault } from '../fault.ts';
import type { LocalTool, Schema, StandardSchema } from './define-tool.ts';

/** Matched by name, since a module may import another copy of this package. */
const CUT_OFF =
  /^(OutcomeUnknown|TimeoutError|AbortError|ECONNRESET|ECONNABORTED|EPIPE|ETIMEDOUT|UND_ERR_(SOCKET|HEADERS_TIMEOUT|BODY_TIMEOUT))$/;
const RESULT_MEMBERS = new Set(['content', 'structuredContent', 'isError', '_meta']);

export function standardOf(schema?: Schema): StandardSchema['~standard'] | undefined {
  return (schema as StandardSchema | undefined)?.['~standard'];
}

/** Applies what JSON Schema cannot express: a schema library's defaults, refinements and transforms. */
async function check(schema: Schema | undefined, value: unknown): Promise<{ value?: unknown; problem?: string }> {
  const checked = (await standardOf(schema)?.validate(value)) ?? { value };
  if (!checked.issues) return checked;
  const lines = checked.issues.map(({ path = [], message }) => {
    const steps = path.map((step) => String(typeof step === 'object' ? step.key : step));
    return steps.length > 0 ? `${steps.join('.')}: ${message}` : message;
  });
  return { problem: lines.join('; ') };
}

/** Whether an error or one of its causes tells of a request that was cut off, and so may have been acted on. */
function wasCutOff(error: unknown, depth = 0): boolean {
  if (!isObject(error) || depth > 8) return false;
  return CUT_OFF.test(String(error.name)) || CUT_OFF.test(String(error.code)) || wasCutOff(error.cause, depth + 1);
}

function isToolResult(value: unknown): value is ToolResult {
  return (
    isObject(value) &&
    Object.keys(value).every((key) => RESULT_MEMBERS.has(key)) &&
    Array.isArray(value.content) &&
    value.content.length > 0 &&
    value.content.every((block) => isObject(block) && /^(text|image|audio|resource(_link)?)$/.test(String(block.type)))
  );
}

function resultOf(value: unknown, hasSchema: boolean): ToolResult {
  if (value === undefined) return { content: [] };
  if (typeof value === 'string' && !hasSchema) return textResult(value);
  // Through text, so that the result is what the journal will hold and shares nothing with the module.
  const text = stringifyJson(value);
  const copy = parseResult(text);
  return !hasSchema && isToolResult(copy) ? copy : jsonResult(copy, text);
}

export async function runTool(
  label: string,
  tool: LocalTool,
  args: JsonObject,
  context: RequestContext,
): Promise<ToolResult> {
  const { userId, idempotencyKey, traceId, peer, onActivity } = context;
  const signal = asAbortSignal(context.signal);
  const progress = (progress: number, total?: number, message?: string): void => {
    onActivity?.();
    peer?.notify('notifications/progress', { progress, total, message });
  };
  let returned: unknown;
  try {
    const { value, problem } = await check(tool.input, structuredClone(args));
    if (problem) return errorResult(`The tool did not run. ${problem}`);
    returned = await tool.run(value, { signal, userId, idempotencyKey, traceId, progress });
  } catch (error) {
    if (!signal.aborted && !wasCutOff(error)) return errorResult(messageOf(error));
    throw new ServerFault('server_failed', `${label} was cut off: ${messageOf(error)}`, {
      mayHaveRun: true,
      transient: true,
    });
  }
  try {
    const { value, problem } = await check(tool.output, returned);
    if (problem) throw new Error(problem);
    return resultOf(value, tool.output !== undefined);
  } catch (error) {
    const message = `${label} returned an invalid result: ${messageOf(error)}`;
    throw new ServerFault('invalid_output', message, { mayHaveRun: true, transient: false });
  }
}
