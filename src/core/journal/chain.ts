import { type Keyring, sha256 } from '../../infra/store/signing/keyring.ts';
import type { EventRow, HeadRow } from '../../infra/store/tables.ts';
import { randomHex } from '../../lib/ids.ts';
import { stringifyMemoized } from '../../lib/json-memo.ts';
import { parseJson } from '../../lib/json.ts';
import type { JournalEvent } from '../state/events.ts';

/** The end of an HMAC chain. An empty one has `seq` 0 and an empty `mac`. */
export interface ChainTip {
  seq: number;
  mac: string;
  /**
   * The other half of the HMAC that gave `mac`. It is stored as the journal's head only while this event is the last,
   * so that no earlier event can be passed off as the last.
   */
  signature: string;
}

export const EMPTY_TIP: ChainTip = { seq: 0, mac: '', signature: '' };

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

/** Makes the signed row of an event that follows `previous`. */
export function seal(keyring: Keyring, event: JournalEvent, previous: ChainTip): { row: EventRow; tip: ChainTip } {
  const salt = randomHex();
  const salted = salt + stringifyMemoized(event.data, 2);
  const row: EventRow = {
    journal_id: event.journalId,
    seq: event.seq,
    at: event.at,
    type: event.type,
    actor: event.actor,
    trace_id: event.traceId,
    // A slice shares the memory of the text that is hashed, which saves a copy of a large result.
    payload: salted.slice(salt.length),
    salt,
    digest: sha256(salted),
    key_id: keyring.id,
    mac: '',
  };
  const [mac, signature] = keyring.signTwice('event', linkText(row, previous.mac));
  row.mac = mac;
  return { row, tip: { seq: row.seq, mac, signature } };
}

/** The event in a row. It verifies nothing. */
export function unseal(row: EventRow): JournalEvent {
  const { journal_id: journalId, seq, at, type, actor, trace_id: traceId } = row;
  return { journalId, seq, at, type, actor, traceId, data: parseJson(row.payload ?? 'null') } as JournalEvent;
}

export function payloadIsIntact(row: EventRow): boolean {
  return row.payload !== null && row.salt?.length === 32 && sha256(row.salt + row.payload) === row.digest;
}

/** Whether a row looks erased. That is legitimate only if its journal ends in a `journal.erased` event. */
export function isErasedRow(row: EventRow): boolean {
  return row.payload === null && row.salt === null && row.type !== 'journal.erased';
}

/** Verifies that `row` follows `previous`. Returns the new tip, or a text that says what is wrong. */
export function verifyLink(keyring: Keyring, row: EventRow, previous: ChainTip, erased = false): ChainTip | string {
  if (row.seq !== previous.seq + 1) return `event ${previous.seq + 1} is missing`;
  const signature = keyring.secondSignatureOf('event', linkText(row, previous.mac), row.key_id, row.mac);
  if (!signature) return `event ${row.seq} was edited or moved`;
  const isValid = payloadIsIntact(row) || (erased && isErasedRow(row));
  return isValid ? { seq: row.seq, mac: row.mac, signature } : `the data of event ${row.seq} was edited`;
}

/** What is wrong with `head` as the end of a chain that reaches `tip`, if anything. */
export function headProblem(head: HeadRow, tip: ChainTip): string | undefined {
  if (tip.seq < head.seq) return `event ${tip.seq + 1} is missing from the end`;
  if (tip.seq > 0 && head.signature === tip.signature) return;
  return `the head does not match event ${tip.seq}: later events were removed, or the head was edited`;
}
