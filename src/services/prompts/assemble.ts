import type { Template, TemplateScope } from '../../config/prompt-template.ts';
import { clip } from '../../infra/masking/clip.ts';
import type { Prompt } from '../../lib/contracts/tasks.ts';
import { type JsonObject, mapLeaves, stringifyJson } from '../../lib/json.ts';
import { countTokens } from '../../lib/token-estimate.ts';
import { DATA_NOTE, dataBlock, MASK_NOTE } from '../../lib/untrusted-text.ts';

/** Values are not cut shorter than this, so that ids stay whole. */
const SHORTEST_VALUE = 64;
const BLOCK_ORDER = ['background', 'history', 'memory'];

/** An optional block of a prompt, which is left out if it does not fit. */
export interface Extra {
  attributes: { name: string } & Record<string, string>;
  text: string;
  source: JsonObject;
}

/** The parts of a prompt, already masked. */
export interface PromptParts {
  goal: Template;
  scope: TemplateScope;
  /** In order of priority. */
  extras: Extra[];
  instructions?: string;
}

/** Renders the prompt with every value clipped to `length` characters. */
function render({ goal, scope, instructions }: PromptParts, extras: Extra[], length: number): string {
  const clipped = length === Infinity ? scope : mapLeaves(scope, (v) => (typeof v === 'string' ? clip(v, length) : v));
  const facts = (['context', 'params'] as const)
    .filter((name) => Object.keys(clipped[name]).length > 0)
    .map((name) => dataBlock({ name }, clip(stringifyJson(clipped[name]), length * 4)));
  const blocks = BLOCK_ORDER.flatMap((name) => extras.filter(({ attributes }) => attributes.name === name))
    .map(({ attributes, text }) => dataBlock(attributes, text))
    .concat(facts);
  const task = goal(clipped).trim();
  const contains = (text: string): boolean => [task, ...blocks].some((part) => part.includes(text));
  const notes = [contains('</data>') && DATA_NOTE, contains('***') && MASK_NOTE].filter(Boolean).join(' ');
  return [task, notes, ...blocks, instructions].filter(Boolean).join('\n\n');
}

/**
 * Fits the parts into `budget` tokens. Returns undefined if the operator's own text does not fit. Long values are
 * clipped only until the extras have the room that they need, or half the budget. An extra is never clipped.
 */
export function assemble(parts: PromptParts, budget: number): Prompt | undefined {
  const sourcesOf = (extras: Extra[]): JsonObject[] => extras.map(({ source }) => source);
  const whole = render(parts, parts.extras, Infinity);
  if (budget === Infinity || countTokens(whole, budget) <= budget)
    return { prompt: whole, sources: sourcesOf(parts.extras) };

  const costs = parts.extras.map(({ attributes, text }) => countTokens(dataBlock(attributes, text)) + 1);
  const reserved = Math.min(
    costs.reduce((sum, cost) => sum + cost, 0),
    budget / 2,
  );
  let length = Infinity;
  let bare = render(parts, [], length);
  const uncut = bare;
  while (length > SHORTEST_VALUE && countTokens(bare, budget) > budget - reserved) {
    length = Math.max(SHORTEST_VALUE, Math.floor(Math.min(length * 0.8, budget * 6)));
    bare = render(parts, [], length);
  }

  let remaining = budget - countTokens(bare, budget);
  if (remaining < 0) return;
  const kept: Extra[] = [];
  for (const [index, extra] of parts.extras.entries()) {
    const cost = costs[index] as number;
    if (cost > remaining) continue;
    kept.push(extra);
    remaining -= cost;
  }
  // An extra can add the note about data blocks or masks, which its cost does not include.
  while (countTokens(render(parts, kept, length)) > budget) kept.pop();
  const omitted = sourcesOf(parts.extras.filter((extra) => !kept.includes(extra)));
  if (bare !== uncut) omitted.push({ type: 'values' });
  return { prompt: render(parts, kept, length), sources: sourcesOf(kept), omitted };
}
