import type { CheckpointTuple } from '@langchain/langgraph-checkpoint';
import type { Store } from '../../../infra/store/store.ts';
import type { HistoryRequest, RunHistory, RunSnapshot } from '../../../lib/contracts/runs.ts';
import type { JsonObject } from '../../../lib/json.ts';
import { CheckpointChain, newestFirst } from './chain.ts';
import { isStateField, nodesDueAt, toPlainJson } from './channels.ts';
import { StoreSaver } from './saver.ts';

function snapshotOf({ checkpoint, metadata }: CheckpointTuple): RunSnapshot {
  const fields = Object.entries(checkpoint.channel_values).filter(([channel]) => isStateField(channel));
  const values = toPlainJson(Object.fromEntries(fields)) as JsonObject;
  return {
    checkpoint_id: checkpoint.id,
    at: checkpoint.ts,
    step: metadata?.step,
    values,
    next: nodesDueAt(checkpoint),
  };
}

export async function historyOf(
  store: Store,
  taskId: string,
  runId: string,
  { before, limit }: HistoryRequest,
): Promise<RunHistory> {
  const all = await store.checkpoints.all({ journal_id: taskId, ns: '' });
  const rows = newestFirst(all).filter(({ id, run_id }) => run_id === runId && (!before || id < before));
  const chain = new CheckpointChain(all);
  const saver = new StoreSaver(store, { write: (changes) => store.commit(changes) });
  const tuples = await Promise.all(rows.slice(0, limit).map((row) => saver.restore(chain, row)));
  return { states: tuples.map(snapshotOf), next: rows.length > limit ? rows[limit - 1]?.id : undefined };
}
