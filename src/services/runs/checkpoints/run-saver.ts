import type { RunnableConfig } from '@langchain/core/runnables';
import type { CheckpointTuple } from '@langchain/langgraph-checkpoint';
import type { Store } from '../../../infra/store/store.ts';
import type { CheckpointRow } from '../../../infra/store/tables.ts';
import type { Execution } from '../execution.ts';
import type { CheckpointChain } from './chain.ts';
import { addressOf, StoreSaver } from './saver.ts';

/** The checkpointer of one execution. A task is one thread, and every write carries the run's lease. */
export class RunSaver extends StoreSaver {
  /** The channels of the outermost graph that this run has written. */
  readonly writtenChannels = new Set<string>();
  readonly thread: RunnableConfig;
  protected readonly execution: Execution;
  /** What `begin` read, which the graph asks for next. */
  #prefetched: { tuple?: CheckpointTuple } | undefined;

  constructor(store: Store, execution: Execution) {
    super(store, { runId: execution.runId, write: (changes) => execution.store(changes) });
    this.execution = execution;
    this.thread = { configurable: { thread_id: execution.taskId } };
  }

  /** Whether a new run starts from the state that the task's earlier runs left. */
  protected get inheritsState(): boolean {
    const { run, state } = this.execution;
    return state.runs.all[0] !== run;
  }

  /** Returns whether the run has checkpoints to resume from. If not, the graph must be given its input. */
  async begin(): Promise<boolean> {
    const isFirst = this.execution.run.epoch === 1 && !this.inheritsState;
    this.#prefetched = { tuple: isFirst ? undefined : await this.execution.track(super.getTuple(this.thread)) };
    return this.writtenChannels.size > 0;
  }

  override async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    const prefetched = addressOf(config).checkpoint_ns ? undefined : this.#prefetched;
    if (!prefetched) return this.execution.track(super.getTuple(config));
    this.#prefetched = undefined;
    return prefetched.tuple;
  }

  override put(...[config, checkpoint, metadata, versions]: Parameters<StoreSaver['put']>): Promise<RunnableConfig> {
    if (!addressOf(config).checkpoint_ns)
      for (const channel of Object.keys(versions)) this.writtenChannels.add(channel);
    return super.put(config, checkpoint, metadata, versions);
  }

  override restore(chain: CheckpointChain, last: CheckpointRow): Promise<CheckpointTuple> {
    for (const row of chain.ancestry(last)) {
      if (row.ns || row.run_id !== this.execution.runId) break;
      for (const channel of Object.keys(chain.bodyOf(row).changed)) this.writtenChannels.add(channel);
    }
    return super.restore(chain, last);
  }
}
