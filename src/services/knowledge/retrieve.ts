import type { SearchResponse } from '../../lib/contracts/knowledge.ts';
import { MAX_QUERY_LENGTH } from '../../lib/contracts/limits.ts';
import type { KnowledgeIndex } from './index/index.ts';
import type { LoadedModels } from './models/models.ts';
import { inContext } from './passages.ts';
import type { Search } from './types.ts';

const DEFAULT_TOP_K = 3;
const RERANKED = 10;

const unread = (setting: string): string =>
  `The model in knowledge.${setting} cannot read this script, so it was left out. Choose a multilingual one.`;

/** Keywords and vectors are fused, and then the reranker has its say on the first ten. */
export async function retrieve(index: KnowledgeIndex, models: LoadedModels, search: Search): Promise<SearchResponse> {
  const { topK = DEFAULT_TOP_K, without = [] } = search;
  const embedder = without.includes('vectors') ? undefined : models.embedder;
  const reranker = without.includes('reranker') ? undefined : models.reranker;
  const query = search.query.trim().slice(0, MAX_QUERY_LENGTH).toWellFormed();
  const notices: string[] = [];
  if (!query) return { results: [], notices };

  const vector = await embedder?.query(query);
  if (embedder && !vector) notices.push(unread('embeddings'));
  const embedded = embedder && vector && { model: embedder.id, vector };
  const hits = await index.find({ ...search, query, embedded, topK: reranker ? Math.max(topK, RERANKED) : topK });

  if (reranker && hits.length > 1) {
    const texts = hits.slice(0, RERANKED).map((hit) => inContext(hit.title, hit));
    const chances = await reranker(query, texts);
    if (!chances) notices.push(unread('reranker'));
    // Added to the fused score, so that a reranker that finds none of them an answer leaves the order as it was.
    chances?.forEach((chance, at) => (hits[at]!.score += chance));
  }
  return { results: hits.sort((a, b) => b.score - a.score).slice(0, topK), notices };
}
