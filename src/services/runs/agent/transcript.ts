import type { Config } from '../../../config/load.ts';
import type { AgentConfig } from '../../../config/task-types.ts';
import { entryFor } from '../../../core/calls/ledger.ts';
import type { Journals } from '../../../core/journal/journals.ts';
import { statusForRules } from '../../../core/state/calls.ts';
import type { Run } from '../../../core/state/runs.ts';
import type { State } from '../../../core/state/state.ts';
import { INTENT_TOOL } from '../../../core/tools/names.ts';
import { toModelToolResult } from '../../../infra/models/tool-result.ts';
import {
  type ModelMessage,
  type ModelReply,
  textOf,
  toolCallsOf,
  type ToolMessage,
} from '../../../infra/models/types.ts';
import { asNumber } from '../../../lib/coerce.ts';
import { fingerprint } from '../../../lib/ids.ts';
import type { ToolResult } from '../../../lib/mcp/connection.ts';
import type { Execution } from '../execution.ts';
import {
  callsIn,
  correctionKey,
  isDeclined,
  recordedResults,
  type ReplyEvent,
  type RequestedCall,
} from './call-results.ts';
import { ContextWindow } from './compaction.ts';
import { describeStep, firstRunStep } from './intent-notes.ts';
import { page, PAGE_TOOL, tokensIn } from './paging.ts';
import { withDay } from './today.ts';
import { PORTABLE_ID, portableId } from './reductions.ts';

/** How much of `result_tokens` the preview of a larger result takes. */
const PREVIEW_SHARE = 0.25;
/** Roughly the memory of a turn, without its texts. */
const TURN_BYTES = 400;

/** How far a call has come, if its result may still change: it is held, it runs, or its outcome is not known. */
function unsettledStage(state: State, callId: string): string | undefined {
  const { call, approval } = entryFor(state, callId) ?? {};
  if (!call) return approval && `held ${!!approval.decision} ${!!approval.refusal}`;
  const status = statusForRules(call);
  return status === 'running' || status === 'unknown' ? `${status} ${call.end?.seq}` : undefined;
}

/** Changes whenever the task's masker may have come to hide a value that it did not before. */
function marksOf({ task, state }: Execution): string {
  const { context, intent, params } = task.step;
  const marked = state.aliases?.added.filter(({ field }) => field !== undefined) ?? [];
  return fingerprint(context, Object.keys(params).length > 0 && [intent, params], marked.length);
}

/** The conversation of a task's runs, made from its journal. Each turn is rendered once. */
export class Transcript {
  /** The results of the calls that this execution made, so that they need not be read back from the journal. */
  readonly results = new Map<string, ToolResult>();
  /** The whole text of each result, by handle. */
  readonly texts = new Map<string, string>();
  window = new ContextWindow(this.texts);
  /** Whether the last reply was a refusal, or was stopped by a filter. */
  wasDeclined = false;
  /** The handles of the results that were truncated. */
  readonly truncated = new Set<string>();
  /** The resources that results have said are too large to be shown whole. */
  readonly largeResources = new Set<unknown>();
  /** Roughly the memory that it holds. */
  bytes = 1024;
  readonly #journals: Journals;
  #execution: Execution;
  readonly #config: Config;
  readonly #marks: string;
  /** The stage that each unsettled call was at when its result was rendered. */
  readonly #unsettled = new Map<string, string>();
  readonly #agent: AgentConfig;
  readonly #ids = new Set<string>();
  /** The next turn to read. A `reply` of -1 stands for the run's user message. */
  #next = { run: 0, reply: -1 };
  /** The last of the task's steps that has been read. */
  #step: number;

  constructor(journals: Journals, execution: Execution, config: Config, agent: AgentConfig) {
    this.#journals = journals;
    this.#execution = execution;
    this.#config = config;
    this.#marks = marksOf(execution);
    this.#agent = agent;
    this.#step = firstRunStep(execution);
  }

  /** Hands the transcript to a later execution of its task. Returns nothing if a turn in it may now read differently. */
  continueIn(execution: Execution, config: Config): this | undefined {
    if (config !== this.#config || marksOf(execution) !== this.#marks) return;
    for (const [callId, stage] of this.#unsettled) if (unsettledStage(execution.state, callId) !== stage) return;
    this.#execution = execution;
    return this;
  }

  /** Forgets the results of a reply that is still waiting, which the next execution reads from the journal. */
  pause(): this {
    this.results.clear();
    return this;
  }

  /** Adds the turns that have been recorded since the last time, up to `seq`. The window may use `budget` tokens. */
  async catchUp(budget: number, seq = Infinity): Promise<void> {
    const turns = [...this.#unread(seq)];
    const callIds = turns.flatMap(({ reply }) => (reply ? callsIn(reply) : [])).map(({ callId }) => callId);
    const missing = callIds.filter((id) => !this.results.has(id));
    for (const callId of callIds) {
      const stage = unsettledStage(this.#execution.state, callId);
      if (stage) this.#unsettled.set(callId, stage);
    }
    if (missing.length > 0) {
      const recorded = await this.#execution.decide((tx) => recordedResults(this.#journals, tx, missing));
      for (const [id, result] of recorded) this.results.set(id, result);
    }
    for (const { run, reply } of turns) {
      this.bytes += TURN_BYTES;
      await this.#readSteps(reply?.seq ?? (run.startSeq as number), budget);
      if (reply) {
        const { reduction } = reply.data;
        if (reduction) this.window = this.window.reducedBy(reduction);
        this.wasDeclined = isDeclined(reply.data);
        const handles = callsIn(reply).map(({ callId }) => callId);
        await this.#maskResults(reply);
        this.window.add({ messages: this.#messagesOf(reply), handles, isAccepted: !this.wasDeclined }, budget);
      } else {
        const message = withDay(run.queued.data.message, run.queued.at, this.#execution.task.createdAt);
        const content = await this.#execution.forModel.make((masker) => masker.learn(message).mask(message));
        this.bytes += content.length;
        this.window.add({ messages: [{ role: 'user', content }], handles: [], startsRun: true }, budget);
      }
    }
    await this.#readSteps(seq, budget);
    this.results.clear();
  }

  /** A change of intent joins the conversation where it happened, so that nothing before it changes. */
  async #readSteps(before: number, budget: number): Promise<void> {
    const { steps } = this.#execution.task;
    for (let step = steps[this.#step + 1]; step && step.seq < before; step = steps[this.#step + 1]) {
      const previous = steps[this.#step++];
      if (step.intent === previous?.intent && step.params === previous?.params) continue;
      const { text, isOwn } = await describeStep(this.#journals, this.#execution, step);
      this.window.pinned = text;
      if (isOwn) continue;
      this.bytes += text.length;
      this.window.add({ messages: [{ role: 'user', content: text }], handles: [] }, budget);
    }
  }

  /**
   * Providers repeat ids, and refuse a history that does. Their libraries replace one that is repeated within a reply,
   * but in a form that a provider of short ids refuses.
   */
  withDistinctIds<Reply extends ModelReply>(reply: Reply): Reply {
    const { message } = reply;
    const { seq } = this.#execution.state;
    const areShort = PORTABLE_ID.test(toolCallsOf(message)[0]?.id ?? '');
    const content = message.content.map((part, index) => {
      if (part.type !== 'tool_call') return part;
      const isUsable = part.id && !this.#ids.has(part.id) && (!areShort || PORTABLE_ID.test(part.id));
      const id = isUsable ? part.id : portableId(seq, index);
      this.#ids.add(id);
      return { ...part, id };
    });
    return { ...reply, message: { ...message, content } };
  }

  *#unread(before: number): Generator<{ run: Run; reply?: ReplyEvent }> {
    const { state, runId } = this.#execution;
    for (; this.#next.run < state.runs.all.length; this.#next = { run: this.#next.run + 1, reply: -1 }) {
      const run = state.runs.all[this.#next.run] as Run;
      // The model never saw a message that was cancelled while it was queued.
      if (run.startSeq === undefined) continue;
      for (; this.#next.reply < run.replies.length; this.#next.reply++) {
        const reply = run.replies[this.#next.reply];
        if (reply && reply.seq >= before) return;
        yield { run, reply };
      }
      if (run.id === runId) return;
    }
  }

  /** An intent's prompt and a page of an earlier result are masked already. */
  async #maskResults(reply: ReplyEvent): Promise<void> {
    for (const { callId, name } of callsIn(reply)) {
      if (name === INTENT_TOOL || name === PAGE_TOOL.name) continue;
      const raw = this.results.get(callId) as ToolResult;
      this.results.set(callId, await this.#execution.forModel.result(callId, name, raw));
    }
  }

  #messagesOf(reply: ReplyEvent): ModelMessage[] {
    const { message } = reply.data;
    const calls = callsIn(reply);
    if (calls.length > 0) return [message, ...calls.map((call) => this.#toolMessage(call))];
    const correction = this.#execution.state.runs.steps.get(correctionKey(reply))?.value;
    // Providers refuse an empty turn.
    const spoken = textOf(message).trim() ? [message] : [];
    return typeof correction === 'string' ? [...spoken, { role: 'user', content: correction }] : spoken;
  }

  #toolMessage({ id, calledAs: name, callId }: RequestedCall): ToolMessage {
    const result = this.results.get(callId) as ToolResult;
    const limit = this.#agent.result_tokens;
    const { text: whole, images } = toModelToolResult(result);
    this.#ids.add(id);
    this.texts.set(callId, whole);
    this.bytes += images.reduce((sum, { data }) => sum + data.length, whole.length);
    for (const { type, uri, size } of result.content)
      if (type === 'resource_link' && asNumber(size) > limit * 4) this.largeResources.add(uri);
    if (tokensIn(whole) > limit) this.truncated.add(callId);
    const text = this.truncated.has(callId) ? page(callId, whole, 0, limit * PREVIEW_SHARE) : whole;
    const content = images.length > 0 ? [...(text ? [{ type: 'text' as const, text }] : []), ...images] : text;
    return { role: 'tool', id, name, content: content || '[No content.]', error: result.isError };
  }
}
