import { addTo } from '../../lib/group-by.ts';
import type { Tables } from './tables.ts';

/** The tables that an append writes, with their primary keys. In a `decides` table a taken key is a conflict. */
const APPENDED = {
  events: { key: ['journal_id', 'seq'], decides: true },
  claims: { key: ['name', 'version'], decides: true },
  heads: { key: ['journal_id'], decides: false },
  journals: { key: ['id'], decides: false },
  unsettled: { key: ['journal_id', 'seq'], decides: false },
  approvals: { key: ['id'], decides: false },
  deliveries: { key: ['id'], decides: false },
  memories: { key: ['user_id', 'name'], decides: false },
  summaries: { key: ['journal_id'], decides: false },
  runs: { key: ['id'], decides: false },
  checkpoints: { key: ['journal_id', 'ns', 'id'], decides: false },
  checkpoint_writes: { key: ['journal_id', 'ns', 'checkpoint_id', 'task_id', 'idx'], decides: false },
} as const;

const IN_ORDER = Object.entries(APPENDED);

type Appended = keyof typeof APPENDED;

/** One row to write, with all its columns, or to remove, by its key. */
export type Change = {
  [T in Appended]: { table: T; put: Tables[T] } | { table: T; remove: Partial<Tables[T]> };
}[Appended];

export type Row = Record<string, string | number | null>;

/** One statement's worth of rows. */
export interface BulkWrite {
  table: string;
  action: 'insert' | 'upsert' | 'delete';
  key: readonly string[];
  columns: string[];
  rows: Row[];
}

/** Groups changes by table and action. Of several changes to one derived row, only the last is kept. */
export function toBulkWrites(lists: Change[][]): BulkWrite[] {
  const byTable = new Map<string, Change[]>();
  for (const list of lists) for (const change of list) addTo(byTable, change.table, change);
  const writes: BulkWrite[] = [];
  for (const [table, { key, decides }] of IN_ORDER) {
    const all = byTable.get(table);
    if (!all) continue;
    const kept = decides ? all : new Map(all.map((change) => [keyOf(change, key), change])).values();
    const [puts, removals]: [Row[], Row[]] = [[], []];
    for (const change of kept) ('put' in change ? puts : removals).push(rowOf(change));
    if (puts[0])
      writes.push({ table, action: decides ? 'insert' : 'upsert', key, columns: Object.keys(puts[0]), rows: puts });
    if (removals[0]) writes.push({ table, action: 'delete', key, columns: [...key], rows: removals });
  }
  return writes;
}

function rowOf(change: Change): Row {
  const row: object = 'put' in change ? change.put : change.remove;
  return row as Row;
}

function keyOf(change: Change, key: readonly string[]): string {
  const row = rowOf(change);
  return key.reduce((text, column) => `${text} ${row[column]}`, '');
}

/** An epoch that would go back breaks its table's check instead, which fails the whole write as a conflict. */
function newValue(table: string, column: string): string {
  if (column !== 'epoch') return `excluded.${column}`;
  return `case when excluded.epoch < ${table}.epoch then -1 else excluded.epoch end`;
}

/** The end of an insert statement, which both dialects spell alike. */
export function onConflict({ table, action, key, columns }: BulkWrite): string {
  if (action !== 'upsert') return '';
  const updates = columns
    .filter((column) => !key.includes(column))
    .map((column) => `${column} = ${newValue(table, column)}`);
  return `on conflict (${key.join()}) do update set ${updates.join()}`;
}
