import type { JSONObject, LanguageModelV3CallOptions } from '@ai-sdk/provider';
import type { ModelConfig } from '../../config/models.ts';
import type { JsonObject } from '../../lib/json.ts';
import type { Send } from './http-client.ts';
import { keepingLongNumbers } from './long-numbers.ts';
import type { SchemaDialect } from './provider-schemas.ts';
import type { Generate } from './reply.ts';
import { keepingWholeReplies, streaming } from './streaming.ts';

/** One provider's library, and what differs in calling it. */
export interface Provider {
  generate: Generate;
  dialect: SchemaDialect;
  /** The key under which it reads `providerOptions`. */
  key: string;
  options?: JSONObject;
}

type Load = (config: ModelConfig, send: Send) => Promise<Provider>;

/** An empty key stops a library from sending the one in the environment to a server that was not meant to have it. */
function access({ api_key = '', base_url, headers }: ModelConfig) {
  return { apiKey: api_key, baseURL: base_url, headers };
}

const chat: Load = async (config, send) => {
  const { chatModel } = await import('./chat.ts');
  // The library stores a call's thought signature under the provider's name, but reads it back only from "google".
  const key = 'google';
  const settings = { ...access(config), baseURL: config.base_url ?? 'https://api.openai.com/v1', name: key };
  return { generate: chatModel(config.name, settings, send), dialect: 'compatible', key };
};

const responses: Load = async (config, send) => {
  const { createOpenAI } = await import('@ai-sdk/openai');
  const model = createOpenAI({ ...access(config), fetch: keepingWholeReplies(send) }).responses(config.name);
  // With nothing stored at OpenAI, reasoning comes back encrypted and is kept in the journal.
  return { generate: streaming(model), dialect: 'openai', key: 'openai', options: { store: false } };
};

const anthropic: Load = async (config, send) => {
  const { createAnthropic } = await import('@ai-sdk/anthropic');
  const fetch = keepingLongNumbers(keepingWholeReplies(send));
  const model = createAnthropic({ ...access(config), fetch }).messages(config.name);
  return { generate: streaming(model), dialect: 'anthropic', key: 'anthropic' };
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
  const fetch = keepingLongNumbers(keepingWholeReplies(send));
  const prepare = ({ tools, responseFormat, ...call }: LanguageModelV3CallOptions) => {
    const schemas = tools?.map((tool) => tool.type === 'function' && tool.inputSchema) ?? [];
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
  const generate = streaming({
    doGenerate: (call) => prepare(call).doGenerate(),
    doStream: (call) => prepare(call).doStream(),
  });
  return { generate, dialect: 'gemini', key: 'google' };
};

/**
 * The libraries append a path to `base_url`, so its query is taken off and put back on each request. An address with
 * `api-version` is Azure's, which wants the key in a header of its own. Its portal shows the address with the path.
 */
function withPlainBaseUrl(config: ModelConfig, send: Send): Parameters<Load> {
  const { base_url, api_key, headers } = config;
  if (!base_url) return [config, send];
  const { search, searchParams } = new URL(base_url);
  const isAzure = api_key && searchParams.has('api-version');
  const plain = {
    ...config,
    base_url: base_url.replace(/(?:\/chat\/completions|\/responses)?\/?(?:\?.*)?$/, ''),
    headers: { ...(isAzure && { 'api-key': api_key }), ...headers },
  };
  const withQuery = (url: string): string => (url.includes('?') ? `${url}&${search.slice(1)}` : url + search);
  return [plain, search ? (url, init) => send(withQuery(url as string), init) : send];
}

export function loadProvider(config: ModelConfig, send: Send): Promise<Provider> {
  const { provider, base_url } = config;
  const api = config.api ?? (!base_url || /\/responses(?:\?|$)/.test(base_url) ? 'responses' : 'chat');
  const load = { chat, responses, anthropic, gemini }[provider === 'openai' ? api : provider];
  return load(...withPlainBaseUrl(config, send));
}
