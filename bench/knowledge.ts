// Ingest and search at 100,000 passages, with tool calls going on. The argument picks a store.
import { setTimeout as sleep } from 'node:timers/promises';
import type { HttpClient } from '../src/interfaces/client/http-client.ts';
import type { KnowledgeDocument } from '../src/interfaces/client/types.ts';
import { serveEmbeddings } from '../test/support/embeddings.ts';
import { ingest, onStore, timed } from './support/knowledge.ts';
import { percentile } from './support/load.ts';
import { ECHO } from './support/processes.ts';
import { printTable } from './support/report.ts';

const PASSAGES = Number(process.env.BENCH_PASSAGES ?? 100_000);
const SECTIONS = 5;
const VOCABULARY = 50_000;
const SEARCHES = 100;
const FILTERS = { all: undefined, 'a half': { half: 0 }, 'a hundredth': { hundredth: 0 } };

/** Words by Zipf's law, none of them a stop word, so the commonest stands in nearly every passage. */
function words(seed: number, count: number): string[] {
  let state = seed;
  return Array.from({ length: count }, () => {
    state = Math.imul((state + 0x9e3779b9) ^ (state >>> 15), 0x85ebca6b);
    return `w${Math.floor(VOCABULARY ** ((state >>> 0) / 2 ** 32))}`;
  });
}

const section = (passage: number): string[] => words(passage, 100);

function* documents(): Generator<KnowledgeDocument> {
  for (let id = 0; id < PASSAGES / SECTIONS; id++) {
    const sections = Array.from({ length: SECTIONS }, (_, at) => `## Part\n\n${section(id * SECTIONS + at).join(' ')}`);
    yield { id: `d${id}`, text: sections.join('\n\n'), metadata: { half: id % 2, hundredth: id % 100 } };
  }
}

/** Makes a tool call every 20 ms for as long as `work` takes. */
async function callsDuring(client: HttpClient, work: Promise<unknown>): Promise<Record<string, number>> {
  const times = [];
  const ended = work.then(() => true);
  while (!(await Promise.race([ended, sleep(20, false)]))) {
    const call = { tool_name: 'echo_echo', arguments: { order_id: 'o1', message: `${performance.now()}` } };
    times.push(await timed(() => client.request('POST /mcp/call', { body: call })));
  }
  const [p50, p99, most] = [percentile(times, 0.5), percentile(times, 0.99), percentile(times, 1)];
  return { calls: times.length, 'p50 ms': p50, 'p99 ms': p99, 'slowest ms': most };
}

/** Each query is some words of one passage, so that a fast but wrong search is noticed. */
async function search(client: HttpClient, length: number, options?: object): Promise<Record<string, number>> {
  const times = [];
  let found = 0;
  for (let round = 0; round < SEARCHES; round++) {
    const id = (round * 200) % (PASSAGES / SECTIONS);
    const query = section(id * SECTIONS + (round % SECTIONS))
      .slice(0, length)
      .join(' ');
    const ask = async (): Promise<void> => {
      const { results } = await client.request('POST /knowledge/search', { body: { query, ...options } });
      found += Number(results.some(({ document_id }) => document_id === `d${id}`));
    };
    times.push(await timed(ask));
  }
  return { 'p50 ms': percentile(times, 0.5), 'p95 ms': percentile(times, 0.95), 'in top 3': found / SEARCHES };
}

export async function run(only = ''): Promise<void> {
  // It answers in about a millisecond, which the figures include.
  const endpoint = await serveEmbeddings();
  const config = { servers: { echo: ECHO }, knowledge: { embeddings: endpoint.config } };
  for (const store of ['SQLite', 'PostgreSQL'].filter((name) => name.includes(only))) {
    await onStore(store, config, async (client, running) => {
      const calls = [{ during: 'nothing', ...(await callsDuring(client, sleep(3000))) }];
      const ingesting = timed(() => ingest(client, documents()));
      calls.push({ during: 'the ingest', ...(await callsDuring(client, ingesting)) });
      const rows = [];
      for (const [by, without] of Object.entries({ keywords: ['vectors'], 'keywords and vectors': [] })) {
        for (const [among, filter] of Object.entries(FILTERS))
          rows.push({ by, words: 10, among, ...(await search(client, 10, { filter, without })) });
        rows.push({ by, words: 60, among: 'all', ...(await search(client, 60, { without })) });
      }
      calls.push({ during: 'searches', ...(await callsDuring(client, search(client, 10))) });
      const took = `ingested in ${Math.round((await ingesting) / 1000)} s; ${Math.round(running.memory())} MB resident`;
      printTable(`${store}: search of ${PASSAGES} passages (${took})`, rows);
      printTable(`${store}: tool calls`, calls);
    }).catch((error: Error) => (/pgvector/.test(error.message) ? console.log(error.message) : Promise.reject(error)));
  }
  endpoint.close();
}
