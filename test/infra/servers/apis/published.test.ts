import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { connect, REVISIONS } from '../../../interfaces/api/mcp/support.ts';
import { embedTaskward, project } from '../../../support/taskward.ts';
import { gatewayFor, json, startApi } from './support.ts';

const text = { type: 'string' };
const asJson = (schema) => ({ content: { 'application/json': { schema } } });
const REFUND = { type: 'object', properties: { id: text, note: text }, required: ['id'] };
const PATHS = { '/refunds': { post: { operationId: 'refund', responses: { 201: asJson(REFUND) } } } };

async function publishedApi(paths, answer, tools) {
  const api = await startApi(answer);
  const files = { 'api.json': JSON.stringify({ openapi: '3.0.3', paths }) };
  return { api, gateway: await gatewayFor({ openapi: 'api.json', base_url: api.url }, { files, tools }) };
}

test('an answer that differs from the description is delivered with a note, to stock clients and to retries too', async () => {
  const answer = { id: 'RF-77', note: null };
  const { api, gateway } = await publishedApi(PATHS, (_request, response) => json(response, answer, 201));
  const noted = { status: 'success', content: answer, mismatch: expect.stringMatching(/^note: /) };
  for (let count = 0; count < 2; count++)
    expect((await gateway.call('api_refund', {}, { tool_call_id: 'one' })).body).toMatchObject(noted);
  expect(api.requests).toHaveLength(1);
  expect((await gateway.list())[0].output_schema).toEqual(REFUND);

  for (const revision of REVISIONS) {
    const client = await connect(gateway, revision);
    await client.listTools();
    const result = await client.callTool({ name: 'api_refund', arguments: {} });
    expect(result.structuredContent).toEqual(answer);
    expect(result.isError).toBeFalsy();
    expect(result.content.at(-1).text).toMatch(/succeeded, but .* \(note: /);
  }
});

test('an answer that is empty or is not JSON at all is delivered too, and one that fits has no note', async () => {
  const bodies = ['', 'RF-77', '{"id":"RF-77"}'];
  const { gateway } = await publishedApi(PATHS, (_request, response) =>
    response.writeHead(201, { 'content-type': 'text/plain' }).end(bodies.shift()),
  );
  const mismatch = 'no structured result was given';
  expect((await gateway.call('api_refund')).body).toMatchObject({ content: [{ text: 'HTTP 201 Created' }], mismatch });
  expect((await gateway.call('api_refund')).body).toMatchObject({ content: [{ text: 'RF-77' }], mismatch });
  expect((await gateway.call('api_refund')).body).not.toHaveProperty('note');
});

test('an output schema that the user wrote stays strict, and is the only one that clients are given', async () => {
  const answers = [{ id: 'RF-77', note: null }, { id: 'none' }];
  const output_schema = { type: 'object', properties: { id: { pattern: '^RF-' } } };
  const { gateway } = await publishedApi(PATHS, (_request, response) => json(response, answers.shift(), 201), {
    api_refund: { output_schema },
  });
  const client = await connect(gateway, REVISIONS[0]);
  expect((await client.listTools()).tools[0].outputSchema).toEqual(output_schema);
  expect((await client.callTool({ name: 'api_refund', arguments: {} })).structuredContent.id).toBe('RF-77');
  expect((await gateway.call('api_refund')).body.code).toBe('invalid_output');
});

test('a description is loaded from its URL with the files beside it, and kept for when that fails', async () => {
  const elsewhere = await startApi();
  const post = ($ref) => ({ post: { requestBody: asJson({ $ref }) } });
  const paths = { '/a': post('parts/note'), '/b': post(`${elsewhere.url}/note`), '/c': post('file:///note.json') };
  const files = {
    '/docs/spec?key=hush': stringify({ openapi: '3.0.3', servers: [{ url: '../v2' }], paths }),
    '/docs/parts/note': JSON.stringify({ properties: { note: text } }),
  };
  let outage;
  const host = await startApi((request, response) => {
    if (outage?.(request, response)) return;
    if (files[request.url]) response.end(files[request.url]);
    else json(response, {});
  });
  const home = await project({ servers: { api: { openapi: `${host.url}/docs/spec?key=hush` } } });
  const outages = [
    undefined,
    ({ url }, response) => url.includes('spec') && response.destroy(),
    ({ url }, response) => url.includes('spec') && response.end('<html>Back soon</html>'),
    ({ url }, response) => url.includes('parts') && response.writeHead(503).end(),
  ];
  for (outage of outages) {
    const gateway = await embedTaskward(home);
    expect((await gateway.get('/tools')).body.tools.map(({ name }) => name)).toEqual(['api_post_a']);
    await gateway.call('api_post_a', { note: 'n' });
    expect(host.requests.pop()).toMatchObject({ url: '/v2/a', body: '{"note":"n"}' });
    expect(/Its copy of .* is used/.test(gateway.output())).toBe(outage !== undefined);
    expect(gateway.output()).not.toContain('hush');
    await gateway.close();
  }
  expect(elsewhere.requests).toEqual([]);
});

test("the API's credentials go with the request for its description only as far as the API's own origin", async () => {
  const mirror = await startApi((_request, response) => json(response, { openapi: '3.1.0', paths: PATHS }));
  const api = await startApi((_request, response) => response.writeHead(302, { location: mirror.url }).end());
  const gateway = await gatewayFor({ openapi: `${api.url}/spec`, base_url: api.url, headers: { 'x-api-key': 'k' } });
  expect(await gateway.names()).toEqual(['api_refund']);
  expect([api, mirror].map((each) => each.last().headers['x-api-key'])).toEqual(['k', undefined]);
});

test('a description that has never been fetched is reported with the cause', async () => {
  const host = await startApi((_request, response) => json(response, {}, 404));
  const gateway = await gatewayFor({ openapi: `${host.url}/spec` });
  expect(gateway.output()).toContain(`${host.url}/spec cannot be fetched: it answered HTTP 404 Not Found.`);
});

test('long descriptions are listed short, and a search stays small until a tool is asked for by name', async () => {
  const description = `${'It finds orders. '.repeat(80)}Archived ones too.`;
  const parameters = [{ name: 'q', in: 'query', schema: text, description: 'A word. '.repeat(500) }];
  const paths = Object.fromEntries([...'abcde'].map((name) => [`/${name}`, { get: { description, parameters } }]));
  const gateway = await embedTaskward(
    { servers: { api: { openapi: 'api.json', base_url: 'http://localhost' } }, mcp: { search_above: 1 } },
    { files: { 'api.json': JSON.stringify({ openapi: '3.0.3', paths }) } },
  );
  expect((await gateway.get('/tools')).body.tools[0].description).toMatch(/^.{512,1014}orders\. …$/);
  const client = await connect(gateway, REVISIONS[0]);
  const search = async (query) =>
    (await client.callTool({ name: 'tool_search', arguments: { query } })).structuredContent.tools;
  const found = await search('archived');
  expect(found.map((tool) => 'inputSchema' in tool)).toEqual([true, true, false, false, false]);
  expect((await search(found[4].name))[0]).toMatchObject({ description, inputSchema: { type: 'object' } });
});

test("what is unusable in a description costs neither the operation nor a call that the API's owner meant", async () => {
  const properties = {
    name: { ...text, pattern: '^(?>\\p{IsLatin}++)$', description: 7 },
    code: { ...text, pattern: '/^[A-Z]+$/', minLength: -1 },
    opens: { ...text, format: 'time' },
    level: { ...text, enum: [1, 2] },
    contact: { oneOf: [{ properties: { phone: text } }, { properties: { email: text } }] },
  };
  const post = { requestBody: asJson({ properties }), responses: { 200: asJson({ $ref: '#/nowhere' }) } };
  const { api, gateway } = await publishedApi({ '/desks': { post } });
  const args = { name: 'Ann', code: 'AB', opens: '09:00:00', level: '2', contact: { phone: '1' } };
  expect((await gateway.call('api_post_desks', args)).body.status).toBe('success');
  expect(JSON.parse(api.last().body)).toEqual(args);
  expect((await gateway.list())[0].input_schema.properties.name).toEqual(text);
  expect(gateway.output()).toContain('The answers of POST /desks are not checked');
});

test('a Swagger 2.0 description is read too', async () => {
  const api = await startApi((_request, response) => json(response, { id: 7 }));
  const list = (name, place, collectionFormat) => ({ name, in: place, type: 'array', items: text, collectionFormat });
  const schema = { $ref: '#/definitions/Refund' };
  const description = {
    swagger: '2.0',
    host: new URL(api.url).host,
    basePath: '/v2',
    schemes: ['http'],
    definitions: { Refund: REFUND },
    parameters: { order: { name: 'order', in: 'path', type: 'integer', required: true } },
    paths: {
      '/{order}': {
        parameters: [{ $ref: '#/parameters/order' }],
        get: { operationId: 'find', parameters: [list('a', 'query'), list('b', 'query', 'multi')] },
        put: {
          operationId: 'save',
          parameters: [{ name: 'refund', in: 'body', required: true, schema }],
          responses: { 200: { schema } },
        },
        post: { operationId: 'form', parameters: [list('tags', 'formData', 'pipes')] },
        patch: { operationId: 'upload', parameters: [{ name: 'scan', in: 'formData', type: 'file' }] },
      },
    },
  };
  const gateway = await gatewayFor({ openapi: 'api.yaml' }, { files: { 'api.yaml': stringify(description) } });
  const send = async (name, args) => (await gateway.call(`api_${name}`, { order: 1, ...args }), api.last());
  expect((await send('find', { a: ['x', 'y'], b: ['x', 'y'] })).url).toBe('/v2/1?a=x,y&b=x&b=y');
  expect((await send('form', { tags: ['x', 'y'] })).body).toBe('tags=x%7Cy');
  expect((await send('upload', { scan: { base64: 'AP8=' } })).headers['content-type']).toMatch(/^multipart/);
  expect((await gateway.call('api_save', { order: 'one' })).body.errors).toHaveLength(2);
  expect((await gateway.call('api_save', { order: 1, id: 'RF-1' })).body.mismatch).toMatch(/^id: /);
  expect(api.last().body).toBe('{"id":"RF-1"}');
});

test('choices fit their type, with or without quotes, and keep their spelling', async () => {
  const description = `openapi: 3.0.3
paths:
  /a:
    get:
      parameters:
        - { name: month, in: query, schema: { type: string, enum: ['07', 08, 1.0, true] } }
        - { name: size, in: query, schema: { type: integer, enum: ['10', 20] } }
        - { name: all, in: query, schema: { type: boolean, enum: ['true'] } }
        - { name: tag, in: query, schema: { type: array, items: { type: string }, enum: [new, old] } }`;
  const api = await startApi();
  const gateway = await gatewayFor({ openapi: 'api.yaml', base_url: api.url }, { files: { 'api.yaml': description } });
  expect((await gateway.list())[0].input_schema.properties.month.enum).toEqual(['07', '08', '1.0', 'true']);
  await gateway.call('api_get_a', { month: '08', size: 10, all: true, tag: ['new'] });
  expect(api.last().url).toBe('/a?month=08&size=10&all=true&tag=new');
  expect((await gateway.call('api_get_a', { tag: ['used'] })).status).toBe(400);
});
