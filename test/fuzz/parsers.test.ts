import { deepStrictEqual, ok } from 'node:assert';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe } from 'vitest';
import { parse, stringify } from 'yaml';
import { guards } from '../../src/config/guards.ts';
import { parseConfig } from '../../src/config/load.ts';
import { masking } from '../../src/config/masking.ts';
import { ConfigError } from '../../src/config/yaml.ts';
import { pathGuard } from '../../src/core/rules/guards/path.ts';
import { sqlGuard } from '../../src/core/rules/guards/sql/guard.ts';
import { urlGuard } from '../../src/core/rules/guards/url.ts';
import { Aliases } from '../../src/infra/masking/aliases.ts';
import { Masker } from '../../src/infra/masking/masker.ts';
import { unmask } from '../../src/infra/masking/unmask.ts';
import { loadOperations } from '../../src/infra/servers/http/openapi/operations.ts';
import { splitLines } from '../../src/infra/servers/mcp/lines.ts';
import { compileExpression } from '../../src/lib/cel/expression.ts';
import { parseExactly } from '../../src/lib/exact-numbers.ts';
import { isObject, parseJson, stringifyJson } from '../../src/lib/json.ts';
import { defineOutput } from '../../src/lib/output/index.ts';
import { compileSchema } from '../../src/lib/schema/validate.ts';
import { DIALECTS } from '../core/rules/guards/queries.ts';
import { ROOT, tempDir } from '../support/taskward.ts';
import { checkMessage, fuzz } from './fuzz.ts';
import { anyJson, mostly, mutated, mutatedText, serialized, wordsIn } from './mutate.ts';
import { FALLBACKS, RULES, SCHEMA, VALUE } from './samples.ts';

const fuzzParser = (name, cases, setUp) => fuzz(name, { cases, percent: 2.5 }, setUp);

/** Gives the result, or nothing if the input is refused with an error that was foreseen. */
function unlessRefused(work) {
  try {
    return work();
  } catch (error) {
    checkMessage(error.stack);
  }
}

const OTHER_SCHEMA = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  $id: 'https://example.com/a',
  allOf: [{ $ref: '#b' }, { if: { required: ['id'] }, then: { minProperties: 1 }, else: { not: {} } }],
  properties: { lines: { items: [{ nullable: true }], additionalItems: false, contains: { $dynamicRef: '#b' } } },
  patternProperties: { '^k': { anyOf: [{ format: 'date-time' }, { exclusiveMaximum: 3 }] } },
  dependencies: { id: ['lines'], kind: { propertyNames: { minLength: 1 } } },
  unevaluatedProperties: { type: ['string', 'number'] },
  definitions: { b: { $anchor: 'b', type: 'object' } },
};
const schemas = mutated([SCHEMA, OTHER_SCHEMA], [...wordsIn([SCHEMA, OTHER_SCHEMA]), '#', '#/properties', 'integer']);

const EXPRESSIONS = [
  'args.amount * 3 / 2 % 5 - -1 > 2u ? args.id + "x" : string(args.amount)',
  'sum(args.lines.filter(l, has(l.sku)).map(l, size(l.sku))) in [1, 2.0]',
  'args.lines.exists_one(l, l.?part.orValue({"a": 1}).all(k, k.matches("^a+$")))',
  'timestamp("2027-01-01T03:00:00Z").getHours("Asia/Tokyo") + int(args.amount) == 9007199254740993',
  'now + duration("36h") - timestamp(args.amount)',
  'cel.bind(n, args.lines[0], [[n], [args["kind"]]].flatten())',
  'type(args.kind) == string && !args.email.lowerAscii().split("@")[1].startsWith(args.id.substring(1))',
  '{args.kind: double(args.amount), 1: bytes(args.id), true: [args.id].join(",")}',
];

const content = (type, schema) => ({ content: { [type]: { schema } } });
const order = { $ref: '#/components/schemas/Order' };
const DESCRIPTION = {
  openapi: '3.0.3',
  servers: [{ url: 'https://{host}/v1', variables: { host: { default: 'example.com' } } }],
  paths: {
    '/orders/{id}': {
      parameters: [{ $ref: '#/components/parameters/id' }],
      get: {
        operationId: 'read',
        parameters: [{ name: 'q', in: 'query', style: 'deepObject', explode: true, schema: { type: 'object' } }],
        responses: { 200: content('application/json', order) },
      },
      put: { summary: 'Writes.', requestBody: { required: true, ...content('application/json', order) } },
      post: {
        requestBody: content('multipart/form-data', { properties: { file: { type: 'string', format: 'binary' } } }),
      },
    },
  },
  components: {
    parameters: {
      id: { name: 'id', in: 'path', required: true, schema: { type: 'integer', minimum: 0, exclusiveMinimum: true } },
    },
    schemas: {
      Order: {
        required: ['id'],
        properties: { id: { readOnly: true }, next: { allOf: [order], nullable: true }, kind: { enum: ['a'] } },
      },
    },
  },
};

const GUARDS = {
  url: { hosts: ['example.com', 'https://*.example.org:8443'] },
  sql: { read_only: 'mysql', tables: 'a' },
};
const CONFIGS = [
  parse(readFileSync(join(ROOT, 'examples/returns/taskward.yaml'), 'utf8')),
  {
    keys: { a: { secret: '${SECRET}', role: 'admin' } },
    model: { name: 'a', base_url: 'https://example.com/v1', headers: { a: 'b' }, timeout: '5s' },
    servers: {
      a: { url: 'https://example.com/mcp', max_response: '1MB', allow: ['a*'] },
      b: { base_url: 'https://example.com', endpoints: { a: { path: '/{id}', arguments: { id: 'path' } } } },
    },
    tools: { 'a_*': { guards: GUARDS, rate: '3/60s' } },
    masking: { fields: ['a*'], keep_values: [1] },
    rules: RULES,
  },
  {
    task_types: {
      a: { subject: 'id', context: SCHEMA, intents: { a: { output: { schema: SCHEMA, fallbacks: FALLBACKS } } } },
    },
  },
];

describe('fuzzed input brings no crash or hang in', () => {
  fuzzParser('the reply parser', 150, () => ({
    inputs: fc.record({
      schema: mostly(SCHEMA, schemas, 1),
      fallbacks: mostly(FALLBACKS, mutated([FALLBACKS])),
      text: mutatedText(mutated([VALUE]).map(stringifyJson), [
        '<think>',
        '</think>',
        '"id":',
        'True',
        '“',
        '｛',
        '...',
      ]),
      truncated: fc.boolean(),
    }),
    checkSync({ schema, fallbacks, text, truncated }) {
      const output = unlessRefused(() => defineOutput(schema, { fallbacks }));
      if (!output) return;
      ok(output.prompt);
      const result = output.extract(text, { truncated, input: text });
      checkMessage(stringifyJson(result));
      if (result._status !== 'partial') deepStrictEqual(compileSchema(schema)(result.value), []);
    },
  }));

  fuzzParser('JSON with exact numbers', 500, () => {
    const number = fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.\d{1,24})?([eE][+-]?\d{1,9})?$/);
    const texts = fc.tuple(number, anyJson()).map(([digits, value]) => `{"a":${digits},"b":${stringifyJson(value)}}`);
    return {
      inputs: mutatedText(texts),
      checkSync(text) {
        unlessRefused(() => parseExactly(text));
        const [value, native] = [parseJson, JSON.parse].map((read) => unlessRefused(() => read(text)));
        deepStrictEqual(value === undefined, native === undefined);
        if (value !== undefined) JSON.parse(stringifyJson(value));
      },
    };
  });

  fuzzParser('CEL', 500, () => ({
    inputs: fc.record({
      source: fc.oneof(
        fc.constantFrom(...EXPRESSIONS),
        mutatedText(EXPRESSIONS, EXPRESSIONS.join(' ').split(/[ (),]+/)),
      ),
      args: mutated([VALUE]),
    }),
    checkSync({ source, args }) {
      const value = unlessRefused(() => compileExpression(source, ['args', 'now'])({ args, now: new Date(0) }));
      if (value !== undefined) JSON.parse(stringifyJson(value));
    },
  }));

  fuzzParser('the SQL guard', 300, async () => {
    const byDialect = Object.fromEntries(Object.keys(DIALECTS).map((name) => [name, sqlGuard(name, ['orders'])]));
    await Promise.all(Object.values(byDialect).map((guard) => guard.loading()));
    const queries = Object.entries(DIALECTS).map(([name, { reads, others }]) =>
      fc.tuple(fc.constant(name), mutatedText([...reads, ...others], reads.join(' ').split(/(?= )/))),
    );
    return {
      inputs: fc.oneof(...queries),
      checkSync([name, query]) {
        checkMessage(byDialect[name].violation(query) ?? '');
        // A parser in WebAssembly could be left broken by the query before.
        deepStrictEqual(byDialect[name].violation('select id from orders'), undefined);
      },
    };
  });

  fuzzParser('the path and URL guards', 300, () => {
    const dir = tempDir();
    writeFileSync(join(dir, 'file'), '');
    symlinkSync('loop', join(dir, 'loop'));
    symlinkSync('.', join(dir, 'here'));
    const both = [pathGuard([dir], dir), urlGuard(guards.parse(GUARDS).url.hosts)];
    return {
      inputs: mutatedText([
        'here/file',
        'loop/a',
        'a/../file/b',
        'https://a.example.org:8443/a?b#c',
        'http://example.com/',
      ]),
      checkSync: (text) => both.forEach((guard) => checkMessage(guard.violation(text) ?? '')),
    };
  });

  fuzzParser('masking', 300, () => {
    const notes = [
      'call +86 138 1234 1234, card 4111 1111 1111 1111',
      'password: "a b", Bearer abc.def',
      '{"phone":13812341234}',
    ];
    const settings = masking.parse({ fields: ['sku'] });
    return {
      inputs: fc.tuple(
        mutated([{ ...VALUE, notes, phone: 13812341234, token: 'abcdef' }]),
        mutatedText(notes),
        schemas,
      ),
      checkSync([value, note, schema]) {
        const aliases = new Aliases();
        const masked = new Masker(settings, aliases.assign).learn(value, schema).mask({ value, note });
        JSON.parse(stringifyJson(masked));
        ok(isObject(unmask(masked, { aliases })));
      },
    };
  });

  fuzzParser('JSON Schema', 150, () => ({
    inputs: fc.tuple(schemas, mutated([VALUE])),
    checkSync: ([schema, value]) =>
      checkMessage(stringifyJson(unlessRefused(() => compileSchema(schema))?.(value) ?? [])),
  }));

  fuzzParser('OpenAPI descriptions', 100, () => {
    const dir = tempDir();
    const context = { dir, log: { warn: checkMessage } };
    return {
      inputs: fc.tuple(fc.constantFrom('api.json', 'api.yaml'), serialized(mutated([DESCRIPTION]))),
      async check([openapi, text]) {
        writeFileSync(join(dir, openapi), text);
        await loadOperations({ openapi, check_responses: true }, context, () => false).catch((error) =>
          checkMessage(error.stack),
        );
      },
    };
  });

  fuzzParser('the config loader', 60, () => {
    const file = join(tempDir(), 'taskward.yaml');
    const texts = mutated(CONFIGS).map((config) => stringify(config));
    return {
      inputs: fc.oneof(
        texts,
        mutatedText(texts, ['&a ', '*a', '*a1', '<<: ', '!!set ', '!!binary ', '? ', '---\n', '${', '.inf']),
      ),
      checkSync(text) {
        try {
          parseConfig(file, text, { SECRET: 'a-secret-of-some-length' });
        } catch (error) {
          if (!(error instanceof ConfigError)) throw error;
          checkMessage(error.message);
        }
      },
    };
  });

  fuzzParser('the line splitter', 300, () => ({
    inputs: fc.record({
      lines: fc.array(fc.string({ unit: fc.constantFrom(...'a\r\0字😀'), maxLength: 200, size: 'max' })),
      sizes: fc.array(fc.integer({ min: 1, max: 600 }), { minLength: 1 }),
      limit: fc.integer({ min: 1, max: 600 }),
    }),
    checkSync({ lines, sizes, limit }) {
      const seen = [];
      const feed = splitLines(limit, { line: (text) => seen.push(text), tooLong: () => seen.push(null) });
      const bytes = Buffer.from(lines.map((line) => `${line}\n`).join(''));
      for (let at = 0, turn = 0; at < bytes.length; turn++)
        feed(bytes.subarray(at, (at += sizes[turn % sizes.length])));
      deepStrictEqual(
        seen,
        lines.map((line) => (Buffer.byteLength(line) > limit ? null : line)),
      );
    },
  }));
});
