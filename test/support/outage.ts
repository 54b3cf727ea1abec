import Database from 'better-sqlite3';
import { inject } from 'vitest';
import { createDatabase } from './postgres.ts';
import { startRelay } from './relay.ts';
import { project } from './taskward.ts';

/**
 * A project whose store can fail: PostgreSQL is cut off, and SQLite is locked by another program.
 * `fail` gives the function that ends the outage.
 */
export async function projectWithOutages(config, store) {
  const relay = store === 'postgres' && (await startRelay(await createDatabase(inject('postgres'))));
  const home = await project(config, { store: relay ? relay.url : store });
  const fail = () => {
    if (relay) return (relay.cut(), () => (relay.down = false));
    const lock = new Database(home.location).exec('begin immediate');
    return () => lock.close();
  };
  return { home, fail };
}
