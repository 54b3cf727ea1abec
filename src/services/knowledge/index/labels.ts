import type { Filter } from '../../../lib/contracts/knowledge.ts';
import { fingerprint } from '../../../lib/ids.ts';
import type { JsonObject } from '../../../lib/json.ts';
import type { Search } from '../types.ts';

/** A label is a metadata value in the inverted index. It starts with `=`, so it cannot be confused with a word. */
const label = (field: string, value: unknown): string => `=${fingerprint(field, String(value))}`;

/** The label of every document that is meant for some task types only. */
export const FOR_SOME_TYPES = '=task_type';

/** The fields that make a document one user's or one task's. Every such document has the label `=` and the field. */
export const OWNER_FIELDS = ['user_id', 'state_id'] as const;

/** Documents with `label` are hidden from a search, unless they also have one of the `allowed` labels. */
export interface Restriction {
  label: string;
  allowed: string[];
}

export function ownerRestrictions({ owner, filter = {} }: Search): Restriction[] {
  return OWNER_FIELDS.filter((field) => owner ?? !Object.hasOwn(filter, field)).map((field) => ({
    label: `=${field}`,
    allowed: owner ? [label(field, owner[field])] : [],
  }));
}

export const labelOfType = (taskType: string): string => label('task_type', taskType);

/** The label by which a number finds its other spellings, such as `2.0` and `02`. */
const numberLabel = (field: string, value: number): string => `=${fingerprint(field, 'number', String(value))}`;

function labelsOfValue(field: string, value: unknown): string[] {
  if (typeof value === 'object') return [];
  const isOwner = OWNER_FIELDS.some((each) => each === field);
  const isRespelt = typeof value === 'string' && /^[-+]?\d+(\.\d+)?$/.test(value) && String(Number(value)) !== value;
  return isRespelt && !isOwner ? [label(field, value), numberLabel(field, Number(value))] : [label(field, value)];
}

/** Values compare as text, so `year: 2027` and `year: "2027"` are the same. Each item of a list counts. */
export function labelsOf(metadata: JsonObject): string[] {
  const labels = Object.entries(metadata).flatMap(([field, value]) =>
    [value].flat().flatMap((each) => labelsOfValue(field, each)),
  );
  for (const field of OWNER_FIELDS) if (Object.hasOwn(metadata, field)) labels.push(`=${field}`);
  return Object.hasOwn(metadata, 'task_type') ? [...labels, FOR_SOME_TYPES] : labels;
}

/** A passage passes a filter if it has a label from each of these lists. */
export function requiredLabels(filter: Filter): string[][] {
  return Object.entries(filter).map(([field, values]) =>
    [values]
      .flat()
      .flatMap((value) =>
        typeof value === 'number' ? [label(field, value), numberLabel(field, value)] : label(field, value),
      ),
  );
}
