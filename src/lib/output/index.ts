// The `taskward/output` entry point. Nothing that it imports may load server code.
import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { isObject, type JsonObject } from '../json.ts';
import type { Extraction } from './extraction.ts';
import type { Fallbacks } from './fallbacks.ts';
import { Output, type ReadOptions } from './output.ts';
import { jsonSchemaOf, readStandard } from './standard.ts';

export type { Repair, Report } from '../contracts/extract.ts';
export type { Extraction, Partly } from './extraction.ts';
export type { FallbackRule, Fallbacks } from './fallbacks.ts';

/** A JSON Schema, or a Standard Schema such as one of Zod, ArkType or Valibot. */
export type OutputSchema = StandardSchemaV1 | StandardJSONSchemaV1 | JsonObject;

export type ExtractionOf<Schema> =
  Schema extends StandardSchemaV1<infer Input, infer Whole> ? Extraction<Whole, Input> : Extraction;

export type ReplyOptions = Omit<ReadOptions, 'rejected'>;

export interface OutputOptions {
  fallbacks?: Fallbacks;
  /** The JSON Schema of a Standard Schema that cannot write its own. */
  jsonSchema?: JsonObject;
}

export interface DefinedOutput<Schema> {
  /** Instructions for the model, with the schema and an example. */
  readonly prompt: string;
  /** For a provider's schema mode. */
  readonly jsonSchema: JsonObject;
  extract(text: string, options?: ReplyOptions): ExtractionOf<Schema>;
}

/** Compiles a schema and its fallback rules. Throws an error that names the cause if either cannot be used. */
export function defineOutput<Schema extends OutputSchema>(
  schema: Schema,
  options: OutputOptions = {},
): DefinedOutput<Schema> {
  if (!isObject(schema) && typeof schema !== 'function')
    throw new TypeError('Expected a JSON Schema or a Standard Schema.');
  const output = new Output(options.jsonSchema ?? jsonSchemaOf(schema), options.fallbacks);
  return {
    get prompt() {
      return output.prompt;
    },
    jsonSchema: output.schema,
    extract(text, reply = {}) {
      if (typeof text !== 'string') throw new TypeError('Expected the text of a reply.');
      return readStandard(schema, (rejected) => output.read(text, { ...reply, rejected })) as ExtractionOf<Schema>;
    },
  };
}

/** The last compilation of each schema, which is kept for as long as the schema is. */
const compiled = new WeakMap<object, OutputOptions & { output: DefinedOutput<OutputSchema> }>();

/**
 * Reads a model's reply against a schema. A schema or rule object is compiled only once, so it must not be changed
 * afterwards.
 */
export function extract<Schema extends OutputSchema>(
  text: string,
  schema: Schema,
  { fallbacks, jsonSchema, ...reply }: OutputOptions & ReplyOptions = {},
): ExtractionOf<Schema> {
  let last = compiled.get(schema);
  if (!last || last.fallbacks !== fallbacks || last.jsonSchema !== jsonSchema) {
    last = { fallbacks, jsonSchema, output: defineOutput<OutputSchema>(schema, { fallbacks, jsonSchema }) };
    compiled.set(schema, last);
  }
  return last.output.extract(text, reply) as ExtractionOf<Schema>;
}
