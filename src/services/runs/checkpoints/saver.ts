import { setImmediate as nextTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { RunnableConfig } from '@langchain/core/runnables';
import {
  BaseCheckpointSaver,
  type ChannelVersions,
  type Checkpoint,
  type CheckpointListOptions,
  type CheckpointMetadata,
  type CheckpointPendingWrite,
  type CheckpointTuple,
  compareWritesSortKeys,
  maxChannelVersion,
  type PendingWrite,
  TASKS,
  WRITES_IDX_MAP,
} from '@langchain/langgraph-checkpoint';
import type { Change } from '../../../infra/store/changes.ts';
import type { Store } from '../../../infra/store/store.ts';
import type { CheckpointRow } from '../../../infra/store/tables.ts';
import { type CheckpointBody, CheckpointChain, newestFirst } from './chain.ts';
import { type Delta, deltaOf, textAfter } from './delta.ts';
import { deserialize, serialize } from './values.ts';

export interface CheckpointAddress {
  thread_id?: string;
  checkpoint_ns?: string;
  checkpoint_id?: string;
}

export interface SaverOptions {
  /** Stores rows, all or none. */
  write(changes: Change[]): Promise<unknown>;
  /** The run that new checkpoints belong to. */
  runId?: string;
}

export function addressOf({ configurable }: RunnableConfig): CheckpointAddress {
  return configurable ?? {};
}

function configOf({ journal_id, ns }: CheckpointRow, checkpoint_id: string): RunnableConfig {
  return { configurable: { thread_id: journal_id, checkpoint_ns: ns, checkpoint_id } };
}

/**
 * A LangGraph checkpointer on the store. A checkpoint holds only what changed since its parent, and of a changed value
 * only what follows the part that stayed the same, so a list that grows is stored once and not once for every step.
 */
export class StoreSaver extends BaseCheckpointSaver {
  readonly #store: Store;
  readonly #options: SaverOptions;
  /** For each namespace, the checkpoint that was last read or written, which the next one is most likely to follow. */
  readonly #latest = new Map<string, { row: CheckpointRow; texts: Map<string, string> }>();

  constructor(store: Store, options: SaverOptions) {
    super();
    this.#store = store;
    this.#options = options;
  }

  async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    return (await this.#readerOf(config))(config);
  }

  /** LangGraph rebuilds a `DeltaChannel` by asking for each ancestor in turn, so their rows are read once for all. */
  override async getDeltaChannelHistory(
    options: Parameters<BaseCheckpointSaver['getDeltaChannelHistory']>[0],
  ): ReturnType<BaseCheckpointSaver['getDeltaChannelHistory']> {
    const getTuple = await this.#readerOf(options.config);
    return super.getDeltaChannelHistory.call({ getTuple }, options);
  }

  async *list(config: RunnableConfig, options: CheckpointListOptions = {}): AsyncGenerator<CheckpointTuple> {
    const { thread_id, checkpoint_ns, checkpoint_id } = addressOf(config);
    const before = options.before && addressOf(options.before).checkpoint_id;
    const rows = await this.#store.checkpoints.all({ journal_id: thread_id, ns: checkpoint_ns });
    const chains = new Map<string, CheckpointChain>();
    let { limit = Infinity } = options;
    for (const row of newestFirst(rows)) {
      if ((checkpoint_id && row.id !== checkpoint_id) || (before && row.id >= before)) continue;
      const metadata = (await deserialize(this.serde, row.metadata)) as Record<string, unknown>;
      const wanted = Object.entries(options.filter ?? {});
      if (!wanted.every(([key, value]) => isDeepStrictEqual(metadata[key], value))) continue;
      if (limit-- <= 0) return;
      const key = `${row.journal_id} ${row.ns}`;
      const chain =
        chains.get(key) ?? new CheckpointChain(rows.filter(({ journal_id, ns }) => `${journal_id} ${ns}` === key));
      chains.set(key, chain);
      yield this.restore(chain, row);
    }
  }

  async put(
    config: RunnableConfig,
    { channel_values: values, ...rest }: Checkpoint,
    metadata: CheckpointMetadata,
    newVersions: ChannelVersions,
  ): Promise<RunnableConfig> {
    const { thread_id, checkpoint_ns: ns = '', checkpoint_id: parent } = addressOf(config);
    if (thread_id === undefined) throw new Error('A checkpoint needs a thread_id.');
    const texts = new Map(await this.#textsAt(thread_id, ns, parent));
    const changed: CheckpointBody['changed'] = {};
    for (const channel of Object.keys(newVersions)) {
      const text = Object.hasOwn(values, channel) ? await serialize(this.serde, values[channel]) : '';
      changed[channel] = text ? deltaOf(text, texts.get(channel)) : null;
      texts.set(channel, text);
    }
    const row: CheckpointRow = {
      journal_id: thread_id,
      ns,
      id: rest.id,
      parent_id: parent && parent !== rest.id ? parent : null,
      run_id: this.#options.runId ?? null,
      body: JSON.stringify({ ...rest, changed } satisfies CheckpointBody),
      metadata: await serialize(this.serde, metadata),
    };
    this.#latest.set(`${thread_id} ${ns}`, { row, texts });
    await this.#options.write([{ table: 'checkpoints', put: row }]);
    return configOf(row, row.id);
  }

  /**
   * A task's writes only serve to resume a step that is unfinished. The last task of a step is followed at once by the
   * next checkpoint, which holds them, so they are then not stored. LangGraph itself waits for the writes that it needs
   * afterwards, those to a `DeltaChannel`, before it makes that checkpoint.
   */
  async putWrites(config: RunnableConfig, writes: PendingWrite[], task_id: string, task_path = ''): Promise<void> {
    const { thread_id: journal_id, checkpoint_ns: ns = '', checkpoint_id } = addressOf(config);
    if (journal_id === undefined || checkpoint_id === undefined)
      throw new Error("A task's writes need a thread_id and a checkpoint_id.");
    const latest = this.#latest.get(`${journal_id} ${ns}`);
    const texts = latest?.row.id === checkpoint_id ? latest.texts : undefined;
    const changes = writes.map(async ([channel, written], index): Promise<Change> => {
      const value = JSON.stringify(deltaOf(await serialize(this.serde, written), texts?.get(channel)));
      const idx = WRITES_IDX_MAP[channel] ?? index;
      return {
        table: 'checkpoint_writes',
        put: { journal_id, ns, checkpoint_id, task_id, idx, task_path, channel, value },
      };
    });
    const [rows] = await Promise.all([Promise.all(changes), nextTurn()]);
    const next = this.#latest.get(`${journal_id} ${ns}`);
    if (next === latest || next?.row.parent_id !== checkpoint_id) await this.#options.write(rows);
  }

  deleteThread(threadId: string): Promise<void> {
    return this.#store.checkpoints.remove(threadId);
  }

  async restore(chain: CheckpointChain, row: CheckpointRow): Promise<CheckpointTuple> {
    const texts = chain.textsAt(row);
    this.#latest.set(`${row.journal_id} ${row.ns}`, { row, texts });
    const { changed, ...rest } = structuredClone(chain.bodyOf(row));
    const checkpoint: Checkpoint = { ...rest, channel_values: {} };
    for (const [channel, text] of texts) checkpoint.channel_values[channel] = await deserialize(this.serde, text);
    if (checkpoint.v < 4 && row.parent_id) await this.#addSends(checkpoint, { ...row, id: row.parent_id });
    return {
      config: configOf(row, row.id),
      checkpoint,
      metadata: (await deserialize(this.serde, row.metadata)) as CheckpointMetadata,
      parentConfig: row.parent_id ? configOf(row, row.parent_id) : undefined,
      pendingWrites: await this.#writesAt(row, texts),
    };
  }

  /** Reads a thread's checkpoints in one namespace, and returns a `getTuple` for them. */
  async #readerOf(thread: RunnableConfig): Promise<StoreSaver['getTuple']> {
    const { thread_id: journal_id, checkpoint_ns: ns = '' } = addressOf(thread);
    const rows = journal_id === undefined ? [] : await this.#store.checkpoints.all({ journal_id, ns });
    const chain = new CheckpointChain(rows);
    return async (config) => {
      const { checkpoint_id: id } = addressOf(config);
      const row = id ? chain.get(id) : newestFirst(rows)[0];
      return row && this.restore(chain, row);
    };
  }

  async #textsAt(journal_id: string, ns: string, id: string | undefined): Promise<Map<string, string> | undefined> {
    const latest = this.#latest.get(`${journal_id} ${ns}`);
    if (!id) return;
    if (latest?.row.id === id) return latest.texts;
    const chain = new CheckpointChain(await this.#store.checkpoints.all({ journal_id, ns }));
    const row = chain.get(id);
    return row && chain.textsAt(row);
  }

  async #writesAt(row: CheckpointRow, texts?: Map<string, string>): Promise<CheckpointPendingWrite[]> {
    const rows = await this.#store.checkpoints.writes(row);
    rows.sort((a, b) => compareWritesSortKeys([a.task_path, a.task_id, a.idx], [b.task_path, b.task_id, b.idx]));
    return Promise.all(
      rows.map(async ({ task_id, channel, value }): Promise<CheckpointPendingWrite> => {
        const text = textAfter([JSON.parse(value) as Delta, [0, texts?.get(channel) ?? '']]);
        return [task_id, channel, await deserialize(this.serde, text)];
      }),
    );
  }

  /** Before version 4 of the format, a checkpoint's `Send`s were among its parent's writes. */
  async #addSends({ channel_values, channel_versions }: Checkpoint, parent: CheckpointRow): Promise<void> {
    const writes = await this.#writesAt(parent);
    channel_values[TASKS] = writes.filter(([, channel]) => channel === TASKS).map(([, , value]) => value);
    const versions = Object.values(channel_versions);
    channel_versions[TASKS] = versions.length > 0 ? maxChannelVersion(...versions) : this.getNextVersion(undefined);
  }
}
