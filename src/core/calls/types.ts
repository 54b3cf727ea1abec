import type { Config } from '../../config/load.ts';
import type { TaskType } from '../../config/task-types.ts';
import type { Signal } from '../../lib/cancellation.ts';
import type { JsonObject } from '../../lib/json.ts';
import type { Peer, ToolResult } from '../../lib/mcp/connection.ts';
import type { Refusal, RefusalRecord, WriteOutcome } from '../../lib/refusal.ts';
import type { Caller } from '../auth/caller.ts';
import type { RerunAfter, JournalTransaction } from '../journal/transaction.ts';
import type { Approval } from '../state/approvals.ts';
import type { Call } from '../state/calls.ts';
import type { EventData } from '../state/events.ts';
import type { CallIdentity } from '../state/identity.ts';
import type { Charge } from '../state/shares.ts';
import type { Task } from '../state/task.ts';
import type { Tool } from '../tools/tool.ts';
import type { ClientConnection, Recipient } from './recipient.ts';

export interface CallRequest {
  tool: string;
  args: JsonObject;
  /** The task's id. A token's holder may leave it out; for a key, leaving it out makes a call outside any task. */
  stateId?: string;
  /** The idempotency key. */
  callId?: string;
  /** Says that a model made the call. Its result is masked, and a new `callId` is no deliberate repeat. */
  fromModel?: boolean;
  /** Set if it came inside a call of search mode's call tool, where the client cannot see which tool it names. */
  isWrapped?: boolean;
  version?: string | number;
  /** Outside a task: whom the call is for. */
  userId?: string;
  /** The longest that the caller will wait for the tool, retries included. */
  timeoutMs?: number;
  signal?: Signal;
  peer?: Peer;
  client?: ClientConnection;
}

/** A request for the answer to a call that was made earlier. */
export interface AnswerRequest extends Pick<CallRequest, 'stateId' | 'signal' | 'client'> {
  /** How long to wait for a call that is held or running. An outcome that is waited for counts as delivered. */
  waitMs?: number;
  /** Whether a model reads the answer, which is then masked. Left out, one does. */
  fromModel?: boolean;
  /** The approval that is waited for, which may be about the call's unknown outcome. */
  approvalId?: string;
  /** The task that is given the answer, if that is not the task of `stateId`. */
  shownIn?: string;
  /** When the client made the request that this answers, if it may have timed out since. */
  askedAt?: number;
}

export interface CallResult {
  callId: string;
  /** The task, or the journal of a call outside any task. */
  journalId: string;
  status: 'success' | 'error' | 'degraded' | 'pending';
  /** While the call is pending, a note that says so. */
  result: ToolResult;
  at: number;
  approvalId?: string;
  /** For a degraded result: the failure that the fallback answered for. */
  cause?: RefusalRecord;
  /** For a write's `error`: whether it may have run all the same. */
  outcome?: WriteOutcome;
  /** Set when this is the answer of an earlier call, whose id it gives. */
  repeatOf?: string;
  /** The arguments that a person changed before it was sent. One that they removed is null. */
  editedArgs?: JsonObject;
  /** Whether the call was made through `task_repeat`. */
  isTaskRepeat?: boolean;
}

export type Answer = CallResult | Refusal;

/** One request on its way through the pipeline. It lasts over all the times that its transaction is run. */
export interface CallContext {
  caller: Caller;
  config: Config;
  request: CallRequest;
  /** The request's `callId`, or one made for it. */
  callId: string;
  /** Whether a program, and not a model, chose a call id for it, and so means it even if the same call was made before. */
  deliberate: boolean;
  /** For a call made through `task_repeat`: the qualified id of the write that it repeats. */
  taskRepeatOf?: string;
  recipient: Recipient;
  /**
   * A check keeps here, under a key of its own, what it had to wait for, and finds it when the transaction is run
   * again.
   */
  memo: Map<unknown, unknown>;
}

/** What a check is given: the request, and all that is known about its task and tool. */
export interface CheckContext extends CallContext {
  tx: JournalTransaction;
  task?: Task;
  type?: TaskType;
  tool: Tool;
  identity: CallIdentity;
  /** The same write in another task, of which this call is a retry. If it is set, the call is never sent. */
  originalInOtherTask?: Call;
  /** The earlier call, of unknown outcome, that this one sends again. It does not count against this one. */
  resends?: Call;
  /** The approval that a person is granting with this call. */
  approved?: Approval;
  /** A check adds to this to have a person approve the call. */
  approvalReasons: EventData['approval.opened']['reasons'];
  /** What the call adds to limits, in the append that starts it. */
  charges?: Charge[];
  /** A check sets this to add rows to the append that starts or holds the call. */
  onRecorded?: () => void;
}

/** A check passes by returning nothing. It is synchronous, and returns a `RerunAfter` if it must wait for something. */
export type Check = (attempt: CheckContext) => Refusal | RerunAfter | undefined;

/** A call that a person has approved, or has asked to be resent, needs no further approval. */
export function needsApproval({ approvalReasons, approved, resends }: CheckContext): boolean {
  return approvalReasons.length > 0 && !approved && !resends;
}
