import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Revision } from './mcp.ts';
import { ECHO, ROOT, type Running, startServer } from './processes.ts';

/** Another gateway in front of the echo server, with every check and record that can be turned off turned off. */
export interface Peer {
  name: string;
  revision: Revision;
  tool: string;
  start(): Promise<Running>;
}

const SECRET = 'Zk8#vQ2!mW7pL4xR9sT6yB3nH5dF1gJ0cA';

const FASTMCP = `
import json, sys
from fastmcp.server import create_proxy
proxy = create_proxy({"mcpServers": {"echo": json.loads(sys.argv[2])}}, mode="legacy")
proxy.run("http", port=int(sys.argv[1]), json_response=True, show_banner=False, log_level="error")`;

function startProxy(...flags: string[]): Promise<Running> {
  const bin = join(ROOT, 'node_modules/mcp-proxy/dist/bin/mcp-proxy.mjs');
  const options = ['--host', '127.0.0.1', '--server', 'stream', ...flags, '--', ECHO.command, ...ECHO.args];
  return startServer((port) => [process.execPath, bin, '--port', String(port), ...options], '/ping');
}

async function inFolder(start: (dir: string) => Promise<Running>): Promise<Running> {
  const dir = mkdtempSync(join(tmpdir(), 'taskward-peer-'));
  const running = await start(dir);
  return { ...running, stop: () => running.stop().then(() => rmSync(dir, { recursive: true })) };
}

function startLiteLlm(bin: string, dir: string): Promise<Running> {
  const file = join(dir, 'config.yaml');
  const general_settings = { master_key: `sk-${SECRET}` };
  writeFileSync(file, JSON.stringify({ general_settings, mcp_servers: { echo: { transport: 'stdio', ...ECHO } } }));
  const env = { LITELLM_LOCAL_MODEL_COST_MAP: 'True', LITELLM_LOG: 'ERROR' };
  const command = (port: number): string[] => [
    join(bin, 'litellm'),
    '-c',
    file,
    '--host',
    '127.0.0.1',
    '--port',
    `${port}`,
  ];
  return startServer(command, '/health/liveliness', env).then((running) => ({
    ...running,
    key: general_settings.master_key,
  }));
}

/** It takes only HTTP servers, so the fastest bridge stands between it and the echo server. */
async function startContextForge(bin: string, dir: string): Promise<Running> {
  const off = 'AUTH_REQUIRED MCP_REQUIRE_AUTH CSRF_ENABLED RATE_LIMITING_ENABLED DB_METRICS_RECORDING_ENABLED';
  const env = {
    ...Object.fromEntries(
      `${off} STRUCTURED_LOGGING_ENABLED COMPRESSION_ENABLED`.split(' ').map((name) => [name, 'false']),
    ),
    DATABASE_URL: `sqlite:///${join(dir, 'forge.db')}`,
    ALLOW_UNAUTHENTICATED_ADMIN: 'true',
    SSRF_ALLOW_LOCALHOST: 'true',
    JWT_SECRET_KEY: SECRET,
    AUTH_ENCRYPTION_SECRET: SECRET.toLowerCase(),
    LOG_LEVEL: 'CRITICAL',
  };
  const command = [join(bin, 'uvicorn'), 'mcpgateway.main:app', '--log-level', 'error', '--port'];
  const forge = await startServer((port) => [...command, `${port}`], '/health', env);
  const bridge = await startProxy('--no-eventStore');
  const stop = (): Promise<void> => forge.stop().then(() => bridge.stop());
  const body = JSON.stringify({ name: 'echo', url: `${bridge.url}/mcp`, transport: 'STREAMABLEHTTP' });
  const added = await fetch(`${forge.url}/gateways`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body,
  });
  if (added.ok) return { ...forge, stop };
  throw new Error(`ContextForge did not take the server: ${await added.text().finally(stop)}`);
}

/** The Python ones are looked for in `BENCH_PEERS`, as virtual environments named fastmcp, litellm and contextforge. */
export function peers(): Peer[] {
  const python = (
    folder: string,
    name: string,
    tool: string,
    start: (bin: string, dir: string) => Promise<Running>,
  ): Peer[] => {
    const bin = join(process.env.BENCH_PEERS ?? '', folder, 'bin');
    if (existsSync(bin))
      return [{ name, revision: '2025-11-25', tool, start: () => inFolder((dir) => start(bin, dir)) }];
    console.log(`${name} is not in BENCH_PEERS, so it is left out.`);
    return [];
  };
  const startFastMcp = (bin: string): Promise<Running> =>
    startServer((port) => [join(bin, 'python'), '-c', FASTMCP, `${port}`, JSON.stringify(ECHO)], undefined, {
      FASTMCP_CHECK_FOR_UPDATES: 'off',
      FASTMCP_LOG_LEVEL: 'ERROR',
    });
  return [
    { name: 'mcp-proxy, sessions', revision: '2025-11-25', tool: 'echo', start: () => startProxy('--no-eventStore') },
    { name: 'mcp-proxy, stateless', revision: '2025-11-25', tool: 'echo', start: () => startProxy('--stateless') },
    { name: 'mcp-proxy, 2026-07-28', revision: '2026-07-28', tool: 'echo', start: () => startProxy() },
    ...python('fastmcp', 'FastMCP proxy', 'echo', startFastMcp),
    ...python('litellm', 'LiteLLM', 'echo-echo', startLiteLlm),
    ...python('contextforge', 'ContextForge', 'echo-echo', startContextForge),
  ];
}

/** The echo server on HTTP with nothing in front of it. */
export function startDirect(): Promise<Running> {
  return startServer((port) => [ECHO.command, ...ECHO.args, `${port}`]);
}
