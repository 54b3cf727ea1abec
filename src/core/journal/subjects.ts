import type { Keyring } from '../../infra/store/signing/keyring.ts';
import type { Store } from '../../infra/store/store.ts';
import type { EventRow } from '../../infra/store/tables.ts';
import type { EventOf } from '../state/events.ts';
import { fingerprintField } from '../state/fingerprint.ts';
import { Subject } from '../state/subject.ts';
import { isErasedRow, payloadIsIntact, unseal } from './chain.ts';
import { reviveErased } from './erased-values.ts';
import { erasureOf } from './reader.ts';

type Remains = Map<number, EventOf<'journal.erased'>['data']['writes'][number]>;

/** What an erased journal still says of its writes, by their `seq`. Nothing if it was not erased. */
async function remainsOf(store: Store, keyring: Keyring, id: string): Promise<Remains | undefined> {
  const { row } = (await erasureOf(store, id)) ?? {};
  if (!row || !payloadIsIntact(row)) return;
  const { writes } = reviveErased(unseal(row).data, keyring, row.key_id) as EventOf<'journal.erased'>['data'];
  return new Map(writes.map((write) => [write.seq, write]));
}

/** Puts a write of an erased journal into the fold, as the two events that it was. */
function restore({ writes }: Subject, row: EventRow, remains: Remains): void {
  const write = remains.get(row.seq);
  if (!write) return;
  const { tool, args, status } = write;
  const result = write.result === undefined ? undefined : { content: [], structuredContent: write.result };
  const event = unseal(row);
  const start = { tool, args, effect: 'write', tool_call_id: '', ...fingerprintField('') };
  writes.onStarted({ ...event, data: start } as EventOf<'call.started'>, 0);
  writes.onFinished(
    { ...event, type: 'call.finished', data: { call: row.seq, status, result } } as EventOf<'call.finished'>,
    0,
  );
}

/** Folds the events that claimed a subject. Gives nothing if one is missing or was edited, and not by Taskward. */
export async function loadSubject(store: Store, keyring: Keyring, id: string): Promise<Subject | undefined> {
  const subject = new Subject(id);
  const rows = await store.journals.claimants(id);
  const fence = await store.journals.lastGapMarker(id);
  const erased = new Map<string, Remains | undefined>();
  for (const row of rows) {
    if (row.version > fence && row.version !== Math.max(subject.version, fence) + 1) return;
    if (isErasedRow(row) && !erased.has(row.journal_id))
      erased.set(row.journal_id, await remainsOf(store, keyring, row.journal_id));
    const remains = erased.get(row.journal_id);
    if (payloadIsIntact(row)) subject.advance(unseal(row), row.payload?.length ?? 0);
    else if (remains && isErasedRow(row)) restore(subject, row, remains);
    else return;
    subject.version = row.version;
  }
  subject.version = Math.max(subject.version, fence);
  return subject;
}
