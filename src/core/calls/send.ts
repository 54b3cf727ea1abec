import { ServerFault } from '../../infra/servers/fault.ts';
import type { SendContext } from '../../infra/servers/server.ts';
import { backoff, pause } from '../../lib/delays.ts';
import { messageOf } from '../../lib/errors.ts';
import { isObject, type JsonObject, MAX_DEPTH, nestsDeeperThan } from '../../lib/json.ts';
import type { ToolResult } from '../../lib/mcp/connection.ts';
import { CODE } from '../../lib/mcp/protocol.ts';
import { type Refusal, refuse } from '../../lib/refusal.ts';
import type { CallOutcome } from '../state/events.ts';
import type { Tool } from '../tools/tool.ts';

const BACKOFF = { firstMs: 100, mostMs: 5000 };

export interface Sending {
  tool: Tool;
  args: JsonObject;
  context: SendContext;
  maxRetries: number;
  /** The longest that the caller will wait, over all attempts. */
  timeoutMs?: number;
}

export interface Outcome extends CallOutcome {
  /** How a write of unknown outcome really ended, should its result still come. */
  late?: Promise<CallOutcome | undefined>;
}

export function refusalOf({ code, message, facts }: ServerFault): Refusal {
  const retry_after = facts.retryAfterMs === undefined ? undefined : Math.ceil(facts.retryAfterMs / 1000);
  const hint = facts.transient ? 'Try the same call again later, or go on without this tool.' : undefined;
  const { code: rpcCode, data } = facts.rpcError ?? {};
  const required_capabilities =
    rpcCode === CODE.missingCapability && isObject(data) ? data.requiredCapabilities : undefined;
  return refuse(code, message, { hint, retry_after, required_capabilities });
}

/** Checks a result against the contract. A tool's own error has no contract to fit. */
function judge(tool: Tool, result: ToolResult): CallOutcome {
  const tooDeep = nestsDeeperThan(8 * MAX_DEPTH, result);
  if (result.isError && !tooDeep) {
    const { turnedDown, ...own } = result;
    return { status: 'error', result: own, uncertain: (tool.errorsAreUncertain && !turnedDown) || undefined };
  }
  const errors = tooDeep
    ? [{ path: '', message: `nests more than ${8 * MAX_DEPTH} levels deep` }]
    : tool.checkOutput &&
      (result.structuredContent === undefined
        ? [{ path: '', message: 'no structured result was given' }]
        : tool.checkOutput(result.structuredContent));
  if (!errors?.length) return { status: 'success', result };
  const hint =
    tool.effect === 'write'
      ? 'The write has run, so do not repeat it.'
      : 'The fault is the server’s, not the arguments’.';
  const refusal = refuse('invalid_output', `${tool.name} returned a result that does not fit its output schema.`, {
    errors,
    hint,
  });
  return { status: 'invalid_output', result: tooDeep ? undefined : result, refusal: refusal.toRecord() };
}

function asFault(tool: Tool, error: unknown): ServerFault {
  if (error instanceof ServerFault) return error;
  return new ServerFault('server_failed', `${tool.name} failed: ${messageOf(error)}`, {
    mayHaveRun: true,
    transient: false,
  });
}

function outcomeOf(tool: Tool, fault: ServerFault, mayHaveRun: boolean): Outcome {
  const refusal = refusalOf(fault).toRecord();
  if (tool.effect === 'read' || !mayHaveRun) return { status: 'failed', refusal };
  // An error that comes after a cancellation may be about the cancellation, so only a result settles the doubt.
  const late = fault.facts.late?.then((result) => (result && !result.isError ? judge(tool, result) : undefined));
  return { status: 'unknown', refusal, late };
}

/** Sends a call and checks its output. Only a read or an idempotent tool is tried again. Never throws. */
export async function send({ tool, args, context, maxRetries, timeoutMs }: Sending): Promise<Outcome> {
  const retries = (tool.effect === 'read' || tool.idempotent) && tool.server.available ? maxRetries : 0;
  const deadline = performance.now() + (timeoutMs ?? Infinity);
  /** What an earlier attempt did to the world is not undone by a later one that fails. */
  let ran: CallOutcome | undefined;
  let mayHaveRun = false;

  for (let attempts = 1; ; attempts++) {
    let outcome: Outcome;
    let fault: ServerFault | undefined;
    try {
      const limitMs = timeoutMs && Math.max(1, deadline - performance.now());
      outcome = judge(tool, await tool.invoke(args, { timeoutMs: tool.settings.timeout, limitMs, ...context }));
      if (outcome.status !== 'invalid_output') return { attempts, ...outcome };
      ran = outcome;
    } catch (error) {
      fault = asFault(tool, error);
      mayHaveRun ||= fault.facts.mayHaveRun;
      outcome = (tool.effect === 'write' && ran) || outcomeOf(tool, fault, mayHaveRun);
    }
    const waitMs = Math.max(fault?.facts.retryAfterMs ?? 0, backoff(attempts, BACKOFF));
    const worthIt =
      attempts <= retries &&
      (fault?.facts.transient ?? true) &&
      waitMs <= BACKOFF.mostMs &&
      performance.now() + waitMs < deadline;
    if (!worthIt || !(await pause(waitMs, context.signal)) || (await context.recheck?.(true)))
      return { attempts, ...outcome };
  }
}
