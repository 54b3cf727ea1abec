import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Config } from '../config/load.ts';
import { isPostgresUrl } from '../store/location.ts';
import type { Store } from '../store/store.ts';
import { Keyring } from './keyring.ts';

export interface KeptSecret {
  value: string;
  file: string;
  /** Whether it was made just now. */
  fresh: boolean;
}

export function randomSecret(prefix = ''): string {
  return prefix + randomBytes(32).toString('base64url');
}

/** Writes a file that only this user can read. It is whole or absent, even after a crash. */
export function writePrivately(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(`${file}.${process.pid}`, text, { mode: 0o600, flush: true });
  renameSync(`${file}.${process.pid}`, file);
}

function keptSecret(file: string, prefix?: string): KeptSecret {
  const fresh = !existsSync(file);
  if (fresh) writePrivately(file, `${randomSecret(prefix)}\n`);
  const value = readFileSync(file, 'utf8').trim();
  if (!value) throw new Error(`${file} is empty. Restore it, or remove it to have a new one made.`);
  return { value, file, fresh };
}

/** The key of a config that names none. */
export function adminKey({ dataDir }: Config): KeptSecret {
  return keptSecret(join(dataDir, 'admin.key'), 'twk_');
}

/** The keyring of this store. A secret other than the one that its journal was signed with stops the start. */
export async function openKeyring(config: Config, store: Store, env: NodeJS.ProcessEnv): Promise<Keyring> {
  const given = env.TASKWARD_SECRET;
  if (!given && isPostgresUrl(config.store)) {
    throw new Error(
      'TASKWARD_SECRET must be set with PostgreSQL. Make one with `openssl rand -base64 32`, and keep it.',
    );
  }
  const file = `${config.store}.secret`;
  const keyring = new Keyring(given || keptSecret(file).value);
  if ((await store.setting('key_id', keyring.id)) === keyring.id) return keyring;
  const source = given ? 'TASKWARD_SECRET' : `The secret in ${file}`;
  throw new Error(
    `${source} is not the secret that this store's journal is signed with. Set TASKWARD_SECRET to that one.`,
  );
}
