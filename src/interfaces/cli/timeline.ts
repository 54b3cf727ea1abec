import type { SummaryFormat } from '../../core/state/event-spec.ts';
import { specOf } from '../../core/state/event-table.ts';
import type { JournalEvent } from '../../core/state/events.ts';
import type { AuditEvent, AuditPage } from '../../lib/contracts/audit.ts';
import { isObject, stringifyJson } from '../../lib/json.ts';
import { oneLine, paint } from './output.ts';

const FORMAT: SummaryFormat = {
  object: (value) => stringifyJson(value),
  refusal: ({ code, message, errors = [] }) =>
    `${code}: ${errors.map((error) => `${error.path} ${error.message}`).join('; ') || message}`,
};

export function summary({ type, data }: JournalEvent): string {
  const spec = specOf(type);
  const text = spec.summary(data, FORMAT);
  return spec.topic ? `${spec.topic(data)} ${text}` : text;
}

function describe(event: AuditEvent, verified: boolean): string {
  if (verified && event.data === null) return '(erased)';
  // The data of a journal that was tampered with may have any shape.
  return verified && isObject(event.data) ? summary(event as unknown as JournalEvent) : stringifyJson(event.data);
}

/** Formats a journal for a terminal: one line for each event, and then whether its chain verifies. */
export function timeline({ state_id, verified, problem, events }: AuditPage): string {
  const began = Date.parse(events[0]?.at ?? '');
  const widest = (text: (event: AuditEvent) => string): number =>
    events.reduce((most, event) => Math.max(most, text(event).length), 0);
  const typeWidth = widest(({ type }) => type);
  const actorWidth = widest(({ actor }) => actor);
  const room = Math.max(60, (process.stdout.columns || 200) - typeWidth - actorWidth - 20);
  const lines = events.map((event) =>
    [
      String(event.seq).padStart(4),
      paint('dim', `+${((Date.parse(event.at) - began) / 1000).toFixed(3)}s`.padStart(9)),
      paint(specOf(event.type).isRefusal ? 'red' : 'cyan', oneLine(event.type, 40).padEnd(typeWidth)),
      paint('dim', oneLine(event.actor, 80).padEnd(actorWidth)),
      oneLine(describe(event, verified), room),
    ]
      .join('  ')
      .trimEnd(),
  );
  const verdict = verified
    ? paint('green', `The chain is verified: ${events.length} events.`)
    : paint('red', `The chain is broken: ${problem}.`);
  return [`${paint('bold', state_id)}  ${events[0]?.at ?? ''}`, ...lines, verdict].join('\n');
}
