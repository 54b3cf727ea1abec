import { randomUUID } from 'node:crypto';
import { type Keyring, sha256 } from '../access/keyring.ts';
import { parseJson, stringifyJson } from '../json.ts';
import type { EventRow, HeadRow } from '../store/tables.ts';
import type { JournalEvent } from './events.ts';

/** The end of a chain. An empty one has `seq` 0 and an empty `mac`. */
export interface Tip {
  seq: number;
  mac: string;
}

export const EMPTY: Tip = { seq: 0, mac: '' };

/** The chain covers a salted digest of the payload rather than the payload, which can therefore be erased. */
function linkText(row: Omit<EventRow, 'mac'>, previous: string): string {
  return JSON.stringify([
    row.journal_id,
    row.seq,
    row.at,
    row.type,
    row.actor,
    row.trace_id,
    row.digest,
    row.key_id,
    previous,
  ]);
}

function headText(journalId: string, { seq, mac }: Tip): string {
  return `${journalId} ${seq} ${mac}`;
}

export function seal(keyring: Keyring, event: JournalEvent, previous: Tip): EventRow {
  const payload = stringifyJson(event.data);
  const salt = randomUUID();
  const row: EventRow = {
    journal_id: event.journalId,
    seq: event.seq,
    at: event.at,
    type: event.type,
    actor: event.actor,
    trace_id: event.traceId,
    payload,
    salt,
    digest: sha256(salt + payload),
    key_id: keyring.id,
    mac: '',
  };
  row.mac = keyring.sign('event', linkText(row, previous.mac));
  return row;
}

export function unseal(row: EventRow): JournalEvent {
  const { journal_id: journalId, seq, at, type, actor, trace_id: traceId } = row;
  return { journalId, seq, at, type, actor, traceId, data: parseJson(row.payload ?? 'null') } as JournalEvent;
}

export function signHead(keyring: Keyring, journalId: string, tip: Tip): HeadRow {
  return {
    journal_id: journalId,
    seq: tip.seq,
    key_id: keyring.id,
    signature: keyring.sign('head', headText(journalId, tip)),
  };
}

export function payloadIsIntact(row: EventRow): boolean {
  return row.payload !== null && row.salt?.length === 36 && sha256(row.salt + row.payload) === row.digest;
}

/** What is wrong with `row` as the event after `previous`, if anything. */
export function linkProblem(keyring: Keyring, row: EventRow, previous: Tip): string | undefined {
  if (row.seq !== previous.seq + 1) return `event ${previous.seq + 1} is missing`;
  if (!keyring.verifies('event', linkText(row, previous.mac), row.key_id, row.mac))
    return `event ${row.seq} was edited or moved`;
  if (!payloadIsIntact(row)) return `the data of event ${row.seq} was edited`;
}

/** What is wrong with `head` as the end of a chain that reaches `tip`, if anything. */
export function headProblem(keyring: Keyring, head: HeadRow, tip: Tip): string | undefined {
  if (tip.seq < head.seq) return `event ${tip.seq + 1} is missing from the end`;
  if (keyring.verifies('head', headText(head.journal_id, tip), head.key_id, head.signature)) return;
  return `the head does not match event ${tip.seq}: later events were removed, or the head was edited`;
}
