import { type Keyring, sha256 } from '../../infra/store/signing/keyring.ts';
import { randomHex } from '../../lib/ids.ts';
import type { Refusal } from '../../lib/refusal.ts';
import type { Clock } from '../../lib/runtime.ts';
import { type Session, unauthenticated } from './caller.ts';

const TOKEN = /^twt_(([\w-]+)\.(\d+)\.([\w-]+))\.([\w-]+)\.([\w-]+)$/;
const SESSION = /^tws_(([\w-]+)\.(\d+)(?:\.\w+)?)\.([\w-]+)$/;
const SESSION_LASTS_MS = 12 * 3_600_000;
/** How long task tokens outlive the secret that signed them. It may have been replaced because it leaked. */
const TOKEN_GRACE_MS = 24 * 3_600_000;

export interface TaskToken {
  taskId: string;
  holder: string;
  generation: number;
}

const encode = (name: string): string => Buffer.from(name).toString('base64url');
const decode = (text: string): string => Buffer.from(text, 'base64url').toString();

/** The credentials that Taskward itself signs: task tokens, and the console's sessions. */
export class TokenSigner {
  readonly #keyring: Keyring;
  readonly #clock: Clock;

  constructor(keyring: Keyring, clock: Clock) {
    this.#keyring = keyring;
    this.#clock = clock;
  }

  token({ taskId, holder, generation }: TaskToken): string {
    const signed = `${taskId}.${generation}.${encode(holder)}`;
    return `twt_${signed}.${this.#keyring.id}.${this.#keyring.sign('token', signed)}`;
  }

  /** `expires` is true for a token whose signing secret has been replaced. */
  readToken(text: string): (TaskToken & { expires: boolean }) | undefined {
    const [, signed, taskId = '', generation, holder = '', keyId = '', signature = ''] = TOKEN.exec(text) ?? [];
    if (!signed || !this.#keyring.verifies('token', signed, keyId, signature)) return;
    const replacedAt = this.#keyring.replacedAt.get(keyId);
    if (this.#clock() < (replacedAt ?? Infinity) + TOKEN_GRACE_MS)
      return { taskId, holder: decode(holder), generation: Number(generation), expires: replacedAt !== undefined };
    throw unauthenticated('This task token is from a secret that was replaced.', 'PATCH the task for a new one.');
  }

  /** Each session is unique, so that signing out of one leaves the others valid. */
  session(key: string, secretTag: string): string {
    const signed = `${encode(key)}.${Math.floor(this.#clock()) + SESSION_LASTS_MS}.${randomHex()}`;
    return `tws_${signed}.${this.#keyring.sign('session', `${signed}.${secretTag}`)}`;
  }

  /** A session, and the name of the key that it acts as. A key that is gone has no secret tag. */
  readSession(text: string, secretTagOf: (key: string) => string): { key: string; session: Session } | undefined {
    const [, signed, name = '', expiresAt, signature = ''] = SESSION.exec(text) ?? [];
    if (!signed) return;
    const secretTag = secretTagOf(decode(name));
    const genuine =
      secretTag && this.#keyring.verifies('session', `${signed}.${secretTag}`, this.#keyring.id, signature);
    if (genuine && Number(expiresAt) > this.#clock())
      return { key: decode(name), session: { digest: sha256(signed), expiresAt: Number(expiresAt) } };
    throw sessionEnded();
  }
}

export function sessionEnded(): Refusal {
  return unauthenticated('This console session has ended.', 'Sign in again.');
}
