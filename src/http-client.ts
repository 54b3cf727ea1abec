import { messageOf } from './errors.ts';
import { isObject, parseJson, stringifyJson } from './json.ts';
import { Refusal, type RefusalRecord } from './refusal.ts';

export type QueryValues = Record<string, string | number | undefined>;

/** Talks to a gateway's REST interface. A problem in the answer is thrown as the `Refusal` that it came from. */
export class HttpClient {
  readonly url: string;
  readonly key: string;

  constructor({ url, key }: { url: string; key: string }) {
    this.url = url.replace(/\/+$/, '');
    this.key = key;
  }

  async request<T>(
    method: string,
    path: string,
    { query = {}, body }: { query?: QueryValues; body?: unknown } = {},
  ): Promise<T> {
    const url = new URL(this.url + path);
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) url.searchParams.set(name, String(value));
    const headers = { authorization: `Bearer ${this.key}`, 'content-type': 'application/json' };
    const response = await fetch(url, {
      method,
      headers,
      body: body === undefined ? undefined : stringifyJson(body),
    }).catch((error: Error) => {
      throw new Error(`Taskward at ${url.origin} cannot be reached: ${messageOf(error.cause ?? error)}`, {
        cause: error,
      });
    });
    const json = response.headers.get('content-type')?.includes('json') ? parseJson(await response.text()) : undefined;
    if (response.ok && json !== undefined) return json as T;
    if (!isObject(json) || typeof json.code !== 'string')
      throw new Error(`${url.origin} answered ${response.status}, and not as Taskward does.`);
    const { type: _type, title: _title, status: _status, detail, ...rest } = json;
    throw Refusal.from({ ...rest, message: detail } as RefusalRecord);
  }
}
