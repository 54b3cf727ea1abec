import { messageOf } from '../../../lib/errors.ts';
import { stringifyJson } from '../../../lib/json.ts';
import { LATE_RESULT_MS } from '../../../lib/mcp/results.ts';
import { beforeSending } from '../abort.ts';
import { ServerFault } from '../fault.ts';
import type { McpHttpClient } from './http-client.ts';
import type { MessageHandler, OutgoingMessage, Transport } from './transport.ts';

/** The transport of revision 2024-11-05: everything from the server comes on one stream, which names where to post. */
export class SseTransport implements Transport {
  readonly hasStreams = false;
  readonly #http: McpHttpClient;
  readonly #path: Promise<string>;

  constructor(http: McpHttpClient, handler: MessageHandler) {
    this.#http = http;
    let found: (path: string) => void;
    this.#path = new Promise((resolve) => (found = resolve));
    const stream = http.fetch({
      method: 'GET',
      headers: { accept: 'text/event-stream' },
      onEvent({ event, data }) {
        if (event !== 'endpoint') return handler.receive(data);
        const url = URL.parse(data, http.url.href);
        if (url?.origin === http.url.origin) return found(url.pathname + url.search);
        const message = `${http.name} asked for messages to go to another origin, where its credentials may not.`;
        throw new ServerFault('server_failed', message, { mayHaveRun: false, transient: false });
      },
    });
    void stream
      .then((response) => (response.status === 200 ? 'Its event stream ended.' : http.faultOf(response).message))
      .catch(messageOf)
      .then((reason) => handler.markLost(reason));
  }

  async send({ message, context: { credentials, signal } = {} }: OutgoingMessage): Promise<void> {
    const response = await this.#http.fetch({
      method: 'POST',
      path: await beforeSending(this.#http.name, this.#path, signal),
      headers: { 'content-type': 'application/json' },
      body: stringifyJson(message),
      credentials,
      signal,
      lingerMs: LATE_RESULT_MS,
    });
    if (response.status >= 300) throw this.#http.faultOf(response);
  }

  close(): Promise<void> {
    return this.#http.close();
  }
}
