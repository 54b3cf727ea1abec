import type { Checkpoint } from '@langchain/langgraph-checkpoint';
import type { CheckpointRow } from '../../../infra/store/tables.ts';
import { getOrCreate } from '../../../lib/group-by.ts';
import { type Delta, textAfter } from './delta.ts';

/**
 * A stored checkpoint. In place of its values it has the channels that changed since its parent, with null for an
 * emptied one.
 */
export interface CheckpointBody extends Omit<Checkpoint, 'channel_values'> {
  changed: Record<string, Delta | null>;
}

/** The checkpoints of one thread in one namespace. */
export class CheckpointChain {
  readonly #rows: Map<string, CheckpointRow>;
  readonly #bodies = new Map<CheckpointRow, CheckpointBody>();

  constructor(rows: CheckpointRow[]) {
    this.#rows = new Map(rows.map((row) => [row.id, row]));
  }

  get(id: string): CheckpointRow | undefined {
    return this.#rows.get(id);
  }

  bodyOf(row: CheckpointRow): CheckpointBody {
    return getOrCreate(this.#bodies, row, () => JSON.parse(row.body) as CheckpointBody);
  }

  /** A checkpoint and its ancestors, newest first. */
  *ancestry(row: CheckpointRow | undefined): Generator<CheckpointRow> {
    for (; row; row = this.get(row.parent_id ?? '')) yield row;
  }

  /** The serialized value of each channel that has one. */
  textsAt(row: CheckpointRow): Map<string, string> {
    const { channel_versions, changed } = this.bodyOf(row);
    const channels = Object.keys({ ...channel_versions, ...changed });
    const texts = channels.map((channel) => [channel, textAfter(this.#deltas(row, channel))] as const);
    return new Map(texts.filter(([, text]) => text !== ''));
  }

  *#deltas(last: CheckpointRow, channel: string): Generator<Delta> {
    for (const row of this.ancestry(last)) {
      const { changed } = this.bodyOf(row);
      if (Object.hasOwn(changed, channel)) yield changed[channel] ?? [0, ''];
    }
  }
}

export function newestFirst(rows: CheckpointRow[]): CheckpointRow[] {
  return rows.toSorted((a, b) => Number(a.id < b.id) - Number(a.id > b.id));
}
