import type { LanguageModelV3StreamPart, SharedV3ProviderMetadata } from '@ai-sdk/provider';
import { StreamingToolCallTracker } from '@ai-sdk/provider-utils';
import { z } from 'zod';
import { getOrCreate } from '../../lib/group-by.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import type { EventCollector } from './http-client.ts';
import { addReasoningPieces, type ReasoningLists } from './reasoning-lists.ts';
import { BrokenStream, endedEarly, type OnPiece, reportedError } from './reply.ts';

const text = z.string().nullish();

const callPiece = z.object({
  index: z.number().nullish(),
  id: text,
  function: z.object({ name: text, arguments: text }),
  extra_content: z.unknown().optional(),
});

/** Mistral's reasoning models send a list of these in place of text. */
const contentPart = z.object({
  type: z.string(),
  text: text.catch(null),
  thinking: z.array(z.object({ text })).catch([]),
});

const delta = z.looseObject({
  content: z.union([z.string(), z.array(contentPart)]).nullish(),
  refusal: text.catch(null),
  reasoning_content: text,
  reasoning: text,
  tool_calls: z.array(callPiece).nullish(),
});

const chunk = z.object({
  choices: z.array(z.object({ delta: delta.nullish(), finish_reason: text })),
  usage: z.unknown().optional(),
});

type CallPiece = z.infer<typeof callPiece>;

function parseChunk(data: string): z.infer<typeof chunk> {
  let value: unknown;
  try {
    value = JSON.parse(data);
    if (!isObject(value) || !value.error) return chunk.parse(value);
  } catch {
    throw new BrokenStream(`Its stream is not in the provider's format: ${data}`);
  }
  throw reportedError(value);
}

/** Servers differ in how they say which call a piece belongs to, and the library's tracker knows their ways. */
function callsFrom(pieces: CallPiece[]): JsonObject[] {
  const calls: JsonObject[] = [];
  const enqueue = (part: LanguageModelV3StreamPart): void => {
    if (part.type !== 'tool-call') return;
    const { toolCallId: id, toolName: name, input, providerMetadata } = part;
    calls.push({ id, function: { name, arguments: input }, extra_content: providerMetadata });
  };
  const tracker = new StreamingToolCallTracker<CallPiece>(
    { enqueue },
    {
      extractMetadata: ({ extra_content }) => extra_content as SharedV3ProviderMetadata | undefined,
      buildToolCallProviderMetadata: (metadata) => metadata,
    },
  );
  for (const piece of pieces) tracker.processDelta(piece);
  tracker.flush();
  return calls;
}

/**
 * Puts a Chat Completions stream together into the reply that the same request gives unstreamed. The provider's library
 * would pass each piece through six web streams, which are slow in Node 20.
 */
export class ChatStream implements EventCollector {
  readonly #onPiece: OnPiece;
  readonly #message = { content: '', refusal: '', reasoning_content: '' };
  readonly #lists: ReasoningLists = {};
  readonly #callPieces: CallPiece[] = [];
  /** The first piece under each index. */
  readonly #callStarts = new Map<number, CallPiece>();
  #finishReason: string | undefined;
  #usage: unknown;

  constructor(onPiece: OnPiece) {
    this.#onPiece = onPiece;
  }

  add(data: string): void {
    if (data === '[DONE]') return;
    const { choices, usage } = parseChunk(data);
    const [choice] = choices;
    this.#usage = usage ?? this.#usage;
    this.#finishReason = choice?.finish_reason ?? this.#finishReason;
    this.#onPiece(choice?.delta ? this.#addDelta(choice.delta) : '');
  }

  end(): string {
    if (!this.#finishReason) throw endedEarly();
    const message = { ...this.#message, ...this.#lists, tool_calls: callsFrom(this.#callPieces) };
    return JSON.stringify({ choices: [{ message, finish_reason: this.#finishReason }], usage: this.#usage });
  }

  /** Returns the text that it adds to the reply. */
  #addDelta(piece: z.infer<typeof delta>): string {
    const message = this.#message;
    const { content, refusal, reasoning_content, reasoning, tool_calls } = piece;
    let said = typeof content === 'string' ? content : '';
    message.reasoning_content += reasoning_content ?? reasoning ?? '';
    for (const part of Array.isArray(content) ? content : []) {
      if (part.type === 'text') said += part.text ?? '';
      for (const thought of part.thinking) message.reasoning_content += thought.text ?? '';
    }
    message.content += said;
    message.refusal += refusal ?? '';
    addReasoningPieces(this.#lists, piece);
    for (const call of tool_calls ?? []) this.#addCallPiece(call);
    return said + (refusal ?? '');
  }

  /** Some servers name a call only after its first piece, where the tracker needs the name. */
  #addCallPiece(piece: CallPiece): void {
    this.#callPieces.push(piece);
    if (typeof piece.index !== 'number') return;
    const start = getOrCreate(this.#callStarts, piece.index, () => piece);
    if (start.function.name) return;
    start.function.name = piece.function.name;
    start.id ||= piece.id;
    start.extra_content ??= piece.extra_content;
  }
}
