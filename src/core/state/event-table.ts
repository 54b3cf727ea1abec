// The command line and the console load this file, so it imports only types from the rest of the server.
import { textOf, toolCallsOf } from '../../infra/models/types.ts';
import { stringifyJson } from '../../lib/json.ts';
import type { ToolResult } from '../../lib/mcp/connection.ts';
import type { EventSpec, RowCollector, SummaryFormat } from './event-spec.ts';
import type { AboutCall, EventData, EventType, JournalEvent, Relayed, Signed } from './events.ts';
import type { RunEventType } from './run-events.ts';

function allFields(data: object, format: SummaryFormat): string {
  return Object.keys(data).length > 0 ? format.object(data) : '';
}

function resultText({ structuredContent, content }: ToolResult): string {
  if (structuredContent !== undefined) return stringifyJson(structuredContent);
  return content.map((block) => (typeof block.text === 'string' ? block.text : `[${block.type}]`)).join(' ');
}

function outcomeText(data: EventData['call.finished'], format: SummaryFormat): string {
  const { status, uncertain, duration_ms, refusal, result } = data;
  const detail = refusal ? format.refusal(refusal) : result && resultText(result);
  return `${status}${uncertain ? ', but may have run,' : ''} in ${duration_ms} ms ${detail ?? ''}`;
}

function signatureText({ on_behalf_of, elicited, reason }: Signed): string {
  return [on_behalf_of && `by ${on_behalf_of}`, elicited && "in the user's client", reason].filter(Boolean).join(' ');
}

function unsettledRow(rows: RowCollector, { data }: { data: AboutCall }): void {
  rows.addUnsettled(data.call);
}

const WOULD = { refuse: 'refuse', approve: 'ask for approval', confirm: 'ask for confirmation' };

const always = (): boolean => true;
const toolOf = ({ tool }: { tool: string }): string => tool;

// Each of these holds the columns that a family of events has in common.
const PLAIN = { countsBytes: true, stream: 'sent', changesListing: true, movesRun: 'no', masking: 'plain' } as const;
const NOT_KEPT = { ...PLAIN, countsBytes: false } as const;
const TASK = { ...PLAIN, masking: 'task' } as const;
const CALL = { ...NOT_KEPT, stream: 'printed', changesListing: false, topic: toolOf } as const;
const RUN_STATUS = { ...PLAIN, hasRunId: true, changesWaiting: true, movesRun: 'may_stop' } as const;
const RUN_WORK = { ...PLAIN, hasRunId: true, changesListing: false } as const;
const APPROVAL = {
  ...PLAIN,
  changesWaiting: true,
  stream: 'printed',
  deriveRows: (rows: RowCollector, { data }: { data: { approval_id: string } }) => rows.addApproval(data.approval_id),
} as const;

const RELAYED = {
  ...NOT_KEPT,
  summary: ({ uri, prompt, refusal, server, duration_ms }: Relayed, format: SummaryFormat) =>
    `${uri ?? prompt} ${refusal ? format.refusal(refusal) : `from ${server} in ${duration_ms} ms`}`,
} as const;

type EventTable = { [T in EventType]: EventSpec<T> & (T extends RunEventType ? { hasRunId: true } : unknown) };

/** One row for each type in `EventData`. The compiler refuses a type that has none. */
const EVENT_TABLE: EventTable = {
  'task.opened': {
    ...TASK,
    reduce: (state, event) => state.openTask(event),
    summary: (data, format) => `${data.task_type} for ${data.user_id} ${format.object(data.context)}`,
  },
  'task.updated': { ...TASK, reduce: ({ task }, event) => task?.onUpdated(event), summary: allFields },
  'task.rolled_back': {
    ...TASK,
    stream: 'printed',
    reduce: ({ task, usage }, event) => {
      task?.onRolledBack(event);
      usage.countIntent(event.data.intent);
    },
    summary: allFields,
  },
  'task.renewed': { ...NOT_KEPT, isBookkeeping: true, stream: 'hidden', summary: allFields },
  'task.closed': {
    ...TASK,
    movesRun: 'may_stop',
    reduce: ({ task }, { at }) => task?.onEnded('closed', at),
    summary: allFields,
  },
  'task.expired': {
    ...TASK,
    movesRun: 'may_stop',
    reduce: ({ task }, { at }) => task?.onEnded('expired', at),
    summary: allFields,
  },

  'intent.declared': {
    ...PLAIN,
    stream: 'printed',
    masking: 'intent',
    reduce: ({ task, usage }, event) => {
      task?.onIntentDeclared(event);
      usage.countIntent(event.data.intent);
    },
    topic: ({ intent }) => intent,
    summary: ({ params }, format) => format.object(params),
  },
  'intent.refused': {
    ...NOT_KEPT,
    stream: 'printed',
    isProblem: always,
    isRefusal: true,
    topic: ({ intent }) => intent,
    summary: (data, format) => format.refusal(data),
  },
  'output.extracted': {
    ...NOT_KEPT,
    stream: 'printed',
    masking: 'output',
    reduce: ({ runs, usage }, event) => {
      runs.onExtracted(event);
      usage.countTokens(event.data.usage);
    },
    summary: (data) => `${data._status} ${stringifyJson(data._status === 'complete' ? data.value : data._reasons)}`,
  },

  'fact.read': {
    ...NOT_KEPT,
    stream: 'hidden',
    changesListing: false,
    masking: 'lookup',
    topic: toolOf,
    summary: ({ args, failure }, format) => [args && format.object(args), failure].filter(Boolean).join(' '),
  },
  'untrusted.shown': {
    ...PLAIN,
    changesListing: false,
    reduce: ({ task }, event) => task?.onUntrustedShown(event),
    summary: ({ sources, via }) => sources.join(', ') + (via ? `, through ${via}` : ''),
  },
  'rule.observed': {
    ...NOT_KEPT,
    changesListing: false,
    reduce: ({ observed }, event) => observed.onObserved(event),
    topic: ({ rule }) => rule,
    summary: ({ would, message }) => `would ${WOULD[would]}: ${message}`,
  },

  'call.refused': {
    ...CALL,
    reduce: ({ approvals }, event) => approvals.onCallRefused(event),
    isProblem: always,
    isRefusal: true,
    summary: (data, format) => format.refusal(data),
  },
  'call.started': {
    ...CALL,
    reduceCalls: (calls, event, bytes) => calls.onStarted(event, bytes),
    deriveRows: (rows, { seq, data }) => rows.addUnsettled(data.resends ?? seq),
    summary: ({ args }, format) => format.object(args),
  },
  'call.finished': {
    ...CALL,
    reduceCalls: (calls, event, bytes) => calls.onFinished(event, bytes),
    deriveRows: unsettledRow,
    isProblem: ({ status }) => status !== 'success',
    summary: outcomeText,
  },
  'call.undelivered': {
    ...CALL,
    reduceCalls: (calls, event) => calls.setUndelivered(event, true),
    deriveRows: unsettledRow,
    summary: ({ tool_call_id }) => tool_call_id,
  },
  'call.delivered': {
    ...CALL,
    reduceCalls: (calls, event) => calls.setUndelivered(event, false),
    deriveRows: (rows, { data }) => rows.addDelivery(data.call, data.process),
    summary: ({ tool_call_id }) => tool_call_id,
  },
  'call.joined': {
    ...CALL,
    reduceCalls: (calls, event, bytes) => calls.onJoined(event, bytes),
    summary: ({ repeat_of }) => `was not sent again: it got the answer of ${repeat_of}`,
  },
  'call.settled': {
    ...CALL,
    reduceCalls: (calls, event) => calls.onSettled(event),
    summary: ({ outcome, reason = '' }) => `${outcome} ${reason}`,
  },

  'approval.opened': {
    ...APPROVAL,
    reduce: ({ approvals }, event) => approvals.onOpened(event),
    summary: (data, format) => `${data.approval_id} ${data.tool} ${format.object(data.args)}`,
  },
  'approval.repeated': {
    ...APPROVAL,
    reduce: ({ approvals }, event) => approvals.onRepeated(event),
    summary: ({ approval_id, tool_call_id }) =>
      `${approval_id} ${tool_call_id ? `was asked for again as ${tool_call_id}` : 'ended, and its caller knows how'}`,
  },
  'approval.edited': {
    ...APPROVAL,
    reduce: ({ approvals }, event) => approvals.onEdited(event),
    summary: (data, format) =>
      `${data.approval_id} changed ${data.changed.join(', ')} ${format.object(data.args)} ${signatureText(data)}`,
  },
  'approval.voted': {
    ...APPROVAL,
    reduce: ({ approvals }, event) => approvals.onVoted(event),
    summary: (data) => `${data.approval_id} ${data.kind === 'rule' ? 'approve' : 'confirm'} ${signatureText(data)}`,
  },
  'approval.decided': {
    ...APPROVAL,
    movesRun: 'may_stop',
    reduce: ({ approvals }, event) => approvals.onDecided(event),
    summary: (data) => `${data.approval_id} ${data.decision} ${signatureText(data)}`,
  },

  'run.queued': {
    ...RUN_STATUS,
    movesRun: 'forward',
    reduce: ({ runs }, event) => runs.onQueued(event),
    topic: ({ run_id }) => run_id,
    summary: ({ message }) => message,
  },
  'run.started': {
    ...RUN_STATUS,
    movesRun: 'forward',
    reduce: ({ runs }, event) => runs.onStarted(event),
    summary: allFields,
  },
  'run.waiting': {
    ...RUN_STATUS,
    reduce: ({ runs }, event) => runs.onWaiting(event),
    summary: allFields,
  },
  'run.resumed': {
    ...RUN_STATUS,
    reduce: ({ runs }, event) => runs.onResumed(event),
    summary: allFields,
  },
  'run.signed_in': {
    ...RUN_STATUS,
    reduce: ({ runs }, event) => runs.onSignedIn(event),
    summary: allFields,
  },
  'run.ended': {
    ...RUN_STATUS,
    reduce: ({ runs }, event) => runs.onEnded(event),
    isProblem: ({ status }) => status === 'failed',
    summary: ({ status, error, reply = '' }, format) => `${status} ${error ? format.refusal(error) : reply}`,
  },

  'model.requested': {
    ...RUN_WORK,
    countsBytes: false,
    reduce: ({ runs }, event) => runs.onModelRequested(event),
    summary: allFields,
  },
  'model.replied': {
    ...RUN_WORK,
    reduce: ({ runs, usage }, event) => {
      runs.onModelReplied(event);
      usage.countTokens(event.data.usage);
    },
    summary: ({ message }) => [textOf(message), ...toolCallsOf(message).map(({ name }) => `→ ${name}`)].join(' '),
  },
  'step.recorded': { ...RUN_WORK, reduce: ({ runs }, event) => runs.onStepRecorded(event), summary: allFields },
  'node.failed': {
    ...RUN_WORK,
    stream: 'printed',
    reduce: ({ runs }, event) => runs.onNodeFailed(event),
    isProblem: always,
    summary: ({ node, attempt, message }) => `${node}, attempt ${attempt}: ${message}`,
  },
  'node.retried': { ...RUN_WORK, reduce: ({ runs }, event) => runs.onNodeRetried(event), summary: allFields },

  'resource.requested': { ...RELAYED, reduce: ({ resources }, event) => resources.onRequested(event) },
  'prompt.requested': RELAYED,
  'completion.requested': RELAYED,
  'subscription.requested': RELAYED,

  'masks.added': {
    ...PLAIN,
    stream: 'hidden',
    masking: 'aliases',
    reduce: (state, { data }) => state.addAliases(data.aliases),
    summary: allFields,
  },
  'secrets.masked': {
    ...PLAIN,
    stream: 'hidden',
    changesListing: false,
    masking: 'secrets',
    reduce: (state, { data }) => state.useSecrets().onMasked(data),
    topic: ({ server }) => server,
    summary: ({ secrets, resolved }) =>
      `${resolved ? 'resolved' : 'masked'} ${secrets.map(({ mask }) => mask).join(' ')}`,
  },
  'result.shown': {
    ...NOT_KEPT,
    stream: 'hidden',
    changesListing: false,
    masking: 'shown',
    reduce: (state, { data }) => void state.useSecrets().shown.add(data.of),
    summary: ({ of }) => `A model was shown the result of event ${of} masked.`,
  },
  'memory.saved': { ...NOT_KEPT, summary: allFields },
  'audit.unmasked': { ...NOT_KEPT, isBookkeeping: true, stream: 'hidden', summary: allFields },
  'journal.erased': { ...NOT_KEPT, reduce: (state) => state.erase(), summary: allFields },

  'contract.registered': { ...NOT_KEPT, summary: allFields },
  'contract.accepted': { ...NOT_KEPT, summary: allFields },
  'contract.refused': { ...NOT_KEPT, summary: allFields },
  'contract.withdrawn': { ...NOT_KEPT, summary: allFields },
};

/** A journal that was tampered with may hold any type. The audit trail shows such an event, and a stream does not. */
const UNKNOWN: EventSpec = { ...PLAIN, stream: 'hidden', summary: allFields };

// A map, since a stored type could be named like a member of every object.
const SPECS = new Map(Object.entries(EVENT_TABLE) as [string, EventSpec][]);

export function specOf(type: string): EventSpec {
  return SPECS.get(type) ?? UNKNOWN;
}

export function isProblem({ type, data }: Pick<JournalEvent, 'type' | 'data'>): boolean {
  return specOf(type).isProblem?.(data) ?? false;
}

/**
 * Whether an event says what is sensitive in the other events of its journal, so that the masker needs it for any page.
 */
export function isMaskingContext(type: string): boolean {
  const { masking } = specOf(type);
  return masking === 'task' || masking === 'intent' || masking === 'aliases' || masking === 'secrets';
}

export function runIdOf({ type, data }: JournalEvent): string | undefined {
  return specOf(type).hasRunId ? (data as EventData[RunEventType]).run_id : undefined;
}

export function mayMoveARun({ type }: JournalEvent): boolean {
  return specOf(type).movesRun !== 'no';
}

export function mayStopARun({ type }: JournalEvent): boolean {
  return specOf(type).movesRun === 'may_stop';
}
