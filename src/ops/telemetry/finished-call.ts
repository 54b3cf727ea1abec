import type { Call } from '../../core/state/calls.ts';
import type { EventOf, JournalEvent } from '../../core/state/events.ts';
import type { State } from '../../core/state/state.ts';

/**
 * The call that `event` finishes. Returns undefined if the event only settles an unknown outcome, which a person's
 * decision in the same commit shows, so that the call is not counted twice.
 */
export function finishedCall(
  event: EventOf<'call.finished'>,
  appended: JournalEvent[],
  state: State,
): Call | undefined {
  if (!appended.some(({ type }) => type === 'approval.decided')) return state.calls.at(state.id, event.data.call);
}
