import type { ModelMessage, ToolMessage } from '../../../infra/models/types.ts';
import { stringifyJson } from '../../../lib/json.ts';
import { PAGE_TOOL, tokensIn } from './paging.ts';

const TOKENS_PER_IMAGE = 1600;
/** A result this short is no longer than the note that would replace it. */
const SHORT_TOKENS = 60;
/** The share of the token budget that is in use after a compaction. */
const COMPACTED_SHARE = 0.6;

/** A user's message, or a reply with the results of all its calls. It is kept or left out whole. */
export interface Turn {
  messages: ModelMessage[];
  /** The handle of each result, in order. */
  handles: string[];
}

function tokensOf({ content }: ModelMessage): number {
  if (typeof content === 'string') return tokensIn(content);
  return content.reduce(
    (sum, part) => sum + (part.type === 'image' ? TOKENS_PER_IMAGE : tokensIn(stringifyJson(part))),
    0,
  );
}

function withoutResults({ messages, handles }: Turn): Turn {
  const empty = (result: ToolMessage, handle?: string): ModelMessage => ({
    ...result,
    content: `[Removed to save room. To read it again, call ${PAGE_TOOL.name} with handle "${handle}".]`,
  });
  const shorter = messages.map((message, index) =>
    message.role === 'tool' && tokensOf(message) > SHORT_TOKENS ? empty(message, handles[index - 1]) : message,
  );
  return { handles, messages: shorter };
}

/**
 * The turns that fit in a request. Compaction first empties old tool results, and then drops old turns, except the
 * message that started the run. It compacts rarely and by a lot, so that the provider's prompt cache stays valid.
 */
export class ContextWindow {
  tokens = 0;
  readonly #turns: (Turn & { tokens: number })[] = [];
  /** How many of the oldest turns have lost their results, and how many are left out. */
  #emptied = 0;
  #dropped = 0;
  #runMessage = 0;

  get compacted(): { emptied: number; dropped: number } | undefined {
    return this.#emptied > 0 ? { emptied: this.#emptied, dropped: this.#dropped } : undefined;
  }

  get messages(): ModelMessage[] {
    const kept = this.#turns.slice(this.#dropped);
    if (this.#runMessage < this.#dropped) kept.unshift(this.#turns[this.#runMessage] as (typeof kept)[number]);
    const messages: ModelMessage[] = [];
    for (const turn of kept) for (const message of turn.messages) messages.push(message);
    if (this.#dropped === 0) return messages;
    const note = '[The earlier part of this conversation is left out. Do not assume that a step was not taken.]';
    return [{ role: 'user', content: note }, ...messages];
  }

  /** `startsRun` marks the user message that started a run, which is never dropped while that run lasts. */
  add(turn: Turn, budget: number, startsRun = false): void {
    const last = this.#turns.length;
    if (startsRun && this.#runMessage < this.#dropped) this.tokens -= this.#turns[this.#runMessage]?.tokens ?? 0;
    if (startsRun) this.#runMessage = last;
    this.#set(last, turn);
    if (this.tokens <= budget) return;
    const isOver = (): boolean => this.tokens > budget * COMPACTED_SHARE;
    while (isOver() && this.#emptied < last) {
      this.#set(this.#emptied, withoutResults(this.#turns[this.#emptied] as Turn));
      this.#emptied++;
    }
    while (isOver() && this.#dropped < last) {
      if (this.#dropped !== this.#runMessage) this.tokens -= this.#turns[this.#dropped]?.tokens ?? 0;
      this.#dropped++;
    }
  }

  #set(index: number, turn: Turn): void {
    const tokens = turn.messages.reduce((sum, message) => sum + tokensOf(message), 0);
    this.tokens += tokens - (this.#turns[index]?.tokens ?? 0);
    this.#turns[index] = { ...turn, tokens };
  }
}
