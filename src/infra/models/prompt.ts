import type {
  LanguageModelV3FilePart,
  LanguageModelV3Message,
  LanguageModelV3TextPart,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import { isObject } from '../../lib/json.ts';
import { hideLongNumbers } from './long-numbers.ts';
import type { Content, ImagePart, ModelMessage, ReplyPart, TextPart, WithProviderState } from './types.ts';

export interface PromptStyle {
  images: boolean;
  /** Whether a call's arguments go to the provider as text, and not as an object. */
  textArguments: boolean;
}

type UserPart = LanguageModelV3TextPart | LanguageModelV3FilePart;

const IMAGE_TYPES = /^image\/(png|jpeg|webp|gif)$/;

function partsOf<Part>(content: string | Part[]): (Part | TextPart)[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

function userParts(content: Content, { images }: PromptStyle): UserPart[] {
  const note = ({ mimeType, data }: ImagePart): string =>
    `[An image (${mimeType}, ${Buffer.byteLength(data, 'base64')} bytes) that this model cannot be shown.]`;
  return partsOf(content).map((part) => {
    if (part.type === 'text') return { type: 'text', text: part.text };
    if (images && IMAGE_TYPES.test(part.mimeType)) return { type: 'file', mediaType: part.mimeType, data: part.data };
    return { type: 'text', text: note(part) };
  });
}

/** Providers refuse a history with arguments that are not an object. The call's result tells what was wrong with them. */
function argumentsOf(text: string, { textArguments }: PromptStyle): unknown {
  try {
    const value: unknown = JSON.parse(textArguments ? text : hideLongNumbers(text));
    return isObject(value) ? (textArguments ? text : value) : {};
  } catch {
    return {};
  }
}

function optionsOf({ state }: WithProviderState): SharedV3ProviderOptions | undefined {
  return state as SharedV3ProviderOptions | undefined;
}

function assistantPart(part: ReplyPart, style: PromptStyle) {
  const providerOptions = optionsOf(part);
  if (part.type !== 'tool_call') return { type: part.type, text: part.text, providerOptions };
  const input = argumentsOf(part.arguments, style);
  return { type: 'tool-call' as const, toolCallId: part.id, toolName: part.name, input, providerOptions };
}

/** Not every provider takes an image in a tool's result, so images follow the turn's results, in a user message. */
export function toPrompt(messages: ModelMessage[], style: PromptStyle): LanguageModelV3Message[] {
  const prompt: LanguageModelV3Message[] = [];
  const images: UserPart[] = [];
  messages.forEach((message, index) => {
    if (message.role === 'system') return void prompt.push({ role: 'system', content: message.content });
    if (message.role === 'user') return void prompt.push({ role: 'user', content: userParts(message.content, style) });
    if (message.role === 'assistant') {
      const content = partsOf(message.content).map((part) => assistantPart(part, style));
      return void prompt.push({ role: 'assistant', content, providerOptions: optionsOf(message) });
    }
    const parts = userParts(message.content, style);
    const value = parts.map((part) => (part.type === 'text' ? part.text : '[An image, which follows.]')).join('\n');
    const output = { type: message.error ? ('error-text' as const) : ('text' as const), value };
    const result = { type: 'tool-result' as const, toolCallId: message.id, toolName: message.name, output };
    const last = prompt.at(-1);
    if (last?.role === 'tool') last.content.push(result);
    else prompt.push({ role: 'tool', content: [result] });
    for (const part of parts)
      if (part.type === 'file') images.push({ type: 'text', text: `From ${message.name} (${message.id}):` }, part);
    if (images.length > 0 && messages[index + 1]?.role !== 'tool')
      prompt.push({ role: 'user', content: images.splice(0) });
  });
  return prompt;
}
