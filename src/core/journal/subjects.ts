import type { Keyring } from '../../infra/store/signing/keyring.ts';
import type { Store } from '../../infra/store/store.ts';
import type { EventRow } from '../../infra/store/tables.ts';
import type { EventOf } from '../state/events.ts';
import { fingerprintField } from '../state/fingerprint.ts';
import { Subject } from '../state/subject.ts';
import { isErasedRow, payloadIsIntact, unseal } from './chain.ts';
import { reviveErased } from './erased-values.ts';
import { erasureOf } from './reader.ts';

type ErasedWrites = Map<number, EventOf<'journal.erased'>['data']['writes'][number]>;

/** What erasure kept of a journal's writes, by their `seq`. Returns undefined if the journal was not erased. */
async function erasedWritesOf(store: Store, keyring: Keyring, id: string): Promise<ErasedWrites | undefined> {
  const { row } = (await erasureOf(store, id)) ?? {};
  if (!row || !payloadIsIntact(row)) return;
  const { writes } = reviveErased(unseal(row).data, keyring, row.key_id) as EventOf<'journal.erased'>['data'];
  return new Map(writes.map((write) => [write.seq, write]));
}

/** Adds a write of an erased journal to the subject, by rebuilding its start and finish events. */
function restoreErasedWrite({ writes }: Subject, row: EventRow, erasedWrites: ErasedWrites): void {
  const write = erasedWrites.get(row.seq);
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

async function lastVersionOf(store: Store, id: string): Promise<number> {
  return (await store.journals.lastClaim(id))?.version ?? 0;
}

/**
 * Replays the events that claimed a subject. Returns undefined if one was removed or edited, other than by erasure or
 * retention. With `known`, which is the subject at an earlier version, only the later events are read.
 */
export async function loadSubject(
  store: Store,
  keyring: Keyring,
  id: string,
  known?: Subject,
): Promise<Subject | undefined> {
  const subject = known ?? new Subject(id);
  const rows = await store.journals.claimants(id, subject.version);
  // Removing a journal leaves gaps in the versions. After the last such gap, they must be consecutive.
  const gapsUpTo = await store.journals.lastGapMarker(id, subject.version);
  // Retention may have removed writes that `known` holds, and so may a failover to a standby that was behind.
  if (known && (gapsUpTo > 0 || (rows.length === 0 && (await lastVersionOf(store, id)) !== known.version)))
    return loadSubject(store, keyring, id);
  const erased = new Map<string, ErasedWrites | undefined>();
  for (const row of rows) {
    if (row.version > gapsUpTo && row.version !== Math.max(subject.version, gapsUpTo) + 1) return;
    if (isErasedRow(row) && !erased.has(row.journal_id))
      erased.set(row.journal_id, await erasedWritesOf(store, keyring, row.journal_id));
    const erasedWrites = erased.get(row.journal_id);
    if (payloadIsIntact(row)) subject.advance(unseal(row), row.payload?.length ?? 0);
    else if (erasedWrites && isErasedRow(row)) restoreErasedWrite(subject, row, erasedWrites);
    else return;
    subject.version = row.version;
  }
  subject.version = Math.max(subject.version, gapsUpTo);
  return subject;
}
