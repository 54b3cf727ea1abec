import type { ModelMessage, ToolMessage } from '../../../infra/models/types.ts';
import { stringifyJson } from '../../../lib/json.ts';
import { PAGE_TOOL, tokensIn } from './paging.ts';

const TOKENS_AN_IMAGE = 1600;
/** A result this short takes no more room than the note that would stand for it. */
const SHORT_TOKENS = 60;
/** How much of the room is in use after a compaction. */
const AFTERWARDS = 0.6;

/** A user's message, or a reply with the results of all its calls. It is kept or left out whole. */
export interface Turn {
  messages: ModelMessage[];
  /** The handle of each result, in order. */
  handles: string[];
}

function tokensOf({ content }: ModelMessage): number {
  if (typeof content === 'string') return tokensIn(content);
  return content.reduce(
    (sum, part) => sum + (part.type === 'image' ? TOKENS_AN_IMAGE : tokensIn(stringifyJson(part))),
    0,
  );
}

function emptied({ messages, handles }: Turn): Turn {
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
 * The turns that fit in a request. Old results go first, and then old turns, all but the message that is being worked
 * on. It compacts seldom and by much, so that the provider's cache of the request's start stays good in between.
 */
export class ContextWindow {
  tokens = 0;
  readonly #turns: (Turn & { tokens: number })[] = [];
  #emptied = 0;
  #dropped = 0;
  #question = 0;

  get compacted(): { emptied: number; dropped: number } | undefined {
    return this.#emptied > 0 ? { emptied: this.#emptied, dropped: this.#dropped } : undefined;
  }

  get messages(): ModelMessage[] {
    const kept = this.#turns.filter((_turn, index) => index >= this.#dropped || index === this.#question);
    const messages = kept.flatMap((turn) => turn.messages);
    if (this.#dropped === 0) return messages;
    const note = '[The earlier part of this conversation is left out. Do not assume that a step was not taken.]';
    return [{ role: 'user', content: note }, ...messages];
  }

  /** `isQuestion` marks the message that started a run. */
  add(turn: Turn, room: number, isQuestion = false): void {
    const last = this.#turns.length;
    if (isQuestion && this.#question < this.#dropped) this.tokens -= this.#turns[this.#question]?.tokens ?? 0;
    if (isQuestion) this.#question = last;
    this.#set(last, turn);
    if (this.tokens <= room) return;
    const isOver = (): boolean => this.tokens > room * AFTERWARDS;
    for (; isOver() && this.#emptied < last; this.#emptied++)
      this.#set(this.#emptied, emptied(this.#turns[this.#emptied] as Turn));
    for (; isOver() && this.#dropped < last; this.#dropped++)
      if (this.#dropped !== this.#question) this.tokens -= this.#turns[this.#dropped]?.tokens ?? 0;
  }

  #set(index: number, turn: Turn): void {
    const tokens = turn.messages.reduce((sum, message) => sum + tokensOf(message), 0);
    this.tokens += tokens - (this.#turns[index]?.tokens ?? 0);
    this.#turns[index] = { ...turn, tokens };
  }
}
