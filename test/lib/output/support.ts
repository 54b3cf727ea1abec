import { isDeepStrictEqual } from 'node:util';
import { extract } from '../../../src/lib/output/index.ts';

/** An object schema. A field whose name ends in `?` is optional, and a text stands for that type. */
export function object(fields) {
  const entries = Object.entries(fields);
  const schemaOf = (field) => (typeof field === 'string' ? { type: field } : field);
  return {
    type: 'object',
    properties: Object.fromEntries(entries.map(([name, field]) => [name.replace(/\?$/, ''), schemaOf(field)])),
    required: entries.map(([name]) => name).filter((name) => !name.endsWith('?')),
  };
}

export const list = (items) => ({ type: 'array', items: typeof items === 'string' ? { type: items } : items });

export function read(text, schema, options) {
  const { value, _missing_fields } = extract(text, schema, options);
  return { value, missing: _missing_fields.toSorted() };
}

/** The paths at which `value` holds a leaf or an array that `truth` does not. */
export function wrongIn(value, truth, path = '') {
  if (typeof value !== 'object' || value === null || Array.isArray(value))
    return isDeepStrictEqual(value, truth) || (path === '' && value === null) ? [] : [path];
  return Object.entries(value).flatMap(([key, held]) =>
    wrongIn(held, truth && Object.hasOwn(truth, key) ? truth[key] : undefined, `${path}/${key}`),
  );
}
