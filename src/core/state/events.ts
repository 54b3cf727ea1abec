import type { Alias } from '../../infra/masking/aliases.ts';
import type { ApprovalKind, ApprovalReason, ApprovalVerdict, HoldKind } from '../../lib/contracts/approvals.ts';
import type { Usage } from '../../lib/contracts/common.ts';
import type { JsonObject } from '../../lib/json.ts';
import type { ToolResult } from '../../lib/mcp/connection.ts';
import type { Extraction } from '../../lib/output/extraction.ts';
import type { RefusalRecord } from '../../lib/refusal.ts';
import type { Fingerprinted } from './fingerprint.ts';
import type { RecordedArguments } from './identity.ts';
import type { Lease, RunEventData } from './run-events.ts';
import type { SecretEventData } from './secrets.ts';

/**
 * How a call ended. `error` is the tool's own. `failed` brought no result and changed nothing. `invalid_output` ran,
 * but its result broke the contract. `unknown` is a write that may have run. `degraded` is a fallback's answer.
 */
export type EndStatus = 'success' | 'error' | 'failed' | 'invalid_output' | 'unknown' | 'degraded';

export interface CallEnd {
  status: EndStatus;
  result?: ToolResult;
  /** Why there is no good result. */
  refusal?: RefusalRecord;
  attempts?: number;
  /** Set on a write's `error` that may have come after its effect. */
  uncertain?: true;
}

/** Set if an event holds only an excerpt of its request's `args` or `params`. */
export interface Truncated {
  truncated?: true;
}

/** What names a call in every event about it. `user_id` is given for a call outside any task. */
export interface CallFacts {
  tool_call_id: string;
  tool: string;
  args: JsonObject;
  user_id?: string;
}

/** How a call that is sent or held relates to earlier calls that are the same. */
export interface Repetition {
  /** Set if the tool has an `identity`: the fingerprint of the user, the tool and those arguments alone. */
  identity?: string;
  /** For a call made through `task_repeat`: the qualified id of the write that it repeats. */
  repeats?: string;
  /** Set if a person edited the arguments: those that the caller gave. */
  requested?: RecordedArguments;
}

/** What a decision says of the person behind its actor. `elicited` means that the user's own client asked them. */
export interface Signed {
  reason?: string;
  on_behalf_of?: string;
  elicited?: true;
}

/** What a call adds to one of the config's `limits`. */
export interface Share {
  /** The limit's name, and a fingerprint of what it counts. */
  limit: string;
  /** A keyed digest of the value of `per`, or empty. */
  counter: string;
  /** Decimal text. */
  amount: string;
  /** Set if it counts only within a sliding window. */
  expires?: true;
}

/** Names a call of this journal. `call` is the `seq` of its first `call.started`. */
export interface AboutCall {
  call: number;
  tool_call_id: string;
  tool: string;
}

/** A client's conversation. It is known `by` its own id, by the client's process, or by the key alone. */
export interface Conversation {
  by: 'id' | 'process' | 'key';
  /** Covers the key and the user too. */
  digest: string;
}

/** An operator's change to the contract that a tool is served under. */
export interface ContractChange {
  tool: string;
  version: string;
  previous?: string;
  diff: { path: string; from?: unknown; to?: unknown }[];
  reason?: string;
  on_behalf_of?: string;
}

/** A read that Taskward made for a rule. With a `failure`, `value` is the error, if the tool gave one. */
export interface Lookup {
  tool: string;
  args: JsonObject;
  value?: unknown;
  failure?: 'error' | 'unavailable' | 'arguments' | 'not_a_read';
  /** Set if it was unavailable for want of a sign-in. */
  refusal?: RefusalRecord;
}

/** The call or the intent that rules were asked about. Its own event comes next. */
export interface RuleTarget {
  tool_call_id?: string;
  intent?: string;
  user_id?: string;
}

/** A request for a resource, a prompt, a completion or a subscription, with either its result or its refusal. */
export interface Relayed extends Truncated {
  uri?: string;
  prompt?: string;
  args?: JsonObject;
  server?: string;
  /** Given outside a task, if a sign-in names the user. */
  user_id?: string;
  duration_ms: number;
  result?: JsonObject;
  refusal?: RefusalRecord;
}

export type RelayEventType = `${'resource' | 'prompt' | 'completion' | 'subscription'}.requested`;

/**
 * The payload of each type of event. These are stored, so a released field is never renamed or given a new meaning.
 * A new type also needs a row in `event-table.ts`.
 */
export interface EventData extends RunEventData, SecretEventData, Record<RelayEventType, Relayed> {
  'task.opened': {
    user_id: string;
    task_type: string;
    context: JsonObject;
    subject_field?: string;
    external_id?: string;
    expires_at: number;
    max_retries: number;
    /** How long it may go without a request. */
    idle_ms?: number;
    /** Set if Taskward opened it for a client's conversation. */
    conversation?: Conversation;
    /** The conversation's previous task, if the model may still hold what it was shown there. */
    follows?: string;
    /** A fingerprint of the request, to tell a repeat of it from another. */
    request: string;
  };
  'task.updated': { context?: JsonObject; expires_at?: number; token_rotated?: true };
  /**
   * `corrected` is set if `task_correct` made it, and holds the correctable fields. `idempotency` holds fingerprints of
   * the request and of its key.
   */
  'task.rolled_back': {
    to: number;
    context: JsonObject;
    intent?: string;
    params: JsonObject;
    corrected?: JsonObject;
    idempotency?: { key: string; request: string };
  };
  /** Its idle time has not run out after all, so it is listed with a later deadline. */
  'task.renewed': Record<string, never>;
  'task.closed': Record<string, never>;
  'task.expired': Record<string, never>;
  'intent.declared': {
    intent: string;
    params: JsonObject;
    prompt: string;
    tools: string[];
    sources: JsonObject[];
    omitted?: JsonObject[];
  };
  'intent.refused': { intent: string; params: JsonObject } & Truncated & RefusalRecord;
  /** `text` is the reply. `model`, `prompt` and `usage` are there if Taskward asked for it. */
  'output.extracted': Extraction & {
    text: string;
    truncated?: boolean;
    model?: string;
    prompt?: string;
    usage?: Usage;
    /** If the model was asked twice, the reply that was not used. */
    discarded?: string;
  };
  'fact.read': RuleTarget & Lookup;
  /** The task is being shown something from these untrusted sources. `via` says how it came from another task. */
  'untrusted.shown': { sources: string[]; via?: string };
  'rule.observed': RuleTarget & { rule: string; would: 'refuse' | 'approve' | 'confirm'; message: string };
  'call.refused': CallFacts & Truncated & RefusalRecord & { approval_id?: string };
  /** Its fingerprint is of the user, the tool and the arguments, which is what makes two calls the same call. */
  'call.started': CallFacts &
    Fingerprinted &
    Repetition & {
      server: string;
      version: string | number;
      effect: 'read' | 'write';
      idempotent: boolean;
      process: string;
      /** Counts the calls that this process has sent. */
      dispatch: number;
      approval_id?: string;
      /** The `seq` of the first `call.started` of a call that is being sent again. */
      resends?: number;
      shares?: Share[];
    };
  /**
   * A write whose outcome was unknown gets a second one when it is settled. `undelivered` says that nobody was
   * listening for a write's answer.
   */
  'call.finished': CallEnd & AboutCall & { duration_ms: number; undelivered?: true };
  /** The answer to a write turned out not to have reached its caller. */
  'call.undelivered': AboutCall;
  /** `process` is giving an undelivered answer to a retry. */
  'call.delivered': AboutCall & { process: string };
  /** A retry was answered from its first call, which is in this journal or in `first_in`. Nothing was sent. */
  'call.joined': CallFacts & Truncated & Fingerprinted & { repeat_of: string; first_in?: string };
  /** A person found out what came of a write that ended in an uncertain error. */
  'call.settled': AboutCall & { outcome: 'happened' | 'did_not_happen'; reason?: string };
  /** It comes again, with the same id, if what it asks has changed, or if the approved call could not be sent. */
  'approval.opened': CallFacts &
    Fingerprinted &
    Repetition & {
      approval_id: string;
      kind: ApprovalKind;
      version: string | number;
      /** The rules that asked, with their messages; for an unknown outcome, what happened. */
      reasons: ApprovalReason[];
      expires_at?: number;
      /** Set if the caller meant to make the call even though the same one was made before. */
      deliberate?: true;
      reopened?: true;
    };
  /** The caller has been told how the approval ended. Version 0.1.0 recorded each retry this way, with its id. */
  'approval.repeated': { approval_id: string; tool_call_id?: string };
  /** A person gave other arguments, which passed the checks. `changed` names those that differ. */
  'approval.edited': RecordedArguments & {
    approval_id: string;
    tool: string;
    changed: string[];
    on_behalf_of?: string;
  };
  /** A person said yes to a call that needs more than theirs. The last yes is an `approval.decided`. */
  'approval.voted': Signed & { approval_id: string; kind: HoldKind; role: string };
  'approval.decided': Signed & { approval_id: string; decision: ApprovalVerdict };
  /** Masks that a model is about to be shown for the first time. */
  'masks.added': { aliases: Alias[] };
  /** A fact that is `null` is forgotten. `marked` names those that hold a marked value. */
  'memory.saved': { facts: JsonObject; marked: string[] };
  /** Someone was shown the page of this journal that follows event `after`, unmasked. */
  'audit.unmasked': { after: number };
  /**
   * The last event of its journal, whose other events lose their data. `writes` is what rules on its subject can still
   * see.
   */
  'journal.erased': {
    writes: { seq: number; tool: string; status: 'running' | EndStatus; args: JsonObject; result?: unknown }[];
  };
  'contract.registered': ContractChange;
  'contract.accepted': ContractChange;
  'contract.refused': ContractChange;
  'contract.withdrawn': { tool: string; version: string };
}

export type EventType = keyof EventData;

/** Who caused an event, and in which request. */
export interface Cause {
  actor: string;
  traceId: string;
  traceparent?: string;
  /** Set for what a run does. */
  lease?: Lease;
}

export type JournalEvent = {
  [T in EventType]: {
    journalId: string;
    seq: number;
    at: number;
    type: T;
    actor: string;
    traceId: string;
    data: EventData[T];
  };
}[EventType];

export type EventOf<T extends EventType> = Extract<JournalEvent, { type: T }>;
