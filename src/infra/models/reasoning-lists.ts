import type { JSONObject, SharedV3ProviderMetadata } from '@ai-sdk/provider';
import { isObject, type JsonObject } from '../../lib/json.ts';

/** Where OpenRouter and LiteLLM put signed and encrypted reasoning in a Chat Completions message. */
const LISTS = ['reasoning_details', 'thinking_blocks'];
const TEXTS = ['text', 'summary', 'thinking'];

export type ReasoningLists = Record<string, JsonObject[]>;

/** A streamed block comes as pieces of its text, and its signature ends it. */
function append(list: JsonObject[], piece: JsonObject): void {
  const last = list.at(-1);
  const field = last && TEXTS.find((name) => typeof last[name] === 'string');
  if (!last || !field || last.signature || last.type !== piece.type || last.index !== piece.index) list.push(piece);
  else Object.assign(last, piece, { [field]: [last[field], piece[field]].join('') });
}

export function addReasoningPieces(lists: ReasoningLists, delta: JsonObject): void {
  for (const name of LISTS) {
    const pieces = delta[name];
    if (Array.isArray(pieces)) for (const piece of pieces.filter(isObject)) append((lists[name] ??= []), piece);
  }
}

/** The library adds the metadata under `openaiCompatible` to the message when that is sent back to the provider. */
export function reasoningListsIn(reply: unknown): SharedV3ProviderMetadata | undefined {
  const [{ message }] = (reply as { choices: [{ message: JsonObject }] }).choices;
  const lists = LISTS.filter((name) => Array.isArray(message[name])).map((name) => [name, message[name]]);
  return lists.length > 0 ? { openaiCompatible: Object.fromEntries(lists) as JSONObject } : undefined;
}
