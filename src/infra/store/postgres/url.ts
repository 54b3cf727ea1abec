import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ConnectionOptions } from 'node:tls';
import { hasUnescapedPassword } from '../../../config/store-location.ts';
import { messageOf } from '../../../lib/errors.ts';
import { ESCAPE_ADVICE } from './errors.ts';

/** For each `sslmode`, whether a connection is encrypted, in the order in which libpq tries. */
const ATTEMPTS = {
  disable: [false],
  allow: [false, true],
  prefer: [true, false],
  require: [true],
  'verify-ca': [true],
  'verify-full': [true],
};

type SslMode = keyof typeof ATTEMPTS;

/** The values of node-postgres's own `ssl` parameter. */
const SSL_VALUES: Record<string, string> = { true: 'verify-full', 1: 'verify-full', false: 'disable', 0: 'disable' };

/** A `postgres://` URL whose TLS parameters are read as libpq reads them. node-postgres gives them other meanings. */
export class PostgresUrl {
  /** The URL without its TLS parameters. */
  readonly connectionString: string;
  readonly #params: Map<string, string>;
  readonly #mode: SslMode;
  /** The file of trusted authorities. */
  readonly #root: string | undefined;

  constructor(url: string) {
    const [address = '', ...rest] = url.split('?');
    const query = rest.join('?');
    // Of a parameter that is given twice, libpq takes the last.
    this.#params = new Map(new URLSearchParams(query));
    const others = query.split('&').filter((pair) => !pair.startsWith('ssl'));
    this.connectionString = `${address}?${others.join('&')}`;
    // node-postgres would drop the rest of a `password` parameter from its `#` on.
    if (hasUnescapedPassword(url) || others.some((pair) => /^password=.*#/.test(pair)))
      throw new Error(`the password in its URL has a character that must be escaped. ${ESCAPE_ADVICE}`);

    const root = this.param('sslrootcert');
    const mode = this.#chosenMode() ?? 'prefer';
    if (!Object.hasOwn(ATTEMPTS, mode) && mode !== 'no-verify')
      throw new Error(`sslmode is "${mode}", and must be one of ${Object.keys(ATTEMPTS).join(', ')}.`);
    if (root === 'system' && mode !== 'verify-full') throw new Error('sslrootcert=system needs sslmode=verify-full.');
    const usual = join(homedir(), '.postgresql', 'root.crt');
    if (root !== 'system' && mode !== 'no-verify') this.#root = root ?? (existsSync(usual) ? usual : undefined);
    // Anyone can get a certificate from a public authority, so without a private one the host's name is checked too.
    const isPublic = mode === 'verify-ca' && !this.#root;
    const host = this.#params.get('host') ?? (/^[^/]*\/\/(?:[^/]*@)?([^/]*)/.exec(address)?.[1] || process.env.PGHOST);
    const isSocket = /^(\/|%2f)/i.test(host ?? '');
    if (!isSocket && host?.includes(','))
      throw new Error('its URL names several hosts. Give one address that always leads to the primary.');
    if (isSocket) this.#mode = 'disable';
    else this.#mode = isPublic ? 'verify-full' : mode === 'no-verify' ? 'require' : (mode as SslMode);
  }

  /** A parameter from the URL, or else from its environment variable, such as `PGSSLMODE`. */
  param(name: string): string | undefined {
    return this.#params.get(name) || process.env[`PG${name.toUpperCase()}`] || undefined;
  }

  /** Whether to encrypt, for each way to connect that may be tried, in order. */
  get attempts(): boolean[] {
    return ATTEMPTS[this.#mode];
  }

  /** Set if the URL asks for TLS in a way that lets another server pose as the database. */
  get warning(): string | undefined {
    if (!this.#chosenMode() || this.#mode === 'disable' || this.#mode === 'verify-full') return undefined;
    const unchecked =
      this.#root && !this.attempts.includes(false) ? 'the name in its certificate' : 'who the server is';
    return `The store's sslmode=${this.#mode} does not check ${unchecked}. Set sslmode=verify-full, with sslrootcert if its authority is private.`;
  }

  /** Reads the files anew, since certificates are renewed while the process runs. */
  tlsOptions(): ConnectionOptions {
    const checksName = this.#mode === 'verify-full';
    return {
      ca: read('sslrootcert', this.#root),
      crl: read('sslcrl', this.param('sslcrl')),
      cert: read('sslcert', this.param('sslcert')),
      key: read('sslkey', this.param('sslkey')),
      passphrase: this.#params.get('sslpassword'),
      rejectUnauthorized: checksName || this.#root !== undefined,
      ...(!checksName && { checkServerIdentity: () => undefined }),
    };
  }

  /** A URL that has no `sslmode` but names a certificate, or says `ssl=true`, gets every check. */
  #chosenMode(): string | undefined {
    const params = this.#params;
    const ssl = params.get('ssl');
    const impliesTls = ['sslrootcert', 'sslcert', 'sslkey'].some((name) => params.get(name));
    const needsTls = this.param('sslrootcert') === 'system' || this.param('sslnegotiation') === 'direct';
    if (params.get('sslmode')) return this.param('sslmode');
    if (impliesTls) return 'verify-full';
    if (ssl) return SSL_VALUES[ssl] ?? ssl;
    return this.param('sslmode') ?? (needsTls ? 'verify-full' : undefined);
  }
}

function read(parameter: string, file: string | undefined): Buffer | undefined {
  try {
    return file === undefined ? undefined : readFileSync(file);
  } catch (error) {
    throw new Error(`${parameter} cannot be read: ${messageOf(error)}`, { cause: error });
  }
}
