import { createHmac, createSecretKey, hash, type KeyObject, timingSafeEqual } from 'node:crypto';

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
    return createHmac('sha256', this.#key).update(`${purpose}\n${text}`).digest('base64url');
  }

  verifies(purpose: string, text: string, keyId: string, signature: string): boolean {
    if (keyId !== this.id) return false;
    const [expected, given] = [Buffer.from(this.sign(purpose, text)), Buffer.from(signature)];
    return expected.length === given.length && timingSafeEqual(expected, given);
  }
}

export function sha256(text: string): string {
  return hash('sha256', text, 'base64url');
}
