import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { isObject, type JsonObject } from '../json.ts';
import type { Extraction } from './extraction.ts';
import type { Rejected } from './output.ts';

type Standard = Partial<StandardSchemaV1.Props & StandardJSONSchemaV1.Props>;

/**
 * A reply may be read several times, because each reading can bring in a fallback's value or reach a check that earlier
 * errors hid.
 */
const MAX_READINGS = 10;

function standardOf(schema: object): Standard | undefined {
  return (schema as { '~standard'?: Standard })['~standard'];
}

export function jsonSchemaOf(schema: object): JsonObject {
  const standard = standardOf(schema);
  if (!standard) return schema as JsonObject;
  if (standard.jsonSchema) return standard.jsonSchema.input({ target: 'draft-2020-12' });
  throw new TypeError(`This ${standard.vendor} schema cannot write itself as JSON Schema. Pass one as \`jsonSchema\`.`);
}

/** The path and value of the field that an issue is about, if the extraction has that field complete. */
function fieldOf({ value, _missing_fields }: Extraction, issue: StandardSchemaV1.Issue): [string, unknown] | [] {
  const keys = (issue.path ?? []).map((step) => String(typeof step === 'object' ? step.key : step));
  for (const key of keys) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, key)) return [];
    value = (value as JsonObject)[key];
  }
  const path = keys.join('.');
  return _missing_fields.some((missing) => missing.startsWith(`${path}.`)) ? [] : [path, value];
}

/** The fields that the library put in by itself, as its defaults. */
function added(given: unknown, made: unknown, prefix = ''): string[] {
  if (typeof given !== 'object' || given === null || typeof made !== 'object' || made === null) return [];
  if (isObject(given) !== isObject(made)) return [];
  return Object.entries(made).flatMap(([key, held]) => {
    if (Object.hasOwn(given, key)) return added((given as JsonObject)[key], held, `${prefix}${key}.`);
    return held === undefined ? [] : prefix + key;
  });
}

function withValue(extraction: Extraction, value: unknown): Extraction {
  const defaults = added(extraction.value, value);
  if (defaults.length === 0) return { ...extraction, value };
  const reasons = defaults.map((path) => [path, 'has no valid value in the reply; filled by the schema'] as const);
  return {
    ...extraction,
    value,
    _status: 'filled',
    _filled_fields: [...extraction._filled_fields, ...defaults],
    _reasons: { ...extraction._reasons, ...Object.fromEntries(reasons) },
  };
}

/**
 * Also validates with a Standard Schema itself, since JSON Schema cannot express a refinement or a transform. If it
 * rejects a field, the reply is read again with that value treated as invalid.
 */
export function readStandard(schema: object, read: (rejected?: Rejected) => Extraction): Extraction {
  const standard = standardOf(schema);
  if (!standard?.validate) return read();
  const rejected: Rejected = new Map();
  for (let readings = 1; ; readings++) {
    const extraction = read(rejected);
    const result = standard.validate(extraction.value);
    if (result instanceof Promise) throw new TypeError('A schema with asynchronous checks cannot be used here.');
    const whole = extraction._status !== 'partial';
    if (!result.issues) return whole ? withValue(extraction, result.value) : extraction;
    let readAgain = false;
    for (const issue of result.issues) {
      const [path, value] = fieldOf(extraction, issue);
      if (!path) continue;
      rejected.set(path, [...(rejected.get(path) ?? []), { value, reason: `is not valid: ${issue.message}` }]);
      readAgain = readings < MAX_READINGS;
    }
    if (readAgain) continue;
    if (!whole) return extraction;
    return {
      ...extraction,
      _status: 'partial',
      _reasons: { ...extraction._reasons, '': `is not valid: ${result.issues[0]?.message}` },
    };
  }
}
