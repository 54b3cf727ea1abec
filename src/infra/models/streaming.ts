import type {
  LanguageModelV3,
  LanguageModelV3Content,
  LanguageModelV3Reasoning,
  LanguageModelV3StreamPart,
  LanguageModelV3Text,
  LanguageModelV3ToolCall,
} from '@ai-sdk/provider';
import { endedEarly, type Generate, type GenerateResult, holdsRefusal, type OnPiece, reportedError } from './reply.ts';

type StreamedPart = Omit<LanguageModelV3Text | LanguageModelV3Reasoning, never>;

/** Stops a library from reading a whole reply as a stream. */
class NotAStream extends Error {}

/**
 * Some servers ignore `stream` and answer with the whole reply. That answer is kept under its request's signal, and is
 * given to the unstreamed request that follows with the same signal, so the model is asked only once.
 */
export function keepingWholeReplies(send: typeof fetch): typeof fetch {
  const kept = new WeakMap<AbortSignal, Response>();
  return async (url, init) => {
    const signal = init?.signal as AbortSignal;
    const earlier = kept.get(signal);
    if (earlier) return earlier;
    const response = await send(url, init);
    if (!response.ok || !response.headers.get('content-type')?.startsWith('application/json')) return response;
    kept.set(signal, response);
    throw new NotAStream();
  };
}

/** A provider's library throws a bare `TypeError` on an event about a part that never began. A lost connection has a cause. */
function explainDisorder(error: unknown): never {
  if (!(error instanceof TypeError) || error.cause) throw error;
  throw new Error("Its stream is not in the provider's format.", { cause: error });
}

/** Collects a stream into the result that the same request gives unstreamed. */
async function collectStream(
  stream: AsyncIterable<LanguageModelV3StreamPart>,
  onPiece: OnPiece,
): Promise<GenerateResult> {
  const content: LanguageModelV3Content[] = [];
  const open = new Map<string, StreamedPart>();
  /**
   * Tool calls that have begun. Some libraries never report one that is cut off, but the model must still get a result
   * for it.
   */
  const unfinished = new Map<string, LanguageModelV3ToolCall>();
  let result: GenerateResult | undefined;
  let refused = false;
  for await (const piece of stream) {
    onPiece(piece.type === 'text-delta' ? piece.delta : '');
    if (piece.type === 'raw') refused ||= holdsRefusal(piece.rawValue);
    if (piece.type === 'error') throw reportedError(piece.error);
    if (piece.type === 'tool-input-start')
      unfinished.set(piece.id, { type: 'tool-call', toolCallId: piece.id, toolName: piece.toolName, input: '' });
    const call = piece.type === 'tool-input-delta' && unfinished.get(piece.id);
    if (call) call.input += piece.delta;
    if (piece.type === 'tool-call') {
      unfinished.delete(piece.toolCallId);
      content.push(piece);
    }
    if (piece.type === 'finish') result = { ...piece, content };
    const type = piece.type.split('-')[0];
    if ((type !== 'text' && type !== 'reasoning') || !('id' in piece)) continue;

    const key = `${type} ${piece.id}`;
    let part: StreamedPart | undefined = open.get(key);
    if (!part || piece.type.endsWith('-start')) {
      part = { type, text: '' };
      open.set(key, part);
      content.push(part);
    }
    if ('delta' in piece) part.text += piece.delta;
    if ('providerMetadata' in piece && piece.providerMetadata) part.providerMetadata = piece.providerMetadata;
  }
  const { unified = 'other', raw } = result?.finishReason ?? {};
  if (!result || (unified === 'other' && !raw)) throw endedEarly();
  content.push(...unfinished.values());
  return refused ? { ...result, finishReason: { unified: 'content-filter', raw } } : result;
}

/** A model whose library reads the stream itself. The library's `fetch` must come from `keepingWholeReplies`. */
export function streaming(model: Pick<LanguageModelV3, 'doGenerate' | 'doStream'>): Generate {
  return async (call, refused, onPiece) => {
    if (refused.includes('stream')) return model.doGenerate(call);
    try {
      const { stream } = await model.doStream({ ...call, includeRawChunks: true });
      return await collectStream(stream, onPiece).catch(explainDisorder);
    } catch (error) {
      if (error instanceof NotAStream) return model.doGenerate(call);
      throw error;
    }
  };
}
