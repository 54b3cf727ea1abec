import type { RunnableConfig } from '@langchain/core/runnables';
import { type CheckpointTuple, INTERRUPT, type PendingWrite, RESUME } from '@langchain/langgraph-checkpoint';
import { throwIf } from '../../../core/auth/conditions.ts';
import type { Interrupt } from '../../../core/state/run-events.ts';
import type { Store } from '../../../infra/store/store.ts';
import type { CheckpointRow } from '../../../infra/store/tables.ts';
import type { CheckpointChain } from '../checkpoints/chain.ts';
import { toPlainJson } from '../checkpoints/channels.ts';
import { addressOf, StoreSaver } from '../checkpoints/saver.ts';
import type { Execution } from '../execution.ts';
import { lastingNamespace, type NodeTracker } from './nodes.ts';

/** LangGraph's counters for one of its tasks, which it does not reset when it retries the task. */
interface Scratchpad {
  subgraphCounter: number;
}

/**
 * The checkpointer of one execution. A task is one thread, and every write carries the run's lease. It also hands
 * answers to `interrupt`, and keeps a held node from being taken for done.
 */
export class WorkflowSaver extends StoreSaver {
  /** The channels of the outermost graph that this run has written. */
  readonly writtenChannels = new Set<string>();
  /** The interrupts that were raised in this execution. */
  readonly interrupts = new Map<string, Interrupt>();
  readonly #execution: Execution;
  readonly #nodes: NodeTracker;
  readonly #verify: (tuple: CheckpointTuple) => void;
  readonly #scratchpads = new Map<string, Scratchpad>();
  /** What `begin` read, which the graph asks for next. */
  #prefetched: { tuple?: CheckpointTuple } | undefined;

  /** `verify` throws if the graph cannot go on from a checkpoint. */
  constructor(store: Store, execution: Execution, nodes: NodeTracker, verify: (tuple: CheckpointTuple) => void) {
    super(store, { runId: execution.runId, write: (changes) => execution.store(changes) });
    this.#execution = execution;
    this.#nodes = nodes;
    this.#verify = verify;
    // A retried node would otherwise start its subgraph anew, under other ids, and so repeat that subgraph's writes.
    nodes.onRetry = (namespace) => {
      const scratchpad = this.#scratchpads.get(namespace) ?? this.#scratchpads.get(lastingNamespace(namespace));
      if (scratchpad) scratchpad.subgraphCounter = 0;
    };
  }

  /** Returns whether the run has checkpoints to resume from. If not, the graph must be given its input. */
  async begin(): Promise<boolean> {
    const { run, state, taskId } = this.#execution;
    const isFirst = run.epoch === 1 && state.runs.all[0] === run;
    const thread = { configurable: { thread_id: taskId } };
    this.#prefetched = { tuple: isFirst ? undefined : await this.#execution.track(super.getTuple(thread)) };
    return this.writtenChannels.size > 0;
  }

  override async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    const { checkpoint_ns: ns = '' } = addressOf(config);
    const scratchpad = config.configurable?.__pregel_scratchpad as Scratchpad | undefined;
    if (scratchpad) this.#scratchpads.set(ns, scratchpad);
    const prefetched = ns ? undefined : this.#prefetched;
    if (prefetched) this.#prefetched = undefined;
    const tuple = prefetched ? prefetched.tuple : await this.#execution.track(super.getTuple(config));
    if (!tuple || this.writtenChannels.size === 0) return tuple;
    this.#verify(tuple);
    const answers = this.#execution.run.answers
      .filter(({ place }) => place.checkpoint_ns === ns && place.checkpoint_id === tuple.checkpoint.id)
      .map(({ place, answer }): [string, string, unknown] => [place.task_id, RESUME, [structuredClone(answer)]]);
    return { ...tuple, pendingWrites: [...(tuple.pendingWrites ?? []), ...answers] };
  }

  override restore(chain: CheckpointChain, last: CheckpointRow): Promise<CheckpointTuple> {
    for (const row of chain.ancestry(last)) {
      if (row.ns || row.run_id !== this.#execution.runId) break;
      for (const channel of Object.keys(chain.bodyOf(row).changed)) this.writtenChannels.add(channel);
    }
    return super.restore(chain, last);
  }

  override async put(
    ...[config, checkpoint, metadata, versions]: Parameters<StoreSaver['put']>
  ): Promise<RunnableConfig> {
    const { checkpoint_ns: ns = '' } = addressOf(config);
    throwIf(this.#nodes.fatal);
    // A held node caught the error that was meant to stop it. The graph stops here, and the node runs again after the
    // wait.
    if ([...this.#nodes.held].some((namespace) => namespace.startsWith(ns)))
      throw new Error('A node waits for a person.');
    if (!ns) for (const channel of Object.keys(versions)) this.writtenChannels.add(channel);
    const stored = super.put(config, checkpoint, metadata, versions);
    if (metadata.source === 'input') this.#nodes.inputsStored = Promise.allSettled([this.#nodes.inputsStored, stored]);
    return stored;
  }

  /** Answers are not stored here: the journal has them. */
  override async putWrites(
    config: RunnableConfig,
    writes: PendingWrite[],
    task_id: string,
    path?: string,
  ): Promise<void> {
    const { checkpoint_ns = '', checkpoint_id = '' } = addressOf(config);
    const raised = writes.flatMap(([channel, value]) => (channel === INTERRUPT ? (value as Partial<Interrupt>[]) : []));
    // An interrupt in a subgraph is reported first by its own node, and then by each enclosing node.
    for (const { id, value, response_schema } of raised) {
      const place = { checkpoint_ns, checkpoint_id, task_id };
      if (id && !this.interrupts.has(id))
        this.interrupts.set(id, { id, value: toPlainJson(value), response_schema, place });
    }
    const kept = writes.filter(([channel]) => channel !== INTERRUPT && channel !== RESUME);
    const isHeld = [...this.#nodes.held].some((namespace) => namespace.includes(task_id));
    if (kept.length > 0 && !isHeld && !this.#nodes.fatal) await super.putWrites(config, kept, task_id, path);
  }
}
