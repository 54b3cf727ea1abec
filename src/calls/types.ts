import type { Caller } from '../access/caller.ts';
import type { Approval } from '../approvals/log.ts';
import type { Config } from '../config/load.ts';
import type { TaskType } from '../config/task-types.ts';
import type { Again, Draft } from '../journal/draft.ts';
import type { EventData } from '../journal/events.ts';
import type { JsonObject } from '../json.ts';
import type { Refusal, RefusalRecord, WriteOutcome } from '../refusal.ts';
import type { Peer, ToolResult } from '../servers/connection.ts';
import type { Task } from '../tasks/task.ts';
import type { Tool } from '../tools/tool.ts';
import type { Identity } from './identity.ts';
import type { Call } from './log.ts';
import type { Recipient } from './receipts.ts';

export interface CallRequest {
  tool: string;
  args: JsonObject;
  /** The task. A token's holder may leave it out; for a key, leaving it out makes a call outside any task. */
  stateId?: string;
  /** The idempotency key. */
  callId?: string;
  /** Says that a model chose `callId`, so that a new one does not make a repeated write deliberate. */
  fromModel?: boolean;
  version?: string | number;
  /** Outside a task: whom the call is for. */
  userId?: string;
  /** The longest that the caller will wait for the tool, retries included. */
  timeoutMs?: number;
  signal?: AbortSignal;
  peer?: Peer;
  client?: ClientConnection;
}

/** The connection that the answer goes back on. */
export interface ClientConnection {
  hasHungUp(): boolean;
  /** Takes a function to call if the client says, after it was answered, that it had stopped waiting. */
  onLateCancel?(listener: () => void): void;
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
  /** What a fallback stands in for. */
  cause?: RefusalRecord;
  /** For a write's `error`: whether it may have run all the same. */
  outcome?: WriteOutcome;
  /** Set when this is the answer of an earlier call, whose id it gives. */
  repeatOf?: string;
}

export type Answer = CallResult | Refusal;

/** One request on its way through the pipeline. It outlives the passes over the checks, of which there may be several. */
export interface Passage {
  caller: Caller;
  config: Config;
  request: CallRequest;
  /** The request's `callId`, or one made for it. */
  callId: string;
  /** Whether the caller means to make this call even if the same one was made before. */
  deliberate: boolean;
  /** The id that `task_repeat` was given. */
  repeats?: string;
  recipient: Recipient;
  /** Where a check keeps what it had to wait for, under a key of its own. */
  memo: Map<unknown, unknown>;
}

/** What a check looks at. */
export interface Attempt extends Passage {
  draft: Draft;
  task?: Task;
  type?: TaskType;
  tool: Tool;
  identity: Identity;
  /** The same write in another task, which this one is a retry of. Such an attempt is never sent. */
  original?: Call;
  /** The earlier call, of unknown outcome, that this one sends again. It does not count against this one. */
  resends?: Call;
  /** The approval that a person is granting with this call. */
  approved?: Approval;
  /** A check adds to this to have a person approve the call. */
  asks: EventData['approval.opened']['reasons'];
  /** A check sets this to add to the append that sends or holds the call. */
  onRecorded?: () => void;
}

/** Passes by returning nothing. It is synchronous, and returns an `Again` for anything that it must wait for. */
export type Check = (attempt: Attempt) => Refusal | Again | undefined;

/** A call that is being sent again was allowed once already. */
export function needsApproval({ asks, approved, resends }: Attempt): boolean {
  return asks.length > 0 && !approved && !resends;
}
