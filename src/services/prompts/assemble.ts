import type { Template, TemplateScope } from '../../config/prompt-template.ts';
import { clip } from '../../infra/masking/clip.ts';
import type { Prompt } from '../../lib/contracts/tasks.ts';
import { type JsonObject, mapLeaves, stringifyJson } from '../../lib/json.ts';
import { countTokens } from '../../lib/token-estimate.ts';
import { DATA_NOTE, dataBlock, MASK_NOTE } from '../../lib/untrusted-text.ts';

/** Values are not cut shorter than this, so that ids stay whole. */
const SHORTEST_VALUE = 64;
const ORDER = ['background', 'history', 'memory'];

/** Something that a prompt can do without. */
export interface Extra {
  attributes: { name: string } & Record<string, string>;
  text: string;
  source: JsonObject;
}

/** The parts of a prompt, already masked. */
export interface PromptParts {
  goal: Template;
  scope: TemplateScope;
  /** The most wanted first. */
  extras: Extra[];
  instructions?: string;
}

/** The prompt with no value longer than `length`. */
function layOut({ goal, scope, instructions }: PromptParts, extras: Extra[], length: number): string {
  const cut = length === Infinity ? scope : mapLeaves(scope, (v) => (typeof v === 'string' ? clip(v, length) : v));
  const facts = (['context', 'params'] as const)
    .filter((name) => Object.keys(cut[name]).length > 0)
    .map((name) => dataBlock({ name }, clip(stringifyJson(cut[name]), length * 4)));
  const blocks = ORDER.flatMap((name) => extras.filter(({ attributes }) => attributes.name === name))
    .map(({ attributes, text }) => dataBlock(attributes, text))
    .concat(facts);
  const task = goal(cut).trim();
  const holds = (text: string): boolean => [task, ...blocks].some((part) => part.includes(text));
  const notes = [holds('</data>') && DATA_NOTE, holds('***') && MASK_NOTE].filter(Boolean).join(' ');
  return [task, notes, ...blocks, instructions].filter(Boolean).join('\n\n');
}

/**
 * Fits the parts into `budget` tokens, or gives nothing if the operator's own text does not fit. Long values are cut
 * only as far as it takes to leave the extras what they need, or half the budget. An extra is whole or left out.
 */
export function assemble(parts: PromptParts, budget: number): Prompt | undefined {
  const sourcesOf = (extras: Extra[]): JsonObject[] => extras.map(({ source }) => source);
  const whole = layOut(parts, parts.extras, Infinity);
  if (budget === Infinity || countTokens(whole, budget) <= budget)
    return { prompt: whole, sources: sourcesOf(parts.extras) };

  const costs = parts.extras.map(({ attributes, text }) => countTokens(dataBlock(attributes, text)) + 1);
  const reserved = Math.min(
    costs.reduce((sum, cost) => sum + cost, 0),
    budget / 2,
  );
  let length = Infinity;
  let bare = layOut(parts, [], length);
  const uncut = bare;
  while (length > SHORTEST_VALUE && countTokens(bare, budget) > budget - reserved) {
    length = Math.max(SHORTEST_VALUE, Math.floor(Math.min(length * 0.8, budget * 6)));
    bare = layOut(parts, [], length);
  }

  let left = budget - countTokens(bare, budget);
  if (left < 0) return;
  const kept = parts.extras.filter((_extra, at) => (costs[at] as number) <= left && (left -= costs[at] as number) >= 0);
  // An extra may bring a note with it.
  while (countTokens(layOut(parts, kept, length)) > budget) kept.pop();
  const omitted = sourcesOf(parts.extras.filter((extra) => !kept.includes(extra)));
  if (bare !== uncut) omitted.push({ type: 'values' });
  return { prompt: layOut(parts, kept, length), sources: sourcesOf(kept), omitted };
}
