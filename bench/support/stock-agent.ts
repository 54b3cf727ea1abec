// Stock LangGraph.js behind a minimal HTTP server. The arguments are the port, the model's URL and PostgreSQL's URL.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { PostgresSaver } from '@langchain/langgraph-checkpoint-postgres';
import { createReactAgent } from '@langchain/langgraph/prebuilt';
import { MultiServerMCPClient } from '@langchain/mcp-adapters';
import { ChatOpenAI } from '@langchain/openai';
import { ECHO } from './processes.ts';

const [port, baseURL, database = ''] = process.argv.slice(2);
const mcp = new MultiServerMCPClient({ mcpServers: { echo: { transport: 'stdio', ...ECHO } } });
const checkpointer = PostgresSaver.fromConnString(database);
await checkpointer.setup();
const llm = new ChatOpenAI({ model: 'scripted', apiKey: 'none', configuration: { baseURL } });
const agent = createReactAgent({ llm, tools: await mcp.getTools(), checkpointer, prompt: 'You handle orders.' });

async function chat(body: unknown): Promise<object> {
  const { messages } = await agent.invoke(
    { messages: [{ role: 'user', content: (body as { message: string }).message }] },
    { configurable: { thread_id: randomUUID() }, durability: 'sync', recursionLimit: 1000 },
  );
  return { reply: messages.at(-1)?.text };
}

createServer((request, response) => {
  if (request.method === 'GET') return void response.end();
  void json(request)
    .then(chat)
    .then((answer) => response.setHeader('content-type', 'application/json').end(JSON.stringify(answer)));
}).listen(Number(port), '127.0.0.1');
