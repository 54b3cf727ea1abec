import type { Extraction } from './extraction.ts';
import { CONTESTED } from './tree.ts';

/** The fields that a reply gave in more than one way, with their reasons. They may be optional, or filled by a rule. */
export function contestedFields({ _reasons, _dropped }: Extraction): [path: string, reason: string][] {
  return Object.entries({ ..._reasons, ..._dropped }).filter(([, reason]) => reason.includes(CONTESTED.reason));
}

/** What a model is told when it is asked for its value again. */
export function correctionFor(extraction: Extraction): string {
  const faults = new Map([...Object.entries(extraction._reasons), ...contestedFields(extraction)]);
  return [
    'Your reply does not give the value that was asked for.',
    ...[...faults].map(([path, reason]) => `- ${path || 'the value'}: ${reason}`),
    'Reply again with the whole value, once, and with no other JSON.',
  ].join('\n');
}
