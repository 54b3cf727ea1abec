import type { Gateway } from '../../../app/gateway.ts';
import { withdrawHeldCall } from '../../../core/approvals/decisions.ts';
import { isDirectJournal } from '../../../core/calls/direct.ts';
import type { CallResult } from '../../../core/calls/types.ts';
import { within } from '../../../lib/delays.ts';
import type { JsonObject } from '../../../lib/json.ts';
import { CODE, invalidParams, RpcError, type RpcResult, TASKS_CAPABILITY } from '../../../lib/mcp/protocol.ts';
import { valueOf } from '../../../lib/mcp/results.ts';
import { Refusal } from '../../../lib/refusal.ts';
import { isoTime } from '../../../lib/time.ts';
import type { ClientRequest } from './client-request.ts';
import { textParam } from './params.ts';
import type { ProxiedRequest } from './proxied-request.ts';
import { inputResponsesOf } from './proxied-requests.ts';
import { SignedIds } from './signed-ids.ts';
import { callResult, dropsTextBesideStructure, refusalResult } from './tool-results.ts';

/** How long a call runs before its client is given a handle, and how often the client should then ask after it. */
const POLL_MS = 500;

/** The result that stands in for a call's own. */
export type TaskHandle = RpcResult & { taskId: string };

/** What the id of an MCP task holds. */
interface TaskKey {
  journalId: string;
  callId: string;
  tool: string;
  createdAt: number;
}

/**
 * MCP's tasks extension, which has nothing to do with Taskward's tasks. An MCP task is a handle on a call that is held
 * or slow. Its status is read from the journal, so any replica can give it. Only a server's questions and the means to
 * cancel a running call stay in the process that sent the call.
 */
export class TasksExtension {
  readonly #gateway: Gateway;
  readonly #ids: SignedIds<TaskKey>;
  /** The calls that run in this process, by the ids of their MCP tasks. */
  readonly #running = new Map<string, ProxiedRequest>();

  constructor(gateway: Gateway) {
    this.#gateway = gateway;
    this.#ids = new SignedIds(gateway.keyring, 'mcp-task');
  }

  /** Gives the result that creates an MCP task if the call is held or slow, and nothing if it has an outcome in time. */
  async create(
    { transport: { caller } }: ClientRequest,
    proxied: ProxiedRequest,
    tool: string,
    calling: Promise<CallResult>,
  ): Promise<TaskHandle | undefined> {
    const createdAt = this.#gateway.clock();
    const call = await answerInTime(proxied, calling);
    if (call && call.status !== 'pending') return;
    const { journalId, callId } = call ?? proxied.sent!;
    const taskId = this.#ids.make(caller, { journalId, callId, tool, createdAt });
    if (!call) {
      this.#running.set(taskId, proxied);
      void proxied.detach(calling).then(() => this.#running.delete(taskId));
    }
    return { resultType: 'task', ...this.#describe(taskId, createdAt), ...working(call) };
  }

  async get(request: ClientRequest): Promise<RpcResult> {
    const { taskId, ...key } = this.#keyIn(request);
    const status = await this.#statusOf(request, key, this.#running.get(taskId));
    return { ...this.#describe(taskId, key.createdAt), ...status };
  }

  update(request: ClientRequest): RpcResult {
    const { taskId } = this.#keyIn(request);
    const responses = inputResponsesOf(request);
    this.#running.get(taskId)?.answerQuestions(responses);
    return {};
  }

  async cancel(request: ClientRequest): Promise<RpcResult> {
    const { taskId, journalId, callId } = this.#keyIn(request);
    await withdrawHeldCall(this.#gateway.journals, request.transport.caller, journalId, callId);
    this.#running.get(taskId)?.cancel();
    return {};
  }

  #keyIn({ transport, params, acceptsTasks }: ClientRequest): TaskKey & { taskId: string } {
    if (!acceptsTasks) {
      const data = { requiredCapabilities: TASKS_CAPABILITY };
      throw new RpcError(CODE.missingCapability, 'Declare the tasks extension to use it.', { data, status: 400 });
    }
    const taskId = textParam(params.taskId, 'taskId');
    const key = this.#ids.read(transport.caller, taskId);
    if (!key) throw noSuchTask();
    return { ...key, taskId };
  }

  #describe(taskId: string, createdAt: number): TaskHandle {
    const lastUpdatedAt = isoTime(this.#gateway.clock());
    return { taskId, createdAt: isoTime(createdAt), lastUpdatedAt, ttlMs: null, pollIntervalMs: POLL_MS };
  }

  async #statusOf(request: ClientRequest, key: TaskKey, running: ProxiedRequest | undefined): Promise<JsonObject> {
    const { calls, catalogue } = this.#gateway;
    const stateId = isDirectJournal(key.journalId) ? undefined : key.journalId;
    let call: CallResult;
    try {
      call = await calls.get(request.transport.caller, key.callId, { stateId, waitMs: 0, client: request });
    } catch (error) {
      return endedWith(error);
    }
    if (call.status !== 'pending') {
      const result = callResult(call, () => catalogue.get(key.tool), dropsTextBesideStructure(request.meta));
      return { status: 'completed', lastUpdatedAt: isoTime(call.at), result: { resultType: 'complete', ...result } };
    }
    const inputRequests = running?.openQuestions();
    if (inputRequests) return { status: 'input_required', inputRequests };
    return { ...working(call), ...(running?.progressMessage && { statusMessage: running.progressMessage }) };
  }
}

/**
 * The call's answer, or undefined once it has been sent and is slow, or its server has made a task of it. A question
 * that comes before then is settled first, as the extension asks.
 */
async function answerInTime(proxied: ProxiedRequest, calling: Promise<CallResult>): Promise<CallResult | undefined> {
  for (;;) {
    const serverMadeTask = new Promise<undefined>((resolve) => (proxied.onServerTask = () => resolve(undefined)));
    const call = await within(POLL_MS, Promise.race([calling, serverMadeTask]));
    if (call || (proxied.sent && proxied.pendingInputs.length === 0)) return call;
  }
}

function working(pending: CallResult | undefined): JsonObject {
  return { status: 'working', statusMessage: pending && valueOf(pending.result) };
}

/** The status of a call that has no result. An error that is about the request, and not the call, is thrown on. */
function endedWith(error: unknown): JsonObject {
  if (!(error instanceof Refusal)) throw error;
  const { code, status, details } = error;
  if (details.tool_call_id === undefined) throw status === 404 ? noSuchTask() : error;
  const message = error.toText();
  if (code === 'cancelled' || details.withdrawn) return { status: 'cancelled', statusMessage: message };
  if (status < 500 && code !== 'outcome_unknown')
    return { status: 'completed', result: { resultType: 'complete', ...refusalResult(error) } };
  return { status: 'failed', statusMessage: message, error: { code: CODE.internal, message, data: error.toProblem() } };
}

function noSuchTask(): RpcError {
  return invalidParams('There is no MCP task with this taskId.');
}
