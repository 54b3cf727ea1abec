import type { Step } from './steps.ts';

/** The longest that a pause is drawn, as a share of the time that tools and models took. */
const LONGEST_PAUSE = 0.04;

/**
 * Where each moment of a journal lies on its timeline, from 0 to 1. Time in which a tool or a model worked is to
 * scale. Pauses are cut short, or one wait for a person would leave no room for the calls.
 */
export function scaleOf(steps: Step[]): (at: number) => number {
  const changes = new Map<number, number>();
  const change = (at: number, by: number): unknown => changes.set(at, (changes.get(at) ?? 0) + by);
  for (const { kind, start, end } of steps) {
    const works = Number(end !== undefined && (kind === 'call' || kind === 'model'));
    change(start, works);
    change(end ?? start, -works);
  }
  const moments = [...changes.keys()].sort((a, b) => a - b);
  let working = 0;
  const spans = moments.map((at, index) => {
    const span = { at, ms: at - (moments[index - 1] ?? at), idle: working <= 0 };
    working += changes.get(at) ?? 0;
    return span;
  });
  const worked = spans.reduce((sum, { ms, idle }) => (idle ? sum : sum + ms), 0);
  const longest = Math.max(5, worked * LONGEST_PAUSE);
  let length = 0;
  const places = new Map(spans.map(({ at, ms, idle }) => [at, (length += idle ? Math.min(ms, longest) : ms)]));
  return (at) => (places.get(at) ?? length) / (length || 1);
}
