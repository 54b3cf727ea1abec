import type { LiveConfig } from '../../../config/live.ts';
import type { AgentConfig, TaskType } from '../../../config/task-types.ts';
import { checkOpen, throwIf } from '../../../core/auth/conditions.ts';
import { requireTaskType } from '../../../core/auth/task-type.ts';
import type { Journals } from '../../../core/journal/journals.ts';
import { taskVariable } from '../../../core/rules/variables.ts';
import type { Reduction, RunResult } from '../../../core/state/run-events.ts';
import { unmaskReply } from '../../../infra/masking/unmask.ts';
import type { Models } from '../../../infra/models/models.ts';
import { checkComplete } from '../../../infra/models/reply.ts';
import { addUsage, type ModelToolDefinition, type RefusedFor, textOf } from '../../../infra/models/types.ts';
import type { Store } from '../../../infra/store/store.ts';
import { fingerprint } from '../../../lib/ids.ts';
import { stringifyJson } from '../../../lib/json.ts';
import { contestedFields, correctionFor } from '../../../lib/output/correction.ts';
import type { Extraction } from '../../../lib/output/extraction.ts';
import { Refusal, refuse } from '../../../lib/refusal.ts';
import type { Clock } from '../../../lib/runtime.ts';
import { askModel, type TimedReply } from '../ask-model.ts';
import type { Execution } from '../execution.ts';
import type { Feed } from '../feed.ts';
import { correctionKey, isDeclined, type ReplyEvent } from './call-results.ts';
import type { ContextWindow } from './compaction.ts';
import { Instructions } from './instructions.ts';
import { tokensIn } from './paging.ts';
import { reductionsFor } from './reductions.ts';
import { Toolbox, type ToolboxDeps } from './toolbox.ts';
import { Transcript } from './transcript.ts';

export interface ConversationDeps extends ToolboxDeps {
  config: LiveConfig;
  store: Store;
  journals: Journals;
  models: Models;
  feed: Feed;
  clock: Clock;
}

type Ask = (window: ContextWindow, isTentative?: boolean) => Promise<TimedReply>;

type TakenReply = TimedReply & { reduction?: Reduction };

function refusedFor(error: unknown): RefusedFor | undefined {
  return error instanceof Refusal ? (error.details.refused_for as RefusedFor | undefined) : undefined;
}

function ignoreIfRefused(error: unknown): undefined {
  if (!refusedFor(error)) throw error;
}

/** The agent's steps in one execution. */
export class Conversation {
  readonly execution: Execution;
  readonly #toolbox: Toolbox;
  readonly #agent: AgentConfig;
  readonly #models: Models;
  readonly #feed: Feed;
  readonly #clock: Clock;
  readonly transcript: Transcript;
  readonly #instructions: Instructions;
  /** The system prompt and the tool names of the last request, and how many tokens they take. */
  #prefix = { system: '', tools: '', tokens: 0 };

  /** `earlier` is the transcript that the task's last execution in this process left. */
  constructor(deps: ConversationDeps, execution: Execution, earlier?: Transcript) {
    const { caller, task } = execution;
    const type = requireTaskType(caller, deps.config.current, task.type) as TaskType & { agent: AgentConfig };
    this.execution = execution;
    this.#agent = type.agent;
    this.#models = deps.models;
    this.#feed = deps.feed;
    this.#clock = deps.clock;
    this.transcript =
      earlier?.continueIn(execution, deps.config.current) ??
      new Transcript(deps.journals, execution, deps.config.current, type.agent);
    this.#instructions = new Instructions(deps, execution, type);
    this.#toolbox = new Toolbox(deps, execution, type, this.transcript);
  }

  /** Asks the model for the next reply, and records it. */
  async ask(): Promise<ReplyEvent> {
    const { execution } = this;
    throwIf(checkOpen(execution.task, this.#clock()) ?? this.#checkBudget());
    const asker = { feed: this.#feed, execution, model: this.#models.get(this.#agent.model) };
    const system = await this.#instructions.text();
    const tools = this.#toolbox.definitions;
    let prefixChanges = this.#updatePrefix(system, tools);
    await this.transcript.catchUp(this.#historyBudget);

    const reply = await this.#askUntilTaken(({ messages, compacted }, isTentative) => {
      const described = { messages: messages.length, ...prefixChanges, compacted };
      prefixChanges = {};
      if (system) messages.unshift({ role: 'system', content: system });
      const schema = this.#agent.output?.output.schema;
      return askModel(asker, { messages, tools, schema, isConversation: true }, described, isTentative);
    });
    await execution.record('model.replied', this.transcript.withDistinctIds(reply));
    return execution.run.replies.at(-1) as ReplyEvent;
  }

  /** Makes a reply's calls, and returns the ids of the approvals that any of them wait for. */
  async runCalls(reply: ReplyEvent): Promise<string[]> {
    await this.transcript.catchUp(this.#historyBudget, reply.seq);
    return this.#toolbox.runCalls(reply);
  }

  /** Tells the model what its `output` lacks, up to the task's `max_retries`. Returns whether it should try again. */
  async requestCorrection(reply: ReplyEvent): Promise<boolean> {
    const { run, state, task } = this.execution;
    const key = correctionKey(reply);
    if (state.runs.steps.has(key)) return true;
    const output = this.#outputOf(reply);
    const isLacking = output && (output._status === 'partial' || contestedFields(output).length > 0);
    if (!isLacking || this.#checkBudget()) return false;
    const corrections = run.replies.filter((earlier) => state.runs.steps.has(correctionKey(earlier)));
    if (corrections.length >= task.opened.max_retries) return false;
    await this.execution.record('step.recorded', { key, value: correctionFor(output) });
    return true;
  }

  outcomeOf(last: ReplyEvent): RunResult {
    const answer = { reply: textOf(last.data.message), output: this.#outputOf(last) };
    const failure = checkComplete(last.data);
    return failure ? { status: 'failed', ...answer, error: failure.toRecord() } : { status: 'completed', ...answer };
  }

  get #historyBudget(): number {
    return this.#agent.context_tokens - this.#prefix.tokens;
  }

  get #wasLastRunRefused(): boolean {
    const { run, state } = this.execution;
    const last = state.runs.all.findLast(({ startSeq, end }) => startSeq !== undefined && end);
    return run.replies.length === 0 && last?.end?.data.error?.refused_for !== undefined;
  }

  #outputOf({ data: { message, finish } }: ReplyEvent): Extraction | undefined {
    const { run, task, state } = this.execution;
    return this.#agent.output?.output.read(unmaskReply(textOf(message), state.aliases), {
      truncated: finish !== 'stop',
      input: run.queued.data.message,
      task: taskVariable(task),
    });
  }

  #checkBudget(): Refusal | undefined {
    const { replies, usage } = this.execution.run;
    const { max_steps, max_tokens = Infinity } = this.#agent;
    // Some servers report no usage.
    const tokens = usage.input_tokens + usage.output_tokens || replies.length * this.transcript.window.tokens;
    if (replies.length < max_steps && tokens < max_tokens) return;
    const spent = replies.length >= max_steps ? `${max_steps} steps` : `${max_tokens} tokens`;
    return refuse('budget_spent', `The agent has used its ${spent} without finishing.`, {
      hint: 'Send another message to have it go on, or raise `max_steps` or `max_tokens`.',
    });
  }

  /** Returns the parts of the prefix that have changed since the last request. Only those are journalled. */
  #updatePrefix(system: string, tools: ModelToolDefinition[]): { system?: string; tools?: string[] } {
    const before = this.#prefix;
    const names = tools.map(({ name }) => name);
    if (system === before.system && names.join() === before.tools) return {};
    this.#prefix = { system, tools: names.join(), tokens: tokensIn(system + stringifyJson(tools)) };
    return { system: system === before.system ? undefined : system, tools: names };
  }

  /**
   * A history that a provider refuses would fail every later message too. So it is offered with less and less in it,
   * and what had to be left out is recorded with the reply. If none is taken, the history stays as it was. It also
   * does if the provider takes the whole after all, since an error that has passed by itself had another cause.
   */
  async #askUntilTaken(ask: Ask): Promise<TakenReply> {
    const { window } = this.transcript;
    try {
      const reply = await ask(window);
      return isDeclined(reply) ? await this.#askWithoutDeclined(ask, reply) : reply;
    } catch (refusal) {
      const cause = refusedFor(refusal);
      if (!cause) throw refusal;
      const tried = new Set([fingerprint(window.messages)]);
      for (const reduction of reductionsFor(cause, window.tokens, this.#wasLastRunRefused)) {
        const reduced = window.reducedBy(reduction);
        if (tried.size === tried.add(fingerprint(reduced.messages)).size) continue;
        // Only an error about the length says for sure that the history was at fault.
        const isTentative = cause !== 'length';
        const reply = await ask(reduced, isTentative).catch(ignoreIfRefused);
        if (!reply) continue;
        const whole = isTentative && (await ask(window).catch(ignoreIfRefused));
        return whole ? { ...whole, usage: addUsage(whole.usage, reply.usage) } : { ...reply, reduction };
      }
      throw refusal;
    }
  }

  /** A filter that has stopped a reply goes on doing so for as long as what set it off stays in the history. */
  async #askWithoutDeclined(ask: Ask, declined: TimedReply): Promise<TakenReply> {
    if (!this.transcript.wasDeclined || this.execution.run.replies.length > 0) return declined;
    const reduction: Reduction = { without: ['unanswered'] };
    const reply = await ask(this.transcript.window.reducedBy(reduction));
    return { ...reply, usage: addUsage(reply.usage, declined.usage), ...(!isDeclined(reply) && { reduction }) };
  }
}
