import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

/**
 * What a scripted MCP server sends for one message. `script` has, by method, lists of lines that take turns.
 * In a line, "$id" stands for the request's id.
 */
export function linesFor(script, text) {
  const { id, method } = JSON.parse(text);
  if (id === undefined || method === undefined) return [];
  const unknown = '{"jsonrpc":"2.0","id":"$id","error":{"code":-32601,"message":"No such method."}}';
  const turns = script[method] ?? [[unknown]];
  return turns[id % turns.length].map((line) => line.replaceAll('"$id"', JSON.stringify(id)));
}

if (process.env.MCP_SCRIPT) {
  const script = JSON.parse(readFileSync(process.env.MCP_SCRIPT, 'utf8'));
  for await (const text of createInterface(process.stdin)) for (const line of linesFor(script, text)) console.log(line);
}
