import type { JSONObject, LanguageModelV3, LanguageModelV3CallOptions } from '@ai-sdk/provider';
import type { ModelConfig } from '../../config/models.ts';
import type { JsonObject } from '../../lib/json.ts';
import { keepingLongNumbers } from './long-numbers.ts';
import type { SchemaDialect } from './provider-schemas.ts';
import { reasoningLists } from './reasoning-lists.ts';

/** One provider's library, and what differs in calling it. */
export interface Provider extends Pick<LanguageModelV3, 'doGenerate' | 'doStream'> {
  dialect: SchemaDialect;
  /** The key under which it reads `providerOptions`. */
  key: string;
  options?: JSONObject;
}

type Load = (config: ModelConfig, send: typeof fetch) => Promise<Provider>;

function methodsOf(model: LanguageModelV3): Pick<Provider, 'doGenerate' | 'doStream'> {
  return { doGenerate: (call) => model.doGenerate(call), doStream: (call) => model.doStream(call) };
}

/** An empty key stops a library from sending the one in the environment to a server that was not meant to have it. */
function access({ api_key = '', base_url, headers }: ModelConfig) {
  return { apiKey: api_key, baseURL: base_url, headers };
}

const chat: Load = async (config, fetch) => {
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  // The library stores a call's thought signature under the provider's name, but reads it back only from "google".
  const key = 'google';
  const provider = createOpenAICompatible({
    ...access(config),
    baseURL: config.base_url ?? 'https://api.openai.com/v1',
    name: key,
    includeUsage: true,
    supportsStructuredOutputs: true,
    metadataExtractor: reasoningLists,
    fetch,
  });
  return { ...methodsOf(provider.chatModel(config.name)), dialect: 'compatible', key };
};

const responses: Load = async (config, fetch) => {
  const { createOpenAI } = await import('@ai-sdk/openai');
  const model = createOpenAI({ ...access(config), fetch }).responses(config.name);
  // With nothing stored at OpenAI, reasoning comes back encrypted and is kept in the journal.
  return { ...methodsOf(model), dialect: 'openai', key: 'openai', options: { store: false } };
};

const anthropic: Load = async (config, send) => {
  const { createAnthropic } = await import('@ai-sdk/anthropic');
  const model = createAnthropic({ ...access(config), fetch: keepingLongNumbers(send) }).messages(config.name);
  return { ...methodsOf(model), dialect: 'anthropic', key: 'anthropic' };
};

interface GeminiBody {
  generationConfig: JsonObject;
  tools?: { functionDeclarations?: JsonObject[] }[];
}

/**
 * The library would reduce schemas to Gemini's OpenAPI subset. So they bypass it, and are written straight into the
 * request fields that take full JSON Schema.
 */
const gemini: Load = async (config, send) => {
  const { createGoogleGenerativeAI } = await import('@ai-sdk/google');
  const prepare = ({ tools, responseFormat, ...call }: LanguageModelV3CallOptions) => {
    const schemas = tools?.map((tool) => tool.type === 'function' && tool.inputSchema) ?? [];
    const fetch = keepingLongNumbers(send);
    const model = createGoogleGenerativeAI({
      ...access(config),
      fetch: (url, init) => {
        const body = JSON.parse(init?.body as string) as GeminiBody;
        for (const [index, tool] of (body.tools?.[0]?.functionDeclarations ?? []).entries())
          tool.parametersJsonSchema = schemas[index];
        if (responseFormat?.type === 'json') body.generationConfig.responseJsonSchema = responseFormat.schema;
        return fetch(url, { ...init, body: JSON.stringify(body) });
      },
    }).languageModel(config.name);
    const bare: LanguageModelV3CallOptions = {
      ...call,
      tools: tools?.map((tool) => ({ ...tool, inputSchema: { type: 'object' } })),
      responseFormat: responseFormat && { type: responseFormat.type },
    };
    return { doGenerate: () => model.doGenerate(bare), doStream: () => model.doStream(bare) };
  };
  return {
    doGenerate: (call) => prepare(call).doGenerate(),
    doStream: (call) => prepare(call).doStream(),
    dialect: 'gemini',
    key: 'google',
  };
};

export function loadProvider(config: ModelConfig, send: typeof fetch): Promise<Provider> {
  const { provider, base_url, api = base_url ? 'chat' : 'responses' } = config;
  return { chat, responses, anthropic, gemini }[provider === 'openai' ? api : provider](config, send);
}
