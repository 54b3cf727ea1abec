import { HttpClient } from '../../src/interfaces/client/http-client.ts';
import type { KnowledgeDocument } from '../../src/interfaces/client/types.ts';
import { batches } from '../../src/services/knowledge/batches.ts';
import { createDatabase, findPostgres, startPostgres } from '../../test/support/postgres.ts';
import { KEY, type Running, startTaskward } from './processes.ts';

/** Runs `work` against a new gateway on the named store, unless that is PostgreSQL and it is not installed. */
export async function onStore(
  store: string,
  config: object,
  work: (client: HttpClient, running: Running) => Promise<void>,
): Promise<void> {
  const bin = store === 'PostgreSQL' ? findPostgres() : undefined;
  if (store === 'PostgreSQL' && !bin) return console.log('PostgreSQL is not installed, so its rows are left out.');
  const postgres = bin ? await startPostgres(bin) : undefined;
  let running: Running | undefined;
  try {
    running = await startTaskward({ ...config, store: postgres && (await createDatabase(postgres.url)) });
    await work(new HttpClient({ url: running.url, key: KEY }), running);
  } finally {
    await running?.stop();
    await postgres?.remove();
  }
}

export async function ingest(client: HttpClient, all: Iterable<KnowledgeDocument>): Promise<void> {
  for (const documents of batches(all, 500)) await client.request('POST /knowledge', { body: { documents } });
}

/** How many milliseconds `work` takes. */
export async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}
