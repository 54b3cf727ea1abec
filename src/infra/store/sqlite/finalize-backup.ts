import { renameSync, rmSync } from 'node:fs';
import Database from 'better-sqlite3';

/** Moves a closed store to `to` as one file that can be read anywhere. In WAL mode even reading needs side files. */
export function finalizeBackup(file: string, to: string): void {
  const database = new Database(file);
  database.pragma('journal_mode = delete');
  database.close();
  renameSync(file, to);
}

/** Deletes a closed store and its side files. */
export function removeStoreFiles(file: string): void {
  for (const suffix of ['', '-wal', '-shm', '.lock']) rmSync(file + suffix, { force: true });
}
