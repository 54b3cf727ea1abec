import { existsSync, readFileSync, renameSync } from 'node:fs';
import type { Logger } from 'pino';
import { isPostgresUrl, shownLocation } from '../../config/store-location.ts';
import { EventPages } from '../../core/journal/pages.ts';
import { verifyAll, verifyPage } from '../../core/journal/verify.ts';
import { copyStore } from '../../infra/store/copy/copy.ts';
import { openKeyring, secretFileOf, writePrivately } from '../../infra/store/signing/secrets.ts';
import { Store } from '../../infra/store/store.ts';
import type { Verification } from '../../lib/contracts/audit.ts';
import { MemoryAccount } from '../../lib/memory-account.ts';

export interface CopyReport extends Verification {
  rows: number;
  /** The file that holds the copy's secret, unless that is `TASKWARD_SECRET`. */
  secret_file?: string;
}

/** Backups, restores and moves. Each is one copy, whose every chain is then verified. */
export class Backups {
  readonly #env: NodeJS.ProcessEnv;
  readonly #log: Logger;

  constructor(env: NodeJS.ProcessEnv, log: Logger) {
    this.#env = env;
    this.#log = log;
  }

  /** A backup of either kind of store is a SQLite file. It gets its final name only once it is complete. */
  async backUp(location: string, file: string): Promise<CopyReport> {
    if (isPostgresUrl(file))
      throw new Error('A backup is a file. To copy the store into PostgreSQL, use `store move`.');
    if (existsSync(file)) throw new Error(`${file} exists already. Choose another name.`);
    const { removeStoreFiles, finalizeBackup } = await import('../../infra/store/sqlite/finalize-backup.ts');
    const secret = this.#secretOf(location);
    const partial = `${file}.${process.pid}.partial`;
    try {
      const copied = await this.#copy(location, partial, secret);
      const secret_file = this.#keepSecret(location, file, secret);
      finalizeBackup(partial, file);
      return { ...copied, secret_file };
    } finally {
      removeStoreFiles(partial);
    }
  }

  async restore(file: string, location: string): Promise<CopyReport> {
    const secret = this.#secretOf(file);
    const copied = await this.#copy(file, location, secret);
    return { ...copied, secret_file: this.#keepSecret(file, location, secret) };
  }

  /** The original must be idle, or the copy would miss what is written meanwhile. The original is not changed. */
  async move(location: string, to: string): Promise<CopyReport> {
    this.#secretOf(location);
    const original = await Store.open(location, this.#log);
    try {
      if (await original.processes.anyAlive())
        throw new Error(`Taskward is still running on ${shownLocation(location)}. Stop every replica first.`);
      return await this.restore(location, to);
    } finally {
      await original.close();
    }
  }

  async #copy(from: string, to: string, secret: string): Promise<CopyReport> {
    const rows = await copyStore(from, to);
    const copy = await Store.open(to, this.#log);
    try {
      const keyring = await openKeyring(to, copy, { ...this.#env, TASKWARD_SECRET: secret }, Date.now());
      const source = { store: copy, keyring, pages: new EventPages(copy, new MemoryAccount()) };
      return { rows, ...(await verifyAll((after) => verifyPage(source, after))) };
    } catch (error) {
      throw new Error(`The copy cannot be verified: ${(error as Error).message}`, { cause: error });
    } finally {
      await copy.close();
    }
  }

  #secretOf(location: string): string {
    const isFile = !isPostgresUrl(location);
    if (isFile && !existsSync(location)) throw new Error(`There is no store or backup at ${location}.`);
    if (this.#env.TASKWARD_SECRET) return this.#env.TASKWARD_SECRET;
    if (isFile && existsSync(secretFileOf(location))) return readFileSync(secretFileOf(location), 'utf8').trim();
    throw new Error(`Set TASKWARD_SECRET to the secret that ${shownLocation(location)} is signed with.`);
  }

  /** A secret that Taskward generated is copied too, since its owner may not know that it exists. */
  #keepSecret(from: string, to: string, secret: string): string | undefined {
    if (this.#env.TASKWARD_SECRET) return;
    if (isPostgresUrl(to)) return secretFileOf(from);
    const file = secretFileOf(to);
    const text = `${secret}\n`;
    // A different secret at this path may belong to a store that was moved aside, so it is renamed and kept.
    if (existsSync(file) && readFileSync(file, 'utf8') !== text) renameSync(file, `${file}.${Date.now()}`);
    writePrivately(file, text);
    return file;
  }
}
