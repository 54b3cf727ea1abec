import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createInterface } from 'node:readline';

interface Message {
  id?: number | string;
  method: string;
  params: { protocolVersion?: string; arguments?: { message: string } };
}

const echo = {
  name: 'echo',
  description: 'Repeats a message.',
  inputSchema: {
    type: 'object',
    properties: {
      order_id: { type: 'string' },
      message: { type: 'string' },
      amount: { type: 'number' },
      currency: { type: 'string' },
    },
    required: ['order_id', 'message'],
  },
  outputSchema: { type: 'object', properties: { message: { type: 'string' } }, required: ['message'] },
};

function answer({ method, params }: Message): object {
  if (method === 'tools/call') {
    const message = params.arguments?.message;
    return { result: { content: [{ type: 'text', text: message }], structuredContent: { message } } };
  }
  if (method === 'tools/list') return { result: { tools: [echo] } };
  if (method === 'ping') return { result: {} };
  if (method !== 'initialize') return { error: { code: -32601, message: 'Method not found' } };
  return {
    result: {
      protocolVersion: '2025-11-25',
      capabilities: { tools: {} },
      serverInfo: { name: 'echo', version: '1.0.0' },
    },
  };
}

function reply(text: string): string | undefined {
  const message = JSON.parse(text || '{}') as Message;
  return message.id === undefined ? undefined : JSON.stringify({ jsonrpc: '2.0', id: message.id, ...answer(message) });
}

function onLine(line: string): void {
  const json = reply(line);
  if (!json) return;
  if (!process.stdout.writableCorked) {
    process.stdout.cork();
    process.nextTick(() => process.stdout.uncork());
  }
  process.stdout.write(`${json}\n`);
}

function onRequest(request: IncomingMessage, response: ServerResponse): void {
  let body = '';
  request.setEncoding('utf8').on('data', (text: string) => (body += text));
  request.on('end', () => response.setHeader('content-type', 'application/json').end(reply(body)));
}

// Given a port, it speaks HTTP.
if (process.argv[2]) createServer(onRequest).listen(Number(process.argv[2]), '127.0.0.1');
else createInterface(process.stdin).on('line', onLine);
