import type { SearchResponse } from '../../lib/contracts/knowledge.ts';
import { MAX_QUERY_LENGTH } from '../../lib/contracts/limits.ts';
import type { KnowledgeIndex } from './index/index.ts';
import type { LoadedModels } from './models/models.ts';
import { inContext } from './passages.ts';
import type { Search } from './types.ts';

const DEFAULT_TOP_K = 3;
const RERANKED_HITS = 10;

const unreadableNotice = (setting: string): string =>
  `The model in knowledge.${setting} cannot read this script, so it was left out. Choose a multilingual one.`;

/** Hybrid search: the keyword and vector scores are fused, and then the reranker rescores the first ten hits. */
export async function retrieve(index: KnowledgeIndex, models: LoadedModels, search: Search): Promise<SearchResponse> {
  const { topK = DEFAULT_TOP_K, without = [] } = search;
  const embedder = without.includes('vectors') ? undefined : models.embedder;
  const reranker = without.includes('reranker') ? undefined : models.reranker;
  const query = search.query.trim().slice(0, MAX_QUERY_LENGTH).toWellFormed();
  const notices: string[] = [];
  if (!query) return { results: [], notices };

  const vector = await embedder?.query(query);
  if (embedder && !vector) notices.push(unreadableNotice('embeddings'));
  const embedded = embedder && vector && { model: embedder.id, vector };
  const hits = await index.find({ ...search, query, embedded, topK: reranker ? Math.max(topK, RERANKED_HITS) : topK });

  if (reranker && hits.length > 1) {
    const texts = hits.slice(0, RERANKED_HITS).map((hit) => inContext(hit.title, hit));
    const probabilities = await reranker(query, texts);
    if (!probabilities) notices.push(unreadableNotice('reranker'));
    // This is added to the fused score, so that the order stays as it was if the reranker finds none of them relevant.
    probabilities?.forEach((probability, position) => (hits[position]!.score += probability));
  }
  return { results: hits.sort((a, b) => b.score - a.score).slice(0, topK), notices };
}
