import type { MetadataExtractor } from '@ai-sdk/openai-compatible';
import type { SharedV3ProviderMetadata } from '@ai-sdk/provider';
import { isObject, type JsonObject } from '../../lib/json.ts';

/** Where OpenRouter and LiteLLM put signed and encrypted reasoning in a Chat Completions message. */
const LISTS = ['reasoning_details', 'thinking_blocks'];
const TEXTS = ['text', 'summary', 'thinking'];

type Lists = Record<string, JsonObject[]>;

/** A streamed block comes as pieces of its text, and its signature ends it. */
function append(list: JsonObject[], piece: JsonObject): void {
  const last = list.at(-1);
  const field = last && TEXTS.find((name) => typeof last[name] === 'string');
  if (!last || !field || last.signature || last.type !== piece.type || last.index !== piece.index) list.push(piece);
  else Object.assign(last, piece, { [field]: [last[field], piece[field]].join('') });
}

function gather(lists: Lists, body: unknown, from: 'message' | 'delta'): Lists {
  const turn = (body as { choices?: Record<string, JsonObject | undefined>[] } | undefined)?.choices?.[0]?.[from];
  for (const name of LISTS) {
    const pieces = turn?.[name];
    if (!Array.isArray(pieces)) continue;
    if (from === 'message') lists[name] = pieces as JsonObject[];
    else for (const piece of pieces.filter(isObject)) append((lists[name] ??= []), piece);
  }
  return lists;
}

/** The library adds the metadata under `openaiCompatible` to the message when that is sent back to the provider. */
function asMetadata(lists: Lists): SharedV3ProviderMetadata | undefined {
  return Object.keys(lists).length > 0 ? ({ openaiCompatible: lists } as SharedV3ProviderMetadata) : undefined;
}

export const reasoningLists: MetadataExtractor = {
  extractMetadata: ({ parsedBody }) => Promise.resolve(asMetadata(gather({}, parsedBody, 'message'))),
  createStreamExtractor() {
    const lists: Lists = {};
    return {
      processChunk: (chunk) => {
        gather(lists, chunk, 'delta');
      },
      buildMetadata: () => asMetadata(lists),
    };
  },
};
