import type {
  LanguageModelV3CallOptions,
  LanguageModelV3Content,
  LanguageModelV3GenerateResult,
} from '@ai-sdk/provider';
import { asNumber, asText } from '../../lib/coerce.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { type Refusal, refuse } from '../../lib/refusal.ts';
import { showLongNumbers } from './long-numbers.ts';
import type { OptionalField } from './refused-fields.ts';
import type { FinishReason, ModelReply, ReplyPart } from './types.ts';

export type GenerateResult = Omit<LanguageModelV3GenerateResult, 'warnings'>;

/** Is called for each piece of a reply, with its text or an empty string. */
export type OnPiece = (text: string) => void;

/** Makes one request to a provider, without the `refused` fields. */
export type Generate = (
  call: LanguageModelV3CallOptions & { abortSignal: AbortSignal },
  refused: readonly OptionalField[],
  onPiece: OnPiece,
) => Promise<GenerateResult>;

/** The providers' finish reasons for a reply that the model itself ended. */
const NORMAL_FINISH = /^(?:stop|stop_sequence|end_turn|eos|eos_token|tool_calls|tool_use|function_call)$/i;

/** The parts of OpenAI's two formats that can hold a refusal, in a whole reply or in a piece of a stream. */
interface MayRefuse {
  type?: string;
  output?: unknown;
  choices?: { message?: { refusal?: unknown } }[];
}

/** The provider's stream failed or ended early. A retry may succeed. */
export class BrokenStream extends Error {}

export function endedEarly(): BrokenStream {
  return new BrokenStream('The stream ended before the reply did.');
}

/** An error that the provider sent in its stream. */
export function reportedError(report: unknown): BrokenStream {
  const { error = report } = isObject(report) ? report : {};
  const { message = error } = isObject(error) ? error : {};
  return new BrokenStream(asText(message), { cause: report });
}

/** The failure to report for a reply that the model did not bring to its end. */
export function checkComplete({ finish, cause }: ModelReply): Refusal | undefined {
  if (finish === 'stop' || finish === 'tool_calls') return;
  const ending = {
    length: 'hit its length limit',
    filtered: "was stopped by the provider's filter",
    other: 'was ended early by the provider',
  }[finish];
  return refuse('model_failed', `The model's reply ${ending}${cause ? ` (${cause})` : ''}.`);
}

/** The libraries report a refusal as a normal finish if the reply also has a tool call, so the raw response is read. */
export function holdsRefusal(raw: unknown): boolean {
  const { type, output, choices } = (raw ?? {}) as MayRefuse;
  if (type === 'response.refusal.delta' || choices?.[0]?.message?.refusal) return true;
  const objectsIn = (list: unknown): JsonObject[] => (Array.isArray(list) ? list.filter(isObject) : []);
  return objectsIn(output).some(({ content }) => objectsIn(content).some((part) => part.type === 'refusal'));
}

function finishOf({ content, finishReason: { unified, raw }, response }: GenerateResult): FinishReason {
  if (unified === 'content-filter' || holdsRefusal(response?.body)) return 'filtered';
  if (unified === 'length') return 'length';
  if (unified === 'error' || (raw && !NORMAL_FINISH.test(raw))) return 'other';
  if (content.some(({ type }) => type === 'tool-call')) return 'tool_calls';
  return unified === 'other' && !raw ? 'other' : 'stop';
}

function partsOf(part: LanguageModelV3Content): ReplyPart[] {
  const state = part.providerMetadata && { state: part.providerMetadata };
  if (part.type === 'tool-call') {
    const text = showLongNumbers(part.input).trim();
    return [{ type: 'tool_call', id: part.toolCallId, name: part.toolName, arguments: text, ...state }];
  }
  if (part.type !== 'text' && part.type !== 'reasoning') return [];
  return part.text || state ? [{ type: part.type, text: showLongNumbers(part.text), ...state }] : [];
}

/** Whatever a provider reports, a count stays a whole number that is safe to add up. */
function tokenCount(reported: number | undefined): number {
  return Math.min(Math.max(0, Math.round(asNumber(reported)) || 0), 2 ** 31 - 1);
}

export function toReply(result: GenerateResult): ModelReply {
  const { content, usage, providerMetadata } = result;
  const { openaiCompatible } = providerMetadata ?? {};
  const finish = finishOf(result);
  const { raw } = result.finishReason;
  return {
    message: {
      role: 'assistant',
      content: content.flatMap(partsOf),
      ...(openaiCompatible && { state: { openaiCompatible } }),
    },
    finish,
    ...(raw && !NORMAL_FINISH.test(raw) && { cause: raw.slice(0, 100) }),
    usage: {
      input_tokens: tokenCount(usage.inputTokens.total),
      output_tokens: tokenCount(usage.outputTokens.total),
      cached_tokens: tokenCount(usage.inputTokens.cacheRead),
    },
  };
}
