import type { TemplateScope } from '../../config/prompt-template.ts';
import type { Intent } from '../../config/task-types.ts';
import { MASK } from '../../infra/masking/aliases.ts';
import type { Hit } from '../../lib/contracts/knowledge.ts';
import { mapLeaves } from '../../lib/json.ts';

const MOST_CHARACTERS = 1000;
const PASSAGES = 3;
/** Four words or six Chinese characters are someone's sentence, and not an id or a label. */
const PROSE = /\S\s+\S+\s+\S+\s+\S|\p{sc=Han}{6}/u;

function wordsOf(texts: string[]): string {
  return texts
    .join('\n')
    .slice(0, MOST_CHARACTERS)
    .replace(MASK, ' ')
    .replace(/<\/?data>/g, '')
    .trim();
}

function textsIn(value: unknown): string[] {
  const texts: string[] = [];
  mapLeaves(value, (leaf) => typeof leaf === 'string' && texts.push(leaf.slice(0, MOST_CHARACTERS)));
  return texts;
}

/**
 * What to search for. The last query is the whole step in words. Sentences in its params come before it as a query of
 * their own, since the wording of the goal, which is the same for every case, would otherwise drown them.
 */
export function queriesOf({ description = '', prompt }: Intent, scope: TemplateScope): string[] {
  let goal = '';
  try {
    goal = wordsOf([description, prompt(scope)]);
  } catch {
    // Writing the prompt fails in the same way, and says why.
  }
  const facts = textsIn([scope.params, scope.context]).filter((text) => !goal.includes(text));
  const whole = `${goal}\n${wordsOf(facts)}`.trim() || scope.task.intent.replaceAll('_', ' ');
  const said = wordsOf(textsIn(scope.params).filter((text) => PROSE.test(text)));
  return said && said !== whole ? [said, whole] : [whole];
}

/** The goal finds much the same for every case, so beside someone's own words it is sure of only one place. */
export function bestOf([first = [], goal = []]: Hit[][]): Hit[] {
  const inTurn = [...first.slice(0, 1), ...goal.slice(0, 1), ...first.slice(1), ...goal.slice(1)];
  const isFirst = (hit: Hit): boolean =>
    hit === inTurn.find(({ document_id, text }) => document_id === hit.document_id && text === hit.text);
  return inTurn.filter(isFirst).slice(0, PASSAGES);
}
