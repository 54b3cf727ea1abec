import type { Call } from '../../core/state/calls.ts';
import type { EventOf, JournalEvent } from '../../core/state/events.ts';
import type { State } from '../../core/state/state.ts';

/** The call whose sending `event` ends. One that settles an unknown outcome comes with a decision, and ends none. */
export function finishedCall(
  event: EventOf<'call.finished'>,
  appended: JournalEvent[],
  state: State,
): Call | undefined {
  if (!appended.some(({ type }) => type === 'approval.decided')) return state.calls.at(state.id, event.data.call);
}
