import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { embedTaskward } from '../../../support/taskward.ts';

export function json(response, body, status = 200, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(typeof body === 'string' ? body : JSON.stringify(body));
}

/** An HTTP server that records each request as it came, and answers `{}` unless told otherwise. */
export async function startApi(answer = (_request, response) => json(response, {})) {
  const requests = [];
  let connections = 0;
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const bytes = await buffer(incoming);
    const request = { method, url, headers, bytes, body: bytes.toString() };
    requests.push(request);
    answer(request, response);
  });
  server.on('connection', () => connections++);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, requests, last: () => requests.at(-1), connections: () => connections };
}

/** A gateway with one server, named `api`, and a task type `work` that may use all of it. */
export async function gatewayFor(server, { files, tools } = {}) {
  const task_types = { work: { tools: ['api_*'] } };
  const gateway = await embedTaskward({ servers: { api: server }, tools, task_types }, { files });
  const list = async () => (await gateway.get('/tools')).body.tools;
  return { ...gateway, list, names: async () => (await list()).map(({ name }) => name).sort() };
}

/** The text of a call result that is not structured. */
export const textOf = ({ body }) => body.content.map(({ text }) => text).join('');
