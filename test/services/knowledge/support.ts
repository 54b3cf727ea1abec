import { inject, onTestFinished } from 'vitest';
import { serveEmbeddings } from '../../support/embeddings.ts';
import { queryPostgres } from '../../support/postgres.ts';
import { embedTaskward } from '../../support/taskward.ts';

const hasPgvector =
  !!inject('postgres') &&
  (await queryPostgres(inject('postgres'), `select 1 from pg_available_extensions where name = 'vector'`)).length > 0;

export function lacksVectors(store) {
  if (store === 'sqlite' || hasPgvector) return false;
  console.warn('This PostgreSQL has no pgvector, so its tests of embeddings are skipped.');
  return true;
}

export async function startEmbeddings(synonyms, dimensions) {
  const endpoint = await serveEmbeddings(synonyms, dimensions);
  onTestFinished(endpoint.close);
  return endpoint;
}

/** A gateway, with short ways to add documents and to see which ones a search finds. */
export async function library(config = {}, options = {}) {
  const taskward = await embedTaskward(config, options);
  const ok = async (path, body) => {
    const answer = await taskward.post(path, body);
    if (answer.status !== 200) throw new Error(answer.text);
    return answer.body;
  };
  const search = (query, rest) => ok('/knowledge/search', { query, ...rest });
  return {
    ...taskward,
    add: (...documents) => ok('/knowledge', { documents }),
    search,
    ids: async (query, rest) => (await search(query, rest)).results.map(({ document_id }) => document_id),
  };
}
