import type { TemplateScope } from '../../config/prompt-template.ts';
import type { Intent } from '../../config/task-types.ts';
import { MASK } from '../../infra/masking/aliases.ts';
import type { Hit } from '../../lib/contracts/knowledge.ts';
import { stringsIn } from './strings.ts';

const MAX_CHARACTERS = 1000;
const MAX_PASSAGES = 3;
/** Four words or six Chinese characters are someone's sentence, and not an id or a label. */
const PROSE = /\S\s+\S+\s+\S+\s+\S|\p{sc=Han}{6}/u;

function wordsOf(texts: string[]): string {
  return texts
    .join('\n')
    .slice(0, MAX_CHARACTERS)
    .replace(MASK, ' ')
    .replace(/<\/?data>/g, '')
    .trim();
}

function clippedStringsIn(value: unknown): string[] {
  return stringsIn(value).map((text) => text.slice(0, MAX_CHARACTERS));
}

/**
 * The search queries for an intent. The last is made of its whole prompt and values. Sentences in its params also get a
 * query of their own, which comes first, since the fixed wording of the prompt would otherwise outweigh them.
 */
export function queriesOf({ description = '', prompt }: Intent, scope: TemplateScope): string[] {
  let goal = '';
  try {
    goal = wordsOf([description, prompt(scope)]);
  } catch {
    // Building the prompt will fail in the same way, and reports the cause.
  }
  const facts = clippedStringsIn([scope.params, scope.context]).filter((text) => !goal.includes(text));
  const whole = `${goal}\n${wordsOf(facts)}`.trim() || scope.task.intent.replaceAll('_', ' ');
  const prose = wordsOf(clippedStringsIn(scope.params).filter((text) => PROSE.test(text)));
  return prose && prose !== whole ? [prose, whole] : [whole];
}

/**
 * Merges the hits of the queries. The prompt's query finds much the same for every task, so beside a query for the
 * user's own words it is sure of only one hit.
 */
export function bestOf([first = [], goal = []]: Hit[][]): Hit[] {
  const interleaved = [...first.slice(0, 1), ...goal.slice(0, 1), ...first.slice(1), ...goal.slice(1)];
  const isFirst = (hit: Hit): boolean =>
    hit === interleaved.find(({ document_id, text }) => document_id === hit.document_id && text === hit.text);
  return interleaved.filter(isFirst).slice(0, MAX_PASSAGES);
}
