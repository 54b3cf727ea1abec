import { Client } from 'undici';

export interface Request {
  method?: 'GET' | 'POST' | 'DELETE';
  path: string;
  headers?: Record<string, string>;
  body?: unknown;
}

type Headers = Record<string, string | string[] | undefined>;

export class Reply {
  readonly chunks: Buffer[] = [];
  status = 0;
  headers: Headers = {};

  get text(): string {
    return Buffer.concat(this.chunks).toString();
  }
}

/** One keep-alive connection. Every request on it is timed. */
export type Send = (request: Request) => Promise<Reply>;

export interface Figures {
  perSecond: number;
  p50: number;
  p95: number;
  p99: number;
}

export interface Load {
  url: string;
  connections: number;
  seconds: number;
  /** How long to run before measuring. */
  warmUp?: number;
  /** Prepares one connection, and gives the work that it repeats. That work throws if an answer is wrong. */
  open: (send: Send, connection: number) => Promise<(round: number) => Promise<void>>;
}

/** V8 needs some ten thousand calls to optimise a gateway, which on a slow machine takes this long. */
const WARM_UP_SECONDS = 6;

export function percentile(values: number[], share: number): number {
  return Float64Array.from(values).sort()[Math.min(values.length - 1, Math.floor(values.length * share))] ?? NaN;
}

/** The median time of some work that is done `times` times in turn. */
export async function medianMs(times: number, work: (round: number) => Promise<unknown>): Promise<number> {
  const took: number[] = [];
  for (let round = 0; round < times; round++) {
    const began = performance.now();
    await work(round);
    took.push(performance.now() - began);
  }
  return percentile(took, 0.5);
}

/** Uses undici's lowest-level API, so that generating the load takes as little processor time as possible. */
function dispatch(client: Client, { method = 'POST', path, headers, body }: Request): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const reply = new Reply();
    client.dispatch(
      {
        method,
        path,
        headers: { 'content-type': 'application/json', ...headers },
        body: body === undefined ? null : JSON.stringify(body),
      },
      {
        onRequestStart: () => {},
        onResponseStart: (_controller, status, headers) => void Object.assign(reply, { status, headers }),
        onResponseData: (_controller, chunk) => void reply.chunks.push(chunk),
        onResponseEnd: () => resolve(reply),
        onResponseError: (_controller, error) => reject(error),
      },
    );
  });
}

export function withConnection<T>(url: string, work: (send: Send) => Promise<T>): Promise<T> {
  const client = new Client(url, { connectTimeout: 60_000 });
  return work((request) => dispatch(client, request)).finally(() => client.destroy());
}

/** A closed loop: each connection sends its next request when the last is answered. Latencies are in milliseconds. */
export async function measure({ url, connections, seconds, warmUp = WARM_UP_SECONDS, open }: Load): Promise<Figures> {
  const clients = Array.from({ length: connections }, () => new Client(url));
  const latencies: number[] = [];
  let [from, until] = [Infinity, Infinity];
  const timed =
    (client: Client): Send =>
    async (request) => {
      const began = performance.now();
      const reply = await dispatch(client, request);
      const ended = performance.now();
      if (ended >= from && ended < until) latencies.push(ended - began);
      return reply;
    };
  try {
    const works = await Promise.all(clients.map((client, connection) => open(timed(client), connection)));
    from = performance.now() + warmUp * 1000;
    until = from + seconds * 1000;
    await Promise.all(
      works.map(async (work) => {
        for (let round = 0; performance.now() < until; round++) await work(round);
      }),
    );
  } finally {
    await Promise.all(clients.map((client) => client.destroy()));
  }
  const at = (share: number): number => percentile(latencies, share);
  return { perSecond: latencies.length / seconds, p50: at(0.5), p95: at(0.95), p99: at(0.99) };
}

export function expectStatus({ status, text }: Pick<Reply, 'status' | 'text'>, expected: number): string {
  if (status !== expected) throw new Error(`Expected ${expected}, but got ${status}: ${text.slice(0, 500)}`);
  return text;
}
