import type { Filter } from '../../config/knowledge.ts';
import { fingerprint } from '../../ids.ts';
import type { JsonObject } from '../../json.ts';

/** Metadata is indexed like words, under terms that no word can have. */
const label = (field: string, value: unknown): string => `=${fingerprint(field, String(value))}`;

/** The label of every document that is meant for some task types only. */
export const FOR_SOME_TYPES = '=task_type';

export const labelOfType = (taskType: string): string => label('task_type', taskType);

/** Values compare as text, so `year: 2027` and `year: "2027"` are the same. Each item of a list counts. */
export function labelsOf(metadata: JsonObject): string[] {
  const labels = Object.entries(metadata).flatMap(([field, value]) =>
    [value].flat().flatMap((each) => (typeof each === 'object' ? [] : label(field, each))),
  );
  return Object.hasOwn(metadata, 'task_type') ? [...labels, FOR_SOME_TYPES] : labels;
}

/** A passage passes a filter if it has a label from each of these lists. */
export function labelsAskedBy(filter: Filter): string[][] {
  return Object.entries(filter).map(([field, values]) => [values].flat().map((value) => label(field, value)));
}
