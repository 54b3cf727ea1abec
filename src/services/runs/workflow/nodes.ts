import { BaseCallbackHandler } from '@langchain/core/callbacks/base';
import { GraphInterrupt, isGraphBubbleUp, START } from '@langchain/langgraph';
import { throwIf } from '../../../core/auth/conditions.ts';
import { messageOf } from '../../../lib/errors.ts';
import { Refusal } from '../../../lib/refusal.ts';
import type { Execution } from '../execution.ts';
import { Steps } from './steps.ts';

const MAX_MESSAGE_LENGTH = 2000;

/** A node is identified by its LangGraph namespace: `node:task_id`, after those of the subgraphs that it is in. */
function taskIdOf(namespace: string): string {
  return namespace.slice(namespace.lastIndexOf(':') + 1);
}

/** The names of the nodes in a namespace, outermost first, such as `review` and `check`. */
export function pathOf(namespace: string): string[] {
  const names = namespace.split('|').filter((part) => !/^\d*$/.test(part));
  return names.map((part) => part.split(':')[0] as string);
}

/**
 * The namespace of the subgraph of the node in `namespace`, if that is compiled with `checkpointer: true`. It has no
 * task ids, so that the subgraph's state lasts from one call to the next.
 */
export function lastingNamespace(namespace: string): string {
  return namespace.replace(/:[^|]*/g, '');
}

/** Follows the attempts of a workflow's nodes, in its subgraphs too: their steps, their failures and their waits. */
export class NodeTracker extends BaseCallbackHandler {
  readonly name = 'taskward';
  override awaitHandlers = true;
  /** The approvals that the run must wait for. */
  readonly approvals = new Set<string>();
  /** The namespaces of the nodes that wait for them. */
  readonly held = new Set<string>();
  /** An error that fails the run, even if a node catches it. */
  fatal: Refusal | undefined;
  /** Called when a node is about to be tried again. */
  onRetry: ((namespace: string) => void) | undefined;
  /** Settles once the inputs so far, of the graph and its subgraphs, have been checkpointed. */
  inputsStored: Promise<unknown> | undefined;
  readonly #execution: Execution;
  readonly #steps = new Map<string, Steps>();
  /** The namespace of each attempt under way, by LangChain's id for it. */
  readonly #attempts = new Map<string, string>();
  readonly #failed = new Set<string>();

  constructor(execution: Execution) {
    super();
    this.#execution = execution;
  }

  /** Counts from 1, across restarts. */
  attemptAt(namespace: string): number {
    return this.#execution.state.runs.failuresOf(taskIdOf(namespace)) + 1;
  }

  stepsAt(namespace: string): Steps {
    const steps =
      this.#steps.get(namespace) ??
      new Steps(this.#execution, taskIdOf(namespace), {
        hold: (approvalId) => {
          if (approvalId) this.approvals.add(approvalId);
          this.held.add(namespace);
          // Calling `interrupt` here would shift the numbering of the node's own interrupts.
          return new GraphInterrupt([{ value: null }]);
        },
        fail: (refusal) => (this.fatal ??= refusal),
        check: () => throwIf(this.fatal),
      });
    this.#steps.set(namespace, steps);
    return steps;
  }

  override async handleChainStart(
    ...[, , id, , tags, metadata]: Parameters<NonNullable<BaseCallbackHandler['handleChainStart']>>
  ): Promise<void> {
    const namespace = metadata?.langgraph_checkpoint_ns;
    if (typeof namespace !== 'string' || !tags?.some((tag) => tag.startsWith('graph:step:'))) return;
    this.#attempts.set(id, namespace);
    // LangGraph does not wait for this one checkpoint, but the steps of an edge from the start are keyed by its id.
    if (metadata?.langgraph_node === START) await this.inputsStored;
    if (!this.#failed.delete(namespace)) return;
    this.onRetry?.(namespace);
    await this.#execution.record('node.retried', this.#eventFieldsOf(namespace)).catch(() => {});
  }

  override handleChainEnd(_outputs: unknown, id: string): void {
    this.#steps.delete(this.#attempts.get(id) ?? '');
    this.#attempts.delete(id);
  }

  override async handleChainError(error: unknown, id: string): Promise<void> {
    const namespace = this.#attempts.get(id);
    if (namespace === undefined) return;
    const steps = this.#steps.get(namespace);
    await steps?.close();
    this.handleChainEnd(undefined, id);
    const isInside = (held: string): boolean =>
      held.startsWith(namespace) || held.startsWith(`${lastingNamespace(namespace)}|`);
    const waits = isGraphBubbleUp(error) || [...this.held].some(isInside);
    if (waits || this.#execution.signal.aborted) return;
    this.#failed.add(namespace);
    const message = (error instanceof Refusal ? error.toText() : messageOf(error)).slice(0, MAX_MESSAGE_LENGTH);
    const failure = {
      ...this.#eventFieldsOf(namespace),
      message,
      redo: this.fatal ? [] : (steps?.toRedo(error) ?? []),
    };
    // If this cannot be recorded, the execution has already been halted.
    await this.#execution.record('node.failed', failure).catch(() => {});
  }

  #eventFieldsOf(namespace: string): { node: string; task_id: string; attempt: number } {
    return { node: pathOf(namespace).join('/'), task_id: taskIdOf(namespace), attempt: this.attemptAt(namespace) };
  }
}
