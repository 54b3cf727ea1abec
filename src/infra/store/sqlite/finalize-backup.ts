import { renameSync, rmSync } from 'node:fs';
import Database from 'better-sqlite3';

/** Moves a closed store to `to` as one file that can be read anywhere. In WAL mode even reading needs side files. */
export function finalizeBackup(file: string, to: string): void {
  const database = new Database(file);
  database.pragma('journal_mode = delete');
  database.close();
  renameSync(file, to);
}

/** Removes what is left of a store that nothing has open. */
export function removeStoreFiles(file: string): void {
  for (const ending of ['', '-wal', '-shm', '.lock']) rmSync(file + ending, { force: true });
}
