import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { startModel } from '../../support/model.ts';
import { helpDesk, startShop } from '../../support/shop.ts';
import { embedTaskward, startTaskward } from '../../support/taskward.ts';

const [TRACE, PARENT] = ['0af7651916cd43dd8448eb211c80319c', 'b7ad6b7169203331'];
const traceparent = `00-${TRACE}-${PARENT}-01`;
const TRACK = { tool_name: 'shop_track', arguments: { tracking_number: 'SF123456789CN' } };

async function startRecorder() {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: await text(request) });
    response.setHeader('content-type', 'application/json').end('{}');
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

test("with no exporter, a client's traceparent goes on to servers as it came, and none is made up", async () => {
  const [shop, crm] = [await startShop(), await startRecorder()];
  const paths = { '/ping': { get: { operationId: 'ping', responses: { 200: { description: 'ok' } } } } };
  const taskward = await embedTaskward(
    { servers: { shop: { url: shop.url }, crm: { openapi: 'crm.json', base_url: crm.url } } },
    { files: { 'crm.json': JSON.stringify({ openapi: '3.1.0', info: { title: 'crm', version: '1' }, paths }) } },
  );
  const params = { name: TRACK.tool_name, arguments: TRACK.arguments, _meta: { traceparent } };
  await taskward.post('/mcp/call', TRACK, { traceparent });
  await taskward.post('/mcp', { jsonrpc: '2.0', id: 1, method: 'tools/call', params });
  await taskward.post('/mcp/call', TRACK, { traceparent: `00-${'0'.repeat(32)}-${PARENT}-01` });
  await taskward.post('/mcp/call', { tool_name: 'crm_ping' }, { traceparent });

  expect(shop.calls.map(({ _meta }) => _meta.traceparent)).toEqual([traceparent, traceparent, undefined]);
  expect(crm.requests).toMatchObject([{ headers: { traceparent } }]);
});

test("a run's spans hang from its request, join the server's and the journal's trace, and hold no data", async () => {
  const [shop, collector] = [await startShop(), await startRecorder()];
  const model = await startModel([{ calls: [{ name: 'shop_track', args: TRACK.arguments }] }, 'It is late.']);
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' };
  const config = helpDesk(shop, { model: model.config, free: { agent: { instructions: 'Help.' } } });
  const taskward = await startTaskward(config, { env });
  await taskward.post('/api/v1/chat', { task_type: 'free', user_id: 'ann', message: 'Where?' }, { traceparent });
  const { audit_id } = (await taskward.call('shop_track', {})).body;
  const [refusal] = await taskward.task(audit_id).events();
  await taskward.post('/mcp/call', TRACK, { traceparent: `00-${'1'.repeat(32)}-${PARENT}-00` });
  await taskward.kill();

  const spans = collector.requests.flatMap(({ body }) => JSON.parse(body).resourceSpans[0].scopeSpans[0].spans);
  const inTrace = (id) => spans.filter(({ traceId }) => traceId === id);
  const request = inTrace(TRACE).find(({ parentSpanId }) => parentSpanId === PARENT);
  const children = inTrace(TRACE).filter(({ parentSpanId }) => parentSpanId === request.spanId);
  expect(request.name).toBe('POST /api/v1/chat');
  expect(children.map(({ name }) => name)).toEqual(['chat', 'execute_tool shop_track', 'chat', 'run.ended']);
  expect(shop.calls.map(({ _meta }) => _meta.traceparent)).toEqual([
    `00-${TRACE}-${children[1].spanId}-01`,
    expect.stringMatching(/^00-1{32}-\w{16}-00$/),
  ]);
  expect(inTrace(refusal.trace_id)).toMatchObject([
    { name: 'call.refused', status: { code: 2 } },
    { name: 'POST /mcp/call' },
  ]);
  expect(inTrace('1'.repeat(32))).toEqual([]);
  expect(JSON.stringify(collector.requests)).not.toMatch(/SF123|Where|late/);
});
