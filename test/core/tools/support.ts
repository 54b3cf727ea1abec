import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { onTestFinished } from 'vitest';
import { ADMIN, tempDir } from '../../support/taskward.ts';

export const object = (properties, rest = {}) => ({ type: 'object', properties, ...rest });
export const tool = (name, inputSchema = object({}), rest = {}) => ({ name, inputSchema, ...rest });

/** A stdio server's config, and `list` to change the tools that it lists. */
export function listing(tools) {
  const file = join(tempDir(), 'tools.json');
  const list = (next) => {
    writeFileSync(`${file}.new`, JSON.stringify(next));
    renameSync(`${file}.new`, file);
  };
  list(tools);
  return { config: { command: process.execPath, args: [join(import.meta.dirname, 'listing-server.js'), file] }, list };
}

/** The SDK's client, which refuses a whole list over one tool that does not fit MCP's schema. */
export async function mcpClient({ url }, key = ADMIN) {
  const client = new Client({ name: 'test', version: '1.0.0' });
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit }));
  onTestFinished(() => client.close());
  return client;
}

export const namesIn = async (taskward) => (await taskward.get('/tools')).body.tools.map(({ name }) => name);
