import { secondsToWait, type Rate } from '../../../lib/rate-limit.ts';
import { Refusal, type RefusalDetails, refuse } from '../../../lib/refusal.ts';
import type { Journals } from '../../journal/journals.ts';
import { markUntrusted } from '../../journal/mark-untrusted.ts';
import { RerunAfter } from '../../journal/transaction.ts';
import {
  type Call,
  type CallsState,
  qualifiedId,
  wouldWriteTwice,
  outcomeOf,
  mayHaveWritten,
} from '../../state/calls.ts';
import { fingerprintIn } from '../../state/fingerprint.ts';
import { REPEAT_TOOL } from '../../tools/names.ts';
import { isNonIdempotentWrite, type Tool } from '../../tools/tool.ts';
import { untrustedSourcesShown } from '../../tools/trust.ts';
import { answerOf, heldCallAnswer, loadResults } from '../results.ts';
import type { CheckContext, Check } from '../types.ts';
import { callView } from '../views.ts';

const THREE_A_MINUTE: Rate = { count: 3, windowMs: 60_000 };

/** Whether a write that has been answered may simply be made again: `repeat` decides, or the server calls it harmless. */
export function mayRepeat({ settings, definition }: Tool, { status }: Call): boolean {
  return settings.repeat !== undefined || (status === 'success' && definition.annotations?.idempotentHint === true);
}

/** The members by which a refusal tells of an earlier, same write, with its answer if that is at hand. */
function aboutEarlierWrite(first: Call): RefusalDetails {
  const answer = first.status === 'running' ? undefined : answerOf(first);
  return {
    repeat_of: first.start.tool_call_id,
    outcome: outcomeOf(first),
    answer: answer && !(answer instanceof Refusal) ? callView(answer) : undefined,
  };
}

function whatCameOf(first: Call): string {
  const when = new Date(first.startedAt).toISOString();
  const how = first.start.requested ? ', as a person edited it,' : '';
  return outcomeOf(first) === 'done'
    ? `was already made${how} at ${when}`
    : `was already sent${how} at ${when} and may have run`;
}

/** The refusal of a write that has been made already. It holds the first one's answer. */
export function repeatedWrite(
  journals: Journals,
  { tx, tool }: CheckContext,
  first: Call,
  calls: CallsState,
): Refusal | RerunAfter {
  const waiting = first.status === 'running' ? new RerunAfter(calls.nextEnd()) : loadResults(journals, [first]);
  if (waiting) return waiting;
  markUntrusted(tx, untrustedSourcesShown(tool, tool.name, first.result));
  const id = first.journalId === tx.state.id ? first.start.tool_call_id : qualifiedId(first);
  return refuse('repeated_call', `This call of ${first.start.tool} ${whatCameOf(first)}, so it was not sent again.`, {
    hint: `Do not reword it. If it really must run a second time, call ${REPEAT_TOOL} with tool_call_id "${id}".`,
    tool_call_id: id,
    ...aboutEarlierWrite(first),
  });
}

/**
 * A retry may be refused for another reason, such as that its task has closed since. Told only that it was not sent,
 * its caller would make the write again elsewhere, so the refusal also tells of the first call.
 */
export function withEarlierWrite(
  journals: Journals,
  refusal: Refusal,
  first: Call,
  tool: Tool | undefined,
): Refusal | RerunAfter {
  const { code, message, details } = refusal;
  const isNewCall = tool && mayRepeat(tool, first) && code !== 'repeated_call';
  if (details.outcome || isNewCall) return refusal;
  const hint = `The same call ${whatCameOf(first)}. Do not make it again, here or in another task.`;
  return loadResults(journals, [first]) ?? refuse(code, message, { ...details, hint, ...aboutEarlierWrite(first) });
}

/** A call that a person has rejected stays rejected for the rest of the task. */
export const notRejected: Check = ({ task, tx: { state }, identity, approved }) => {
  if (!task || (approved && fingerprintIn(approved.opened) === identity.fingerprint)) return;
  const rejected = state.approvals.withIdentity(identity).find(({ decision }) => decision?.verdict === 'reject');
  return rejected && (heldCallAnswer(state.id, rejected) as Refusal);
};

/** A write that is not idempotent is made once in a task, unless it is repeated on purpose. */
export function notMadeAlready(journals: Journals): Check {
  return (context) => {
    const { task, tool, tx, identity, deliberate, resends } = context;
    if (!task || !isNonIdempotentWrite(tool) || deliberate || resends) return;
    const first = tx.state.calls.withIdentity(identity).findLast(wouldWriteTwice);
    if (first && !mayRepeat(tool, first)) return repeatedWrite(journals, context, first, tx.state.calls);
  };
}

/** A model that is stuck in a loop is stopped. A read's count starts again after a write, which may change its result. */
export const notLooping: Check = ({ task, tool, identity, tx, resends }) => {
  const isRead = tool.effect === 'read';
  const limit = tool.settings.repeat ?? (!isNonIdempotentWrite(tool) && THREE_A_MINUTE);
  if (!task || !limit || resends) return;
  const { calls } = tx.state;
  let seen = 0;
  const oldest = calls
    .withIdentity(identity)
    .findLast((call) => (isRead || mayHaveWritten(call)) && ++seen === limit.count);
  const wait = secondsToWait(limit, oldest?.startedAt, tx.now);
  if (!oldest || wait === 0 || (isRead && oldest.seq < calls.lastWriteSeq)) return;
  const times = limit.count === 1 ? '' : ` ${limit.count} times`;
  return refuse(
    'repeated_call',
    `${tool.name} has already been called${times} with these arguments in the last ${limit.windowMs / 1000} s.`,
    { hint: `Use the result of call ${oldest.start.tool_call_id}.`, retry_after: wait },
  );
};
