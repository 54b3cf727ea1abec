import type { CredentialsConfig, OAuthConfig } from '../../config/credentials.ts';
import { asNumber } from '../../lib/coerce.ts';
import { messageOf } from '../../lib/errors.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import type { Credentials, HeaderMap } from '../../lib/mcp/connection.ts';
import { ServerFault } from './fault.ts';

const TOKEN_TIMEOUT_MS = 10_000;
const RENEW_AHEAD_MS = 60_000;
const RENEW_RETRY_MS = 5000;

interface AccessToken {
  headers: HeaderMap;
  renewAt: number;
  expiresAt: number;
}

/** Percent-encodes what a header cannot carry: all but printable ASCII, and spaces at either end. */
export function headerText(text: string): string {
  return text.replace(/[^ -~]+|^ | $/g, (run) => encodeURIComponent(Buffer.from(run).toString()));
}

/** The credentials that the config gives for one server. Nothing that a caller sent gets in here but the user's id. */
export class ServerCredentials implements Credentials {
  readonly #server: string;
  readonly #fixed: HeaderMap;
  readonly #oauth?: OAuthConfig;
  readonly #userHeader?: string;
  #token?: AccessToken;
  #renewal?: Promise<AccessToken>;

  constructor(server: string, { headers = {}, oauth, user_header }: Partial<CredentialsConfig>) {
    this.#server = server;
    this.#fixed = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
    this.#oauth = oauth;
    this.#userHeader = user_header?.toLowerCase();
  }

  headers(): HeaderMap | Promise<HeaderMap> {
    if (!this.#oauth) return this.#fixed;
    const token = this.#token;
    const now = Date.now();
    if (!token || now >= token.expiresAt) return this.#renew(this.#oauth).then(({ headers }) => headers);
    if (now >= token.renewAt) {
      token.renewAt = now + RENEW_RETRY_MS;
      // A failure is reported by the first request that finds the token expired.
      this.#renew(this.#oauth).catch(() => {});
    }
    return token.headers;
  }

  /** The same with the user's id, if the config names a header for it. */
  forUser(userId: string | undefined): Credentials {
    const name = this.#userHeader;
    if (!name || userId === undefined) return this;
    // With % encoded too, two users never share a value.
    const withUser = (headers: HeaderMap): HeaderMap => ({
      ...headers,
      [name]: headerText(userId.replaceAll('%', '%25')),
    });
    return {
      headers: () => {
        const headers = this.headers();
        return headers instanceof Promise ? headers.then(withUser) : withUser(headers);
      },
      rejected: (sent) => this.rejected(sent),
    };
  }

  /** Rejects if the token endpoint refuses the client, which no later request would mend. */
  async verify(): Promise<void> {
    try {
      await this.headers();
    } catch (error) {
      if (!(error instanceof ServerFault && error.details.transient)) throw error;
    }
  }

  rejected(sent: HeaderMap): boolean {
    if (this.#token?.headers.authorization === sent.authorization) this.#token = undefined;
    return this.#oauth !== undefined;
  }

  /** Whether a header is Taskward's to set, so that no argument may. */
  owns(header: string): boolean {
    const name = header.toLowerCase();
    return Object.hasOwn(this.#fixed, name) || name === this.#userHeader || (name === 'authorization' && !!this.#oauth);
  }

  #renew(oauth: OAuthConfig): Promise<AccessToken> {
    return (this.#renewal ??= this.#fetchToken(oauth).finally(() => (this.#renewal = undefined)));
  }

  async #fetchToken(oauth: OAuthConfig): Promise<AccessToken> {
    const fault = (reason: string, transient: boolean): ServerFault =>
      new ServerFault('server_unavailable', `No OAuth token could be had for ${this.#server}: ${reason}.`, {
        mayHaveRun: false,
        transient,
      });
    const askedAt = Date.now();
    const response = await requestToken(oauth).catch((error: Error) => {
      throw fault(messageOf(error.cause ?? error), true);
    });
    const body: unknown = await response.json().catch(() => undefined);
    const { access_token, expires_in, error }: JsonObject = isObject(body) ? body : {};
    if (!response.ok) {
      // Only the code is repeated, since a description may quote the request.
      const code = typeof error === 'string' && /^\w{1,64}$/.test(error) ? ` (${error})` : '';
      const { status } = response;
      throw fault(`the token endpoint answered ${status}${code}`, status >= 500 || status === 429);
    }
    if (typeof access_token !== 'string' || !/^[ -~]+$/.test(access_token)) {
      throw fault('the answer holds no access_token', false);
    }
    const lifetime = asNumber(expires_in) * 1000 || Infinity;
    return (this.#token = {
      headers: { ...this.#fixed, authorization: `Bearer ${access_token}` },
      renewAt: askedAt + lifetime - Math.min(RENEW_AHEAD_MS, lifetime / 2),
      expiresAt: askedAt + lifetime,
    });
  }
}

/** The client credentials grant of RFC 6749, section 4.4. */
function requestToken(oauth: OAuthConfig): Promise<Response> {
  const { token_url, client_id, client_secret, scope, client_auth, params } = oauth;
  const basic = btoa(`${encodeURIComponent(client_id)}:${encodeURIComponent(client_secret)}`);
  return fetch(token_url, {
    method: 'POST',
    redirect: 'manual',
    signal: AbortSignal.timeout(TOKEN_TIMEOUT_MS),
    headers: { accept: 'application/json', ...(client_auth === 'basic' && { authorization: `Basic ${basic}` }) },
    body: new URLSearchParams({
      grant_type: 'client_credentials',
      ...(scope && { scope }),
      ...(client_auth === 'body' && { client_id, client_secret }),
      ...params,
    }),
  });
}
