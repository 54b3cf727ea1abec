import { type Model, textOf, type Usage } from '../models/types.ts';
import type { Output } from './output.ts';

export interface Reply {
  text: string;
  truncated: boolean;
  usage: Usage;
}

/** Asks a model once, in its provider's schema mode where there is one. The reply is still to be read. */
export async function askFor(model: Model, output: Output, prompt: string, signal?: AbortSignal): Promise<Reply> {
  const { message, finish, usage } = await model.ask({
    messages: [
      { role: 'system', content: output.prompt },
      { role: 'user', content: prompt },
    ],
    schema: output.schema,
    signal,
  });
  return { text: textOf(message), truncated: finish !== 'stop', usage };
}
