import type { Masker } from '../../infra/masking/masker.ts';
import type { MemoryRow, SummaryRow } from '../../infra/store/tables.ts';
import type { Hit } from '../../lib/contracts/knowledge.ts';
import { type JsonObject, parseJson, stringifyJson } from '../../lib/json.ts';
import type { Extra } from './assemble.ts';

/** What a prompt draws on beyond its own task, best first. */
export interface RetrievedContext {
  passages: Hit[];
  history: SummaryRow[];
  memories: MemoryRow[];
}

/** Returns a user's facts, and tells the masker which of them are sensitive. */
export function learnFacts(masker: Masker, memories: MemoryRow[]): JsonObject {
  const facts = Object.fromEntries(memories.map(({ name, value }) => [name, parseJson(value)]));
  const marked = memories.filter(({ marked }) => marked).map(({ name }) => [name, { 'x-sensitive': true }] as const);
  masker.learn(facts, { properties: Object.fromEntries(marked) });
  return facts;
}

/** The retrieved context, masked, in order of priority: the best passage, the user's facts, and then the rest. */
export function extrasOf({ passages, history }: RetrievedContext, facts: JsonObject, masker: Masker): Extra[] {
  const background = passages.map(({ document_id, title, heading, text, score }): Extra => {
    const shown = masker.mask({
      source: document_id,
      title: heading.startsWith(title) ? heading : [title, heading].filter(Boolean).join(' > '),
    });
    return {
      attributes: { name: 'background', ...shown },
      text: masker.mask(text),
      source: { type: 'document', document_id, title: shown.title, score },
    };
  });
  const past = history.map(({ journal_id: state_id, text }): Extra => ({
    attributes: { name: 'history', source: state_id },
    text: masker.mask(text),
    source: { type: 'task', state_id },
  }));
  const known = masker.mask(facts);
  const names = Object.keys(known);
  const memory = { attributes: { name: 'memory' }, text: stringifyJson(known), source: { type: 'memory', names } };
  return [...background.slice(0, 1), ...(names.length > 0 ? [memory] : []), ...background.slice(1), ...past];
}
