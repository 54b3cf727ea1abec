import { addUsage } from '../../infra/models/types.ts';
import type { Usage } from '../../lib/contracts/common.ts';
import type { EventData, EventOf } from './events.ts';
import type { Interrupt, Lease, RunWait } from './run-events.ts';

export interface Run {
  id: string;
  queued: EventOf<'run.queued'>;
  /** The lease's fencing token. It goes up when a runner takes the run, and again when the run waits or ends. */
  epoch: number;
  /** The process that holds the lease. */
  holder?: string;
  /** The `seq` of its first `run.started`. */
  startSeq?: number;
  wait?: RunWait;
  answers: (Interrupt & { answer: unknown })[];
  replies: EventOf<'model.replied'>[];
  /** When the agent first asked for each of its replies. It stays empty in a workflow's run. */
  askedAt: number[];
  /** How many replies a workflow's `extract` has had, which are not among `replies`. */
  extractions: number;
  usage: Usage;
  failures: EventOf<'node.failed'>[];
  retries: Map<string, number>;
  end?: EventOf<'run.ended'>;
}

export type RecordedStep = EventData['step.recorded'];

/** The runs of one task. They execute one at a time, in the order in which they were queued. */
export class RunsState {
  readonly all: Run[] = [];
  /** Those that have not ended. */
  readonly open = new Set<Run>();
  readonly steps = new Map<string, RecordedStep>();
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

  /** Whether the current run waits on interrupts, none of which has been answered yet. */
  get interrupted(): boolean {
    const run = this.current;
    return !!run?.wait?.interrupts.length && unanswered(run).length === run.wait.interrupts.length;
  }

  /** How many times a step's recorded outcome has been discarded, so that the step runs again. */
  timesRedone(key: string): number {
    return this.#redone.get(key) ?? 0;
  }

  failuresOf(taskId: string): number {
    return this.#failures.get(taskId) ?? 0;
  }

  onQueued(queued: EventOf<'run.queued'>): void {
    const usage = { input_tokens: 0, output_tokens: 0, cached_tokens: 0 };
    const id = queued.data.run_id;
    const run: Run = {
      id,
      queued,
      epoch: 0,
      answers: [],
      replies: [],
      askedAt: [],
      extractions: 0,
      usage,
      failures: [],
      retries: new Map(),
    };
    this.all.push(run);
    this.open.add(run);
    this.#byId.set(id, run);
  }

  onStarted({ seq, data }: EventOf<'run.started'>): void {
    const run = this.get(data.run_id);
    if (!run) return;
    run.startSeq ??= seq;
    run.epoch = data.epoch;
    run.holder = data.process;
    run.wait = undefined;
  }

  onWaiting({ data }: EventOf<'run.waiting'>): void {
    const run = this.get(data.run_id);
    if (!run) return;
    releaseLease(run);
    run.wait = data;
  }

  onResumed({ data }: EventOf<'run.resumed'>): void {
    const run = this.get(data.run_id);
    const interrupt = run?.wait?.interrupts.find(({ id }) => id === data.interrupt_id);
    if (interrupt) run?.answers.push({ ...interrupt, answer: data.value });
  }

  /** The run is queued again. Whatever else it waited for, it then finds anew. */
  onSignedIn({ data }: EventOf<'run.signed_in'>): void {
    const run = this.get(data.run_id);
    if (run) run.wait = undefined;
  }

  onEnded(event: EventOf<'run.ended'>): void {
    const run = this.get(event.data.run_id);
    if (!run) return;
    this.open.delete(run);
    releaseLease(run);
    run.wait = undefined;
    run.end = event;
  }

  onModelRequested({ at, data }: EventOf<'model.requested'>): void {
    const run = this.get(data.run_id);
    if (run && !data.prompt) run.askedAt[run.replies.length] ??= at;
  }

  onModelReplied(event: EventOf<'model.replied'>): void {
    const run = this.get(event.data.run_id);
    if (!run) return;
    run.replies.push(event);
    run.usage = addUsage(run.usage, event.data.usage);
  }

  onExtracted({ actor, data: { usage, discarded } }: EventOf<'output.extracted'>): void {
    const run = this.current;
    if (!run || !usage || !actor.startsWith('run:')) return;
    run.extractions += discarded === undefined ? 1 : 2;
    run.usage = addUsage(run.usage, usage);
  }

  onStepRecorded({ data }: EventOf<'step.recorded'>): void {
    if (this.get(data.run_id)) this.steps.set(data.key, data);
  }

  onNodeFailed(event: EventOf<'node.failed'>): void {
    const { run_id, task_id, attempt, redo } = event.data;
    const run = this.get(run_id);
    if (!run) return;
    run.failures.push(event);
    this.#failures.set(task_id, attempt);
    for (const key of redo) {
      this.steps.delete(key);
      this.#redone.set(key, this.timesRedone(key) + 1);
    }
  }

  onNodeRetried({ data }: EventOf<'node.retried'>): void {
    const retries = this.get(data.run_id)?.retries;
    retries?.set(data.node, (retries.get(data.node) ?? 0) + 1);
  }
}

/** Raising the epoch fences off whatever the last holder still tries to append. */
function releaseLease(run: Run): void {
  run.epoch++;
  run.holder = undefined;
}

export function unanswered({ wait, answers }: Run): Interrupt[] {
  return wait?.interrupts.filter(({ id }) => !answers.some((answered) => answered.id === id)) ?? [];
}
