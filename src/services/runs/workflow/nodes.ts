import { BaseCallbackHandler } from '@langchain/core/callbacks/base';
import { GraphInterrupt, isGraphBubbleUp } from '@langchain/langgraph';
import { throwIf } from '../../../core/auth/conditions.ts';
import { messageOf } from '../../../lib/errors.ts';
import { Refusal } from '../../../lib/refusal.ts';
import type { Execution } from '../execution.ts';
import { Steps } from './steps.ts';

const MAX_MESSAGE_LENGTH = 2000;

/** A node's place is LangGraph's namespace for it: `node:task_id`, after those of the subgraphs that it is in. */
function taskIdOf(place: string): string {
  return place.slice(place.lastIndexOf(':') + 1);
}

/** As in `review/check`. */
export function pathOf(place: string): string[] {
  return place.split('|').flatMap((part) => (part.includes(':') ? part.slice(0, part.lastIndexOf(':')) : []));
}

/** Follows the attempts of a workflow's nodes, in its subgraphs too: their steps, their failures and their waits. */
export class NodeTracker extends BaseCallbackHandler {
  readonly name = 'taskward';
  override awaitHandlers = true;
  /** The approvals that the run is to wait for, and the places of the nodes that they stopped. */
  readonly approvals = new Set<string>();
  readonly held = new Set<string>();
  /** What fails the run, even if a node catches it. */
  fatal: Refusal | undefined;
  /** Called when a node is about to be tried again. */
  onRetry: ((place: string) => void) | undefined;
  readonly #execution: Execution;
  readonly #steps = new Map<string, Steps>();
  /** The place of each attempt under way, by LangChain's id for it. */
  readonly #attempts = new Map<string, string>();
  readonly #failed = new Set<string>();

  constructor(execution: Execution) {
    super();
    this.#execution = execution;
  }

  /** Counts from 1, across restarts. */
  attemptAt(place: string): number {
    return this.#execution.state.runs.failuresOf(taskIdOf(place)) + 1;
  }

  stepsAt(place: string): Steps {
    const steps =
      this.#steps.get(place) ??
      new Steps(this.#execution, taskIdOf(place), {
        hold: (approvalId) => {
          if (approvalId) this.approvals.add(approvalId);
          this.held.add(place);
          // Not by `interrupt`, which would take a turn among the node's own.
          return new GraphInterrupt([{ value: null }]);
        },
        fail: (refusal) => (this.fatal ??= refusal),
        check: () => throwIf(this.fatal),
      });
    this.#steps.set(place, steps);
    return steps;
  }

  override async handleChainStart(
    ...[, , id, , tags, metadata]: Parameters<NonNullable<BaseCallbackHandler['handleChainStart']>>
  ): Promise<void> {
    const place = metadata?.langgraph_checkpoint_ns;
    if (typeof place !== 'string' || !tags?.some((tag) => tag.startsWith('graph:step:'))) return;
    this.#attempts.set(id, place);
    if (!this.#failed.delete(place)) return;
    this.onRetry?.(place);
    await this.#execution.record('node.retried', this.#factsOf(place)).catch(() => {});
  }

  override handleChainEnd(_outputs: unknown, id: string): void {
    this.#steps.delete(this.#attempts.get(id) ?? '');
    this.#attempts.delete(id);
  }

  override async handleChainError(error: unknown, id: string): Promise<void> {
    const place = this.#attempts.get(id);
    if (place === undefined) return;
    const steps = this.#steps.get(place);
    await steps?.close();
    this.handleChainEnd(undefined, id);
    const waits = isGraphBubbleUp(error) || [...this.held].some((held) => held.startsWith(place));
    if (waits || this.#execution.signal.aborted) return;
    this.#failed.add(place);
    const message = (error instanceof Refusal ? error.toText() : messageOf(error)).slice(0, MAX_MESSAGE_LENGTH);
    const failure = { ...this.#factsOf(place), message, redo: this.fatal ? [] : (steps?.toRedo(error) ?? []) };
    // A failure to record it has halted the execution.
    await this.#execution.record('node.failed', failure).catch(() => {});
  }

  #factsOf(place: string): { node: string; task_id: string; attempt: number } {
    return { node: pathOf(place).join('/'), task_id: taskIdOf(place), attempt: this.attemptAt(place) };
  }
}
