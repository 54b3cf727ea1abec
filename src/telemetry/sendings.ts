import type { Call } from '../calls/log.ts';
import type { EventOf, JournalEvent } from '../journal/events.ts';
import type { State } from '../tasks/state.ts';

/** The call whose sending `event` ends. One that settles an unknown outcome comes with a decision, and ends none. */
export function endedSending(
  event: EventOf<'call.finished'>,
  appended: JournalEvent[],
  state: State,
): Call | undefined {
  if (!appended.some(({ type }) => type === 'approval.decided')) return state.calls.at(state.id, event.data.call);
}
