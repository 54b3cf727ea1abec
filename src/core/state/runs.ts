import type { Usage } from '../../lib/contracts/common.ts';
import type { EventData, EventOf, JournalEvent } from './events.ts';
import type { Interrupt, Lease, RunWait } from './run-events.ts';

export interface Run {
  id: string;
  queued: EventOf<'run.queued'>;
  /** Goes up when a runner takes the run, and again when it has stopped. */
  epoch: number;
  /** The process that holds the lease. */
  holder?: string;
  /** The `seq` of its first `run.started`. */
  startSeq?: number;
  wait?: RunWait;
  answers: (Interrupt & { answer: unknown })[];
  replies: EventOf<'model.replied'>[];
  usage: Usage;
  failures: EventOf<'node.failed'>[];
  retries: Map<string, number>;
  end?: EventOf<'run.ended'>;
}

export type Step = EventData['step.recorded'];

/** The fold of the events of a task's runs, which take their turns in the order that they were queued. */
export class RunsState {
  readonly all: Run[] = [];
  /** Those that have not ended. */
  readonly open = new Set<Run>();
  readonly steps = new Map<string, Step>();
  readonly #byId = new Map<string, Run>();
  readonly #redone = new Map<string, number>();
  readonly #failures = new Map<string, number>();

  get(id: string): Run | undefined {
    return this.#byId.get(id);
  }

  /** The run whose turn it is. */
  get current(): Run | undefined {
    return this.open.values().next().value;
  }

  holds({ runId, epoch, signal }: Lease): boolean {
    return !signal.aborted && this.get(runId)?.epoch === epoch;
  }

  /** Whether a run has put a question, and nothing has been answered since. */
  get interrupted(): boolean {
    const run = this.current;
    return !!run?.wait?.interrupts.length && unanswered(run).length === run.wait.interrupts.length;
  }

  /** How many times a step has been given up, to be taken afresh. */
  timesRedone(key: string): number {
    return this.#redone.get(key) ?? 0;
  }

  failuresOf(taskId: string): number {
    return this.#failures.get(taskId) ?? 0;
  }

  apply(event: JournalEvent): void {
    if (event.type === 'run.queued') return this.#add(event);
    const run = this.get(runIdOf(event) ?? '');
    if (!run) return;
    switch (event.type) {
      case 'run.started':
        run.startSeq ??= event.seq;
        return void Object.assign(run, { epoch: event.data.epoch, holder: event.data.process, wait: undefined });
      case 'run.waiting':
        return void Object.assign(run, { epoch: run.epoch + 1, holder: undefined, wait: event.data });
      case 'run.resumed': {
        const interrupt = run.wait?.interrupts.find(({ id }) => id === event.data.interrupt_id);
        return void (interrupt && run.answers.push({ ...interrupt, answer: event.data.value }));
      }
      case 'run.ended':
        this.open.delete(run);
        return void Object.assign(run, { epoch: run.epoch + 1, holder: undefined, wait: undefined, end: event });
      case 'model.replied':
        run.replies.push(event);
        for (const kind of Object.keys(run.usage) as (keyof Usage)[]) run.usage[kind] += event.data.usage[kind];
        return;
      case 'step.recorded':
        return void this.steps.set(event.data.key, event.data);
      case 'node.failed':
        run.failures.push(event);
        this.#failures.set(event.data.task_id, event.data.attempt);
        for (const key of event.data.redo) {
          this.steps.delete(key);
          this.#redone.set(key, this.timesRedone(key) + 1);
        }
        return;
      case 'node.retried':
        return void run.retries.set(event.data.node, (run.retries.get(event.data.node) ?? 0) + 1);
      default:
    }
  }

  #add(queued: EventOf<'run.queued'>): void {
    const usage = { input_tokens: 0, output_tokens: 0, cached_tokens: 0 };
    const id = queued.data.run_id;
    const run: Run = { id, queued, epoch: 0, answers: [], replies: [], usage, failures: [], retries: new Map() };
    this.all.push(run);
    this.open.add(run);
    this.#byId.set(id, run);
  }
}

export function runIdOf({ data }: JournalEvent): string | undefined {
  return 'run_id' in data && typeof data.run_id === 'string' ? data.run_id : undefined;
}

export function unanswered({ wait, answers }: Run): Interrupt[] {
  return wait?.interrupts.filter(({ id }) => !answers.some((answered) => answered.id === id)) ?? [];
}
