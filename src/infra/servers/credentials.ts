import type { CredentialsConfig, OAuthConfig } from '../../config/credentials.ts';
import { messageOf } from '../../lib/errors.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { ServerFault } from './fault.ts';

/** Header values by lower-case name. */
export type HeaderMap = Readonly<Record<string, string>>;

const TOKEN_TIMEOUT_MS = 10_000;
const RENEW_AHEAD_MS = 60_000;
const RENEW_RETRY_MS = 5000;

interface Token {
  headers: HeaderMap;
  renewAt: number;
  expiresAt: number;
}

/** Percent-encodes what a header cannot carry: all but printable ASCII, and spaces at either end. */
export function headerText(text: string): string {
  return text.replace(/[^ -~]+|^ | $/g, (run) => encodeURIComponent(Buffer.from(run).toString()));
}

/** What Taskward presents to one server. Nothing that a caller sent gets in here but the task's user id. */
export class Credentials {
  readonly #server: string;
  readonly #fixed: HeaderMap;
  readonly #oauth?: OAuthConfig;
  readonly #userHeader?: string;
  #token?: Token;
  #renewal?: Promise<Token>;

  constructor(server: string, { headers, oauth, user_header }: CredentialsConfig) {
    this.#server = server;
    this.#fixed = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
    this.#oauth = oauth;
    this.#userHeader = user_header?.toLowerCase();
  }

  /** The headers for one request: at once, unless a token must be fetched first. Rejects with a `ServerFault`. */
  headers(userId?: string): HeaderMap | Promise<HeaderMap> {
    if (!this.#oauth) return this.#withUser(this.#fixed, userId);
    const token = this.#token;
    const now = Date.now();
    if (!token || now >= token.expiresAt) {
      return this.#renew(this.#oauth).then(({ headers }) => this.#withUser(headers, userId));
    }
    if (now >= token.renewAt) {
      token.renewAt = now + RENEW_RETRY_MS;
      // A failure is reported by the first request that finds the token expired.
      this.#renew(this.#oauth).catch(() => {});
    }
    return this.#withUser(token.headers, userId);
  }

  /** Rejects if the token endpoint refuses the client, which no later request would mend. */
  async verify(): Promise<void> {
    try {
      await this.headers();
    } catch (error) {
      if (!(error instanceof ServerFault && error.facts.transient)) throw error;
    }
  }

  /** To be called after a 401, with what `headers` gave. True if asking again would give another token. */
  rejected(sent: HeaderMap): boolean {
    if (this.#token?.headers.authorization === sent.authorization) this.#token = undefined;
    return this.#oauth !== undefined;
  }

  /** Whether a header is Taskward's to set, so that no argument may. */
  owns(header: string): boolean {
    const name = header.toLowerCase();
    return Object.hasOwn(this.#fixed, name) || name === this.#userHeader || (name === 'authorization' && !!this.#oauth);
  }

  #withUser(headers: HeaderMap, userId?: string): HeaderMap {
    if (!this.#userHeader || userId === undefined) return headers;
    // With % encoded too, two users never share a value.
    return { ...headers, [this.#userHeader]: headerText(userId.replaceAll('%', '%25')) };
  }

  #renew(oauth: OAuthConfig): Promise<Token> {
    return (this.#renewal ??= this.#fetchToken(oauth).finally(() => (this.#renewal = undefined)));
  }

  async #fetchToken(oauth: OAuthConfig): Promise<Token> {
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
    const lifetime = Number(expires_in) * 1000 || Infinity;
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
