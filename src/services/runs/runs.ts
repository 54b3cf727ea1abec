import type { LiveConfig } from '../../config/live.ts';
import { type Caller, requireKey } from '../../core/auth/caller.ts';
import { checkOpen, requireRoom, throwIf } from '../../core/auth/conditions.ts';
import { requireTaskType } from '../../core/auth/task-type.ts';
import { taskIdFor, taskToActIn, visibilityOf } from '../../core/auth/visibility.ts';
import { EventMasker } from '../../core/calls/masking/event-masker.ts';
import { type Journals, skipIfDamaged } from '../../core/journal/journals.ts';
import type { EventPages } from '../../core/journal/pages.ts';
import type { JournalTransaction } from '../../core/journal/transaction.ts';
import { mayMoveARun, mayStopARun } from '../../core/state/event-table.ts';
import type { JournalEvent } from '../../core/state/events.ts';
import { dueRun } from '../../core/state/run-status.ts';
import type { Run } from '../../core/state/runs.ts';
import type { State } from '../../core/state/state.ts';
import type { Catalogue } from '../../core/tools/catalogue.ts';
import type { Models } from '../../infra/models/models.ts';
import type { Store } from '../../infra/store/store.ts';
import type {
  ChatRequest,
  HistoryRequest,
  ResumeRequest,
  RunHistory,
  RunList,
  RunsRequest,
  RunSummary,
  RunView,
} from '../../lib/contracts/runs.ts';
import { fingerprint, readableId } from '../../lib/ids.ts';
import { type Refusal, refuse } from '../../lib/refusal.ts';
import { type Idempotency, NO_REPEAT } from '../tasks/open.ts';
import type { Tasks } from '../tasks/tasks.ts';
import { agentHistory } from './agent/history.ts';
import { answerInterrupt } from './answers.ts';
import { endRun } from './end-run.ts';
import type { Feed } from './feed.ts';
import { Follower, type FollowOptions, hasStopped } from './follow.ts';
import { checkRunnable } from './graphs.ts';
import type { Routing } from './routing.ts';
import type { Runner } from './runner.ts';
import { runNotFound, runSummary, runToRead, runViewFor } from './views.ts';

const MAX_QUEUED_IN_A_TASK = 100;

interface RunsDeps {
  processId: string;
  config: LiveConfig;
  store: Store;
  pages: EventPages;
  journals: Journals;
  catalogue: Catalogue;
  tasks: Tasks;
  models: Models;
}

/** Starts, reads and changes runs for callers. It works from the journal alone, so any replica can serve a request. */
export class Runs {
  readonly #deps: RunsDeps;
  readonly #feed: Feed;
  readonly #runner: Runner;
  readonly #dispatch: Routing;
  /**
   * Tasks whose run was last seen waiting for a person or a runner. That can take long, so they are evicted from the
   * cache.
   */
  readonly #parked = new Set<string>();
  #mayWait = true;

  constructor(deps: RunsDeps, feed: Feed, runner: Runner, dispatch: Routing) {
    this.#deps = deps;
    this.#feed = feed;
    this.#runner = runner;
    this.#dispatch = dispatch;
  }

  /** Tells readers of new events, halts a run that this process has lost, and wakes a runner for a run that is due. */
  afterCommit(events: JournalEvent[], state: State): void {
    if (!state.hasRuns) return;
    this.#feed.notify(state.id, events.some(mayStopARun));
    if (!events.some(mayMoveARun)) return;
    this.#runner.haltIfLost(state);
    const { current } = state.runs;
    if (current && !current.holder) this.#parked.add(state.id);
    else this.#parked.delete(state.id);
    const due = dueRun(state);
    if (due && !due.holder) this.#dispatch.wake(state.id);
  }

  /** Queues a run for a message. Once this has answered, the run is in the store and will be taken. */
  async start(caller: Caller, request: ChatRequest, idempotencyKey?: string): Promise<RunView> {
    requireKey(caller, 'start a run');
    const { journals } = this.#deps;
    const { message, task_type, user_id } = request;
    const taskId = request.state_id ?? (await this.#openTask(caller, request, idempotencyKey));
    const idempotency = idempotencyKey && fingerprint(caller.key, idempotencyKey);
    return journals.decide(taskId, caller, (tx) => {
      const { state, now } = tx;
      const task = taskToActIn(caller, state);
      if ((task_type ?? task.type) !== task.type || (user_id ?? task.userId) !== task.userId)
        throw refuse('conflict', `Task ${taskId} is of another user or type than this request names.`);
      const earlier = idempotency && state.runs.all.findLast(({ queued }) => queued.data.idempotency === idempotency);
      if (earlier && earlier.queued.data.message !== message)
        throw refuse('conflict', 'This Idempotency-Key was used for a different message.', { hint: 'Use a new key.' });
      if (earlier) return this.#viewIn(caller, state, earlier);

      requireRoom(tx.state);
      throwIf(checkOpen(task, now) ?? this.#checkStartable(caller, task.type));
      if (state.runs.open.size >= MAX_QUEUED_IN_A_TASK)
        throw refuse('rate_limited', `${MAX_QUEUED_IN_A_TASK} messages are already queued in this task.`);
      const run_id = readableId('rn', now);
      tx.record('run.queued', { run_id, message, traceparent: caller.traceparent, idempotency });
      return this.#viewIn(caller, state, state.runs.get(run_id) as Run);
    });
  }

  async read(caller: Caller, id: string): Promise<RunView> {
    return this.#view(caller, await this.#taskOf(id), id);
  }

  /** Newest first. */
  async list(caller: Caller, { state_id, limit, one_per_task: onePerTask, ...filter }: RunsRequest): Promise<RunList> {
    const { store, config, tasks } = this.#deps;
    const journalId = taskIdFor(caller, state_id);
    if (journalId) await tasks.read(caller, journalId);
    const visible = journalId ? undefined : visibilityOf(caller, config.current);
    const rows = await store.runs.list({ ...filter, visible, journalId, onePerTask, limit: limit + 1 });
    return { runs: rows.slice(0, limit).map(runSummary), next: rows.length > limit ? rows[limit - 1]?.id : undefined };
  }

  /** The run once it has ended or waits, or as it stands when `signal` aborts. */
  waitUntilStopped(caller: Caller, { state_id, run_id }: RunSummary, signal?: AbortSignal): Promise<RunView> {
    return this.#feed.watch(state_id, false, signal, async (watch) => {
      for (;;) {
        const view = await this.#view(caller, state_id, run_id);
        if (hasStopped(view) || signal?.aborted || !this.#mayWait) return view;
        await watch.changed();
      }
    });
  }

  /** Makes `waitUntilStopped` return at once, so that a shutdown leaves no caller without the id of its run. */
  stopWaiting(): void {
    this.#mayWait = false;
    this.#feed.notifyAll();
  }

  follow(caller: Caller, run: RunSummary, options: FollowOptions): Promise<void> {
    return this.#feed.watch(run.state_id, true, options.signal, (watch) =>
      new Follower(this.#deps, caller, watch, options).follow(run),
    );
  }

  /** Answers an `interrupt`. */
  resume(caller: Caller, id: string, request: ResumeRequest): Promise<RunView> {
    return this.#change(caller, id, 'resume a run', (tx, run) => answerInterrupt(tx, run, request));
  }

  /** Cancelling a run that has already ended changes nothing. */
  cancel(caller: Caller, id: string): Promise<RunView> {
    return this.#change(caller, id, 'cancel a run', (tx, run) => {
      if (!run.end) endRun(tx, run, { status: 'cancelled' });
    });
  }

  /** The run's state after each of its steps, newest first. */
  async history(caller: Caller, id: string, page: HistoryRequest): Promise<RunHistory> {
    requireKey(caller, "read a run's history");
    const { store, journals } = this.#deps;
    const taskId = await this.#taskOf(id);
    const ofAgent = await journals.read(taskId, (state) => {
      const run = runToRead(caller, state, id);
      return run.askedAt.length > 0 && agentHistory(state, run, page);
    });
    if (ofAgent) return ofAgent;
    const { historyOf } = await import('./checkpoints/history.ts');
    const { states, next } = await historyOf(store, taskId, id, page);
    const masker = await journals.read(taskId, (state) => EventMasker.knowing(this.#deps, state));
    return {
      states: states.map(({ values, ...rest }) => ({ ...rest, values: masker.learn(values).mask(values) })),
      next,
    };
  }

  /** Wakes the due runs that no live process holds, and halts those that another process has taken over or ended. */
  async sweep(): Promise<void> {
    const { store, journals, processId } = this.#deps;
    const runner = this.#runner;
    for (const taskId of this.#parked) {
      if (runner.tasks.has(taskId) || this.#feed.isWatched(taskId)) continue;
      this.#parked.delete(taskId);
      journals.release(taskId);
    }
    await this.#dispatch.sweep();
    if (!store.shared || runner.tasks.size === 0) return;
    const held = await store.runs.heldBy(processId);
    const check = (id: string): Promise<void> =>
      journals.read(id, (state) => runner.haltIfLost(state)).catch(skipIfDamaged);
    await Promise.all([...runner.tasks.keys()].filter((id) => !held.has(id)).map(check));
  }

  /** Halts the runs under way, and waits for the writes that they have sent. */
  close(): Promise<void> {
    this.#runner.stop();
    return this.#dispatch.close();
  }

  /** Every message without a `state_id` gets a task of its own, unless its key says that it is a repeat. */
  async #openTask(caller: Caller, request: ChatRequest, idempotencyKey: Idempotency = NO_REPEAT): Promise<string> {
    const { task_type = '', user_id = '', initial_context = {} } = request;
    throwIf(this.#checkStartable(caller, task_type));
    const opened = await this.#deps.tasks.open(caller, { task_type, user_id, initial_context }, idempotencyKey);
    return opened.state_id;
  }

  #checkStartable(caller: Caller, typeName: string): Refusal | undefined {
    const { config, models } = this.#deps;
    const type = requireTaskType(caller, config.current, typeName);
    if (type.agent) models.get(type.agent.model);
    return checkRunnable(typeName, type);
  }

  async #taskOf(id: string): Promise<string> {
    const row = await this.#deps.store.runs.get(id);
    if (!row) throw runNotFound(id);
    return row.journal_id;
  }

  #viewIn(caller: Caller, state: State, run: Run): RunView {
    return runViewFor(caller, this.#deps, state, run);
  }

  #view(caller: Caller, taskId: string, id: string): Promise<RunView> {
    return this.#deps.journals.read(taskId, (state) => this.#viewIn(caller, state, runToRead(caller, state, id)));
  }

  async #change(
    caller: Caller,
    id: string,
    action: string,
    change: (tx: JournalTransaction, run: Run) => void,
  ): Promise<RunView> {
    return this.#deps.journals.decide(await this.#taskOf(id), caller, (tx) => {
      const run = runToRead(caller, tx.state, id);
      taskToActIn(caller, tx.state);
      requireKey(caller, action);
      change(tx, run);
      return this.#viewIn(caller, tx.state, run);
    });
  }
}
