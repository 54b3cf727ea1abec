import { isObject, type JsonObject, stringifyJson } from '../json.ts';

/** What an outline shows by its layout, or has no need of. */
const LAID_OUT = ['$schema', 'type', 'title', 'description', 'properties', 'required'];

function kindOf(schema: JsonObject): string[] {
  const { type, enum: choices, items, additionalProperties, ...rest } = schema;
  const terms = Object.entries(rest).filter(([keyword]) => !LAID_OUT.includes(keyword));
  const types = [(type ?? []) as string | string[]].flat().join(' or ');
  return [
    Array.isArray(choices) ? `one of ${choices.map(stringifyJson).join(', ')}` : types,
    ...terms.map(([keyword, held]) => `${keyword} ${keyword === 'pattern' ? String(held) : stringifyJson(held)}`),
    isObject(items) ? `each item: ${kindOf(items).join(', ') || 'anything'}` : '',
    Array.isArray(items) ? `items ${stringifyJson(items)}` : '',
    isObject(additionalProperties) && !schema.properties ? `each value: ${stringifyJson(additionalProperties)}` : '',
  ].filter(Boolean);
}

function outline(schema: JsonObject, indent = ''): string[] {
  if (isObject(schema.items)) return outline(schema.items, indent);
  const required = new Set(schema.required as string[] | undefined);
  return Object.entries(schema.properties ?? {}).flatMap(([name, held]: [string, unknown]) => {
    const field = isObject(held) ? held : {};
    const kind = [...kindOf(field), ...(required.has(name) ? [] : ['optional'])].join(', ');
    const about = field.description ?? (isObject(field.items) ? field.items.description : undefined);
    return [
      `${indent}- ${stringifyJson(name)} (${kind || 'anything'})${typeof about === 'string' ? `: ${about}` : ''}`,
      ...outline(field, `${indent}  `),
    ];
  });
}

/** A list of fields where that says everything: shown a JSON Schema, small models tend to write one back. */
function describe({ $schema: _dialect, ...schema }: JsonObject): string[] {
  const text = stringifyJson(schema);
  const isPlain = Object.keys(schema).every(
    (keyword) => LAID_OUT.includes(keyword) || keyword === 'additionalProperties',
  );
  if (!isPlain || !schema.properties || /"\$\w*[rR]ef":/.test(text)) return ['It must fit this JSON Schema:', text];
  const about = typeof schema.description === 'string' ? [schema.description] : [];
  return [...about, 'The fields:', ...outline(schema)];
}

/** The instructions that ask a model for a value. The example comes first: small models copy whatever they saw last. */
export function promptFor(schema: JsonObject, example: string): string {
  return [
    `Reply with one JSON ${example.startsWith('[') ? 'array' : 'object'} in the form of this example: ${example}`,
    'Put the real values in place of the <blanks>. Leave out a field whose value you do not know.',
    ...describe(schema),
  ].join('\n');
}
