import { configSchema, inputSchemaOf } from '../../src/config/json-schema.ts';
import { createProgram } from '../../src/interfaces/cli/program.ts';
import { ROUTES } from '../../src/lib/contracts/routes.ts';
import { REFUSAL_CODES, refuse } from '../../src/lib/refusal.ts';

const code = (text) => `\`${text}\``;

function table(headings, rows) {
  const line = (cells) => `| ${cells.map((cell) => String(cell ?? '').replaceAll('|', '\\|')).join(' | ')} |`;
  return [line(headings), line(headings.map(() => '-')), ...rows.map(line)].join('\n');
}

export function commandsOf(command) {
  return command.commands.flatMap((each) => [each, ...commandsOf(each)]);
}

function commands() {
  const nameOf = (command) => (command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name());
  const shown = ({ required, variadic, _name }) =>
    (required ? '<$>' : '[$]').replace('$', _name + (variadic ? '...' : ''));
  const rows = commandsOf(createProgram())
    .filter((command) => command.commands.length === 0)
    .map((command) => [
      code([nameOf(command), ...command.registeredArguments.map(shown)].join(' ')),
      command.description(),
      command.options.map(({ long }) => code(long)).join(' '),
    ]);
  return table(['Command', 'Does', 'Options'], rows);
}

function routes() {
  const fieldsOf = (schema) => {
    const { properties = {}, required = [] } = schema ? inputSchemaOf(schema) : {};
    return Object.keys(properties).map((name) => code(required.includes(name) ? name : `${name}?`));
  };
  const rows = ROUTES.map(({ method, path, summary, query, body }) => [
    code(`${method} ${path}`),
    summary,
    fieldsOf(query).join(' '),
    fieldsOf(body).join(' '),
  ]);
  return table(['Route', 'Does', 'Query', 'Body'], rows);
}

function typeOf(schema) {
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return [...new Set(choices.map(typeOf))].join(' or ');
  if (schema.enum || 'const' in schema) return (schema.enum ?? [schema.const]).map(code).join(' or ');
  if (schema.items) return 'list';
  if (schema.properties || schema.additionalProperties) return 'object';
  return schema.title ?? [schema.type ?? 'any'].flat().join(' or ');
}

/** A row for each key at or under `path`. A shape that was listed before is referred to. */
function settingsAt(schema, path, listed, rows = new Map()) {
  for (const choice of schema.anyOf ?? schema.oneOf ?? []) settingsAt(choice, path, listed, rows);
  if (schema.items) settingsAt(schema.items, `${path}[]`, listed, rows);
  if (typeof schema.additionalProperties === 'object')
    settingsAt(schema.additionalProperties, `${path}.*`, listed, rows);
  const shape = Object.keys(schema.properties ?? {}).length > 3 && JSON.stringify(schema.properties);
  if (listed.get(shape) === path) return rows;
  if (listed.has(shape)) return rows.set(path, [code(path), 'object', '', `As ${code(listed.get(shape))}.`]);
  if (shape) listed.set(shape, path);
  for (const [name, field] of Object.entries(schema.properties ?? {})) {
    const key = path ? `${path}.${name}` : name;
    const given = JSON.stringify(field.default)?.replace(/^"|"$|^\{\}$|^\[\]$/g, '');
    const isGroup =
      typeOf(field) === 'object' && !field.description && (field.properties ?? field.additionalProperties?.properties);
    if (!isGroup && !rows.has(key)) rows.set(key, [code(key), typeOf(field), given && code(given), field.description]);
    settingsAt(field, key, listed, rows);
  }
  return rows;
}

function refusals() {
  const statuses = [...new Set(REFUSAL_CODES.map((each) => refuse(each, '').status))];
  const codesOf = (status) => REFUSAL_CODES.filter((each) => refuse(each, '').status === status);
  return table(
    ['Status', 'Codes'],
    statuses.sort().map((status) => [status, codesOf(status).map(code).join(' ')]),
  );
}

export function reference() {
  return `# Reference

This page is generated from the code, by \`npm run docs\`. The other pages explain what is listed here.

## Commands

${commands()}

## Routes

\`GET /openapi.json\` has the schema of each request and answer. Beside these are \`/mcp\`, \`/metrics\`, \`/healthz\`, \`/livez\` and the console at \`/\`.

${routes()}

## Refusals

${refusals()}

## Settings

A duration is written as \`500ms\`, \`20s\` or \`30m\`, a size as \`16MB\`, and a rate as \`3/60s\`. A \`*\` stands for a name of your own.

${table(['Key', 'Type', 'Default', 'Meaning'], [...settingsAt(configSchema(), '', new Map()).values()])}
`;
}
