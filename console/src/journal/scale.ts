import type { Step } from './steps.ts';

/** The longest that a pause is drawn, as a share of the time that tools and models took. */
const LONGEST_PAUSE = 0.04;

/**
 * Maps each time in a journal to its position on the timeline, from 0 to 1. Time spent in tools and models is to scale.
 * Pauses are shortened, because one wait for a person would otherwise leave no room for the calls.
 */
export function scaleOf(steps: Step[]): (at: number) => number {
  const changes = new Map<number, number>();
  const change = (at: number, by: number): unknown => changes.set(at, (changes.get(at) ?? 0) + by);
  for (const { kind, start, end } of steps) {
    const delta = Number(end !== undefined && (kind === 'call' || kind === 'model'));
    change(start, delta);
    change(end ?? start, -delta);
  }
  const moments = [...changes.keys()].sort((a, b) => a - b);
  let activeSteps = 0;
  const spans = moments.map((at, index) => {
    const span = { at, ms: at - (moments[index - 1] ?? at), idle: activeSteps <= 0 };
    activeSteps += changes.get(at) ?? 0;
    return span;
  });
  const activeMs = spans.reduce((sum, { ms, idle }) => (idle ? sum : sum + ms), 0);
  const longestPause = Math.max(5, activeMs * LONGEST_PAUSE);
  let length = 0;
  const positions = new Map<number, number>();
  for (const { at, ms, idle } of spans) {
    length += idle ? Math.min(ms, longestPause) : ms;
    positions.set(at, length);
  }
  return (at) => (positions.get(at) ?? length) / (length || 1);
}
