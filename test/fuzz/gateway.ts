import { deepStrictEqual, ok } from 'node:assert';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';
import { encodeHeaders, mirroredOf } from '../../src/lib/mcp/mirrored-headers.ts';
import { META, STATELESS } from '../../src/lib/mcp/protocol.ts';
import { checkMessage } from './fuzz.ts';

/** Serves on loopback until the test ends. `handle` gets each request's body as text. */
export async function serve(handle) {
  const server = createServer(async (request, response) => {
    const chunks = await request.toArray().catch(() => undefined);
    if (chunks) handle(Buffer.concat(chunks).toString(), response, request);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Checks a gateway's answers, and what it has logged since the last of them. */
export function watch(taskward) {
  let read = 0;
  const checkLog = () => {
    const lines = taskward.output().slice(read);
    read += lines.length;
    const failure = lines.split('\n').find((line) => /^{"level":[56]0.*("err":|The store failed)/.test(line));
    ok(!failure, failure);
    checkMessage(lines);
  };
  return {
    checked(answer) {
      checkLog();
      ok(answer.status !== 500 && !/(code":"|\(|: )(internal_error|store_unavailable)/.test(answer.text), answer.text);
      checkMessage(answer.text);
      return answer;
    },
    async finish() {
      deepStrictEqual((await taskward.get('/audit/verify')).body.damaged, []);
      await taskward.close();
      checkLog();
    },
  };
}

export const ACCEPT = { accept: 'application/json, text/event-stream' };

/** A request of the stateless revision, with the headers that must go with it. */
export function stateless({ params, ...message }, capabilities = {}) {
  const _meta = { [META.revision]: STATELESS, [META.capabilities]: capabilities, ...params?._meta };
  const body = { ...message, params: { ...params, _meta } };
  return { body, headers: encodeHeaders(mirroredOf(body)) };
}
