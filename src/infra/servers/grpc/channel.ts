import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import {
  type ChannelCredentials,
  type ChannelOptions,
  Client,
  connectivityState,
  credentials,
  Metadata,
  type ServiceError,
} from '@grpc/grpc-js';
import type { GrpcConfig } from '../../../config/api-servers.ts';
import type { Signal } from '../../../lib/cancellation.ts';
import type { HeaderMap } from '../../../lib/mcp/connection.ts';
import { trustedAuthorities } from '../../../lib/network/certificates.ts';
import { proxyFor } from '../../../lib/network/proxy.ts';
import { beforeSending, cancelledFault } from '../abort.ts';
import { ServerFault } from '../fault.ts';

const CONNECT_TIMEOUT_MS = 10_000;

export interface UnaryCall {
  path: string;
  message: Buffer;
  headers: HeaderMap;
  signal?: Signal;
  /** How long the call stays open after `signal` aborts. */
  lingerMs: number;
}

export async function transportSecurity({ tls }: GrpcConfig, dir: string): Promise<ChannelCredentials> {
  if (!tls) return credentials.createInsecure();
  const { ca, key, cert } = tls === true ? {} : tls;
  const { secureContext } = ca || key || cert ? {} : trustedAuthorities();
  if (secureContext) return credentials.createFromSecureContext(secureContext);
  const read = async (file?: string): Promise<Buffer | undefined> => (file ? readFile(resolve(dir, file)) : undefined);
  return credentials.createSsl(await read(ca), await read(key), await read(cert));
}

/** What to connect to, and the options that open a tunnel if that is a proxy. The library reads only some of the variables. */
function routeTo({ grpc: address, tls }: GrpcConfig): [target: string, ChannelOptions] {
  const authority = address.replace(/^dns:\/*/, '');
  const url = URL.parse(`${tls ? 'https' : 'http'}://${authority}`);
  const proxy = url?.pathname === '/' && proxyFor(url);
  if (!proxy) return [address, {}];
  if (proxy.protocol !== 'http:') throw new Error(`gRPC needs an http:// proxy. Add ${url.hostname} to NO_PROXY.`);
  const { hostname, port, username, password } = proxy;
  return [
    `${hostname}:${port || 80}`,
    {
      'grpc.http_connect_target': `dns:${authority}`,
      'grpc.default_authority': authority,
      ...(username && { 'grpc.http_connect_creds': decodeURIComponent(`${username}:${password}`) }),
    },
  ];
}

/** One multiplexed connection that reopens by itself and never repeats a call. */
export class Channel {
  readonly #server: string;
  readonly #address: string;
  readonly #client: Client;

  constructor(server: string, config: GrpcConfig, security: ChannelCredentials) {
    this.#server = server;
    this.#address = config.grpc;
    const [target, tunnel] = routeTo(config);
    this.#client = new Client(target, security, {
      ...tunnel,
      'grpc.enable_retries': 0,
      'grpc.service_config_disable_resolution': 1,
      'grpc.enable_http_proxy': 0,
      'grpc.use_local_subchannel_pool': 1,
      // The default of two minutes would outlast the breaker.
      'grpc.max_reconnect_backoff_ms': 2000,
      'grpc.max_receive_message_length': config.max_response,
    });
  }

  /** gRPC says UNAVAILABLE both before and after sending, so only a call that is held back here provably did not run. */
  async ready(): Promise<void> {
    const channel = this.#client.getChannel();
    const deadline = Date.now() + CONNECT_TIMEOUT_MS;
    for (let state; (state = channel.getConnectivityState(true)) !== connectivityState.READY;) {
      const isWaiting = state === connectivityState.IDLE || state === connectivityState.CONNECTING;
      if (!isWaiting || Date.now() >= deadline) {
        const message = `${this.#server} cannot be reached at ${this.#address}. Check that it is up, and its tls setting.`;
        throw new ServerFault('server_unavailable', message, { mayHaveRun: false, transient: true });
      }
      await new Promise((changed) => channel.watchConnectivityState(state, deadline, changed));
    }
  }

  /** The reply's bytes, or the status that ended the call. */
  async call({ path, message, headers, signal, lingerMs }: UnaryCall): Promise<Buffer | ServiceError> {
    await beforeSending(this.#server, this.ready(), signal);
    if (signal?.aborted) throw cancelledFault(this.#server, false);
    const metadata = Metadata.fromHttp2Headers(headers);
    const same = (bytes: Buffer): Buffer => bytes;
    return new Promise((settle) => {
      let linger: NodeJS.Timeout | undefined;
      const onAbort = (): void => void (linger = setTimeout(() => call.cancel(), lingerMs).unref());
      const call = this.#client.makeUnaryRequest(path, same, same, message, metadata, (error, reply) => {
        clearTimeout(linger);
        signal?.removeEventListener('abort', onAbort);
        settle(error ?? reply!);
      });
      signal?.addEventListener('abort', onAbort);
    });
  }

  close(): void {
    this.#client.close();
  }
}
