import type {
  LanguageModelV3Content,
  LanguageModelV3GenerateResult,
  LanguageModelV3Reasoning,
  LanguageModelV3StreamPart,
  LanguageModelV3Text,
} from '@ai-sdk/provider';
import { showIntegers } from './integers.ts';
import type { Finish, ModelReply, ReplyPart } from './types.ts';

type Result = Omit<LanguageModelV3GenerateResult, 'warnings'>;
type Growing = Omit<LanguageModelV3Text | LanguageModelV3Reasoning, never>;

const FINISH: Record<Result['finishReason']['unified'], Finish> = {
  stop: 'stop',
  'tool-calls': 'tool_calls',
  length: 'length',
  'content-filter': 'filtered',
  error: 'other',
  other: 'other',
};

/** The provider's stream failed or stopped short, which another try may mend. */
export class BrokenStream extends Error {}

function partsOf(part: LanguageModelV3Content): ReplyPart[] {
  const state = part.providerMetadata && { state: part.providerMetadata };
  if (part.type === 'tool-call') {
    const text = showIntegers(part.input).trim() || '{}';
    return [{ type: 'tool_call', id: part.toolCallId, name: part.toolName, arguments: text, ...state }];
  }
  if (part.type !== 'text' && part.type !== 'reasoning') return [];
  return part.text || state ? [{ type: part.type, text: showIntegers(part.text), ...state }] : [];
}

export function toReply({ content, finishReason, usage, providerMetadata }: Result): ModelReply {
  const { openaiCompatible } = providerMetadata ?? {};
  return {
    message: {
      role: 'assistant',
      content: content.flatMap(partsOf),
      ...(openaiCompatible && { state: { openaiCompatible } }),
    },
    finish: FINISH[finishReason.unified],
    usage: {
      input_tokens: usage.inputTokens.total ?? 0,
      output_tokens: usage.outputTokens.total ?? 0,
      cached_tokens: usage.inputTokens.cacheRead ?? 0,
    },
  };
}

/** Gathers a stream into what the same request gives unstreamed. `onPiece` gets the text of each piece, if it has any. */
export async function collect(
  stream: AsyncIterable<LanguageModelV3StreamPart>,
  onPiece: (text: string) => void,
): Promise<Result> {
  const content: LanguageModelV3Content[] = [];
  const open = new Map<string, Growing>();
  let result: Result | undefined;
  for await (const piece of stream) {
    onPiece(piece.type === 'text-delta' ? piece.delta : '');
    if (piece.type === 'error') {
      const { message = String(piece.error) } = piece.error as { message?: string };
      throw new BrokenStream(message, { cause: piece.error });
    }
    if (piece.type === 'tool-call') content.push(piece);
    if (piece.type === 'finish') result = { ...piece, content };
    const type = piece.type.split('-')[0];
    if ((type !== 'text' && type !== 'reasoning') || !('id' in piece)) continue;

    const key = `${type} ${piece.id}`;
    let part: Growing | undefined = open.get(key);
    if (!part || piece.type.endsWith('-start')) {
      part = { type, text: '' };
      open.set(key, part);
      content.push(part);
    }
    if ('delta' in piece) part.text += piece.delta;
    if ('providerMetadata' in piece && piece.providerMetadata) part.providerMetadata = piece.providerMetadata;
  }
  const { unified = 'other', raw } = result?.finishReason ?? {};
  if (!result || (unified === 'other' && !raw)) throw new BrokenStream('The stream ended before the reply did.');
  return result;
}
