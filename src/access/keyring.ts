import { createHmac, createSecretKey, hash, type KeyObject, timingSafeEqual } from 'node:crypto';

const HALF = 43;

/** Signs with `TASKWARD_SECRET`. Every signature names its purpose, so that one cannot stand in for another. */
export class Keyring {
  /** Names the key in what it signs, without giving the secret away. */
  readonly id: string;
  readonly #key: KeyObject;

  constructor(secret: string) {
    this.#key = createSecretKey(secret, 'utf8');
    this.id = this.sign('key-id', '').slice(0, 8);
  }

  sign(purpose: string, text: string): string {
    return this.signTwice(purpose, text)[0];
  }

  /** Two signatures for the price of one: the halves of an HMAC-SHA-512. Neither can be worked out from the other. */
  signTwice(purpose: string, text: string): [string, string] {
    const whole = createHmac('sha512', this.#key).update(`${purpose}\n${text}`).digest('base64url');
    return [whole.slice(0, HALF), whole.slice(HALF)];
  }

  /** The twin of a first signature, if that signature is right. */
  twinOf(purpose: string, text: string, keyId: string, signature: string): string | undefined {
    if (keyId !== this.id) return undefined;
    const [first, second] = this.signTwice(purpose, text);
    const [expected, given] = [Buffer.from(first), Buffer.from(signature)];
    return expected.length === given.length && timingSafeEqual(expected, given) ? second : undefined;
  }

  verifies(purpose: string, text: string, keyId: string, signature: string): boolean {
    return this.twinOf(purpose, text, keyId, signature) !== undefined;
  }
}

export function sha256(text: string): string {
  return hash('sha256', text, 'base64url');
}
