import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startAgentgateway } from './agentgateway.ts';
import type { Revision } from './mcp.ts';
import { ECHO, ROOT, type Running, startServer } from './processes.ts';

/** Another gateway in front of the echo server. All but agentgateway have their checks and logs turned off. */
export interface Peer {
  name: string;
  revision: Revision;
  tool: string;
  /** A lower number of rounds, for a peer that is slow to start and far behind. */
  rounds?: number;
  /** Seconds, for a peer that needs longer than the others. */
  warmUp?: number;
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

/** ContextForge takes only HTTP servers, and LiteLLM starts a stdio one for every call, so each gets the fastest bridge. */
async function bridged(start: (dir: string, upstream: string) => Promise<Running>): Promise<Running> {
  const [dir, bridge] = [mkdtempSync(join(tmpdir(), 'taskward-peer-')), await startProxy('--no-eventStore')];
  const cleanUp = (): Promise<void> => bridge.stop().then(() => rmSync(dir, { recursive: true }));
  const running = await start(dir, `${bridge.url}/mcp`).catch((error: Error) =>
    cleanUp().then(() => Promise.reject(error)),
  );
  return { ...running, stop: () => running.stop().then(cleanUp) };
}

function startFastMcp(bin: string): Promise<Running> {
  const env = { FASTMCP_CHECK_FOR_UPDATES: 'off', FASTMCP_LOG_LEVEL: 'ERROR' };
  return startServer((port) => [join(bin, 'python'), '-c', FASTMCP, `${port}`, JSON.stringify(ECHO)], undefined, env);
}

async function startLiteLlm(bin: string, dir: string, url: string): Promise<Running> {
  const [file, key] = [join(dir, 'config.yaml'), `sk-${SECRET}`];
  writeFileSync(
    file,
    JSON.stringify({ general_settings: { master_key: key }, mcp_servers: { echo: { transport: 'http', url } } }),
  );
  const env = { LITELLM_LOCAL_MODEL_COST_MAP: 'True', LITELLM_LOG: 'ERROR' };
  const command = [join(bin, 'litellm'), '-c', file, '--host', '127.0.0.1', '--port'];
  return { ...(await startServer((port) => [...command, `${port}`], '/health/liveliness', env)), key };
}

async function startContextForge(bin: string, dir: string, url: string): Promise<Running> {
  const off = `AUTH_REQUIRED MCP_REQUIRE_AUTH CSRF_ENABLED RATE_LIMITING_ENABLED DB_METRICS_RECORDING_ENABLED
    STRUCTURED_LOGGING_ENABLED COMPRESSION_ENABLED`;
  const env = {
    ...Object.fromEntries(off.split(/\s+/).map((name) => [name, 'false'])),
    DATABASE_URL: `sqlite:///${join(dir, 'forge.db')}`,
    ALLOW_UNAUTHENTICATED_ADMIN: 'true',
    SSRF_ALLOW_LOCALHOST: 'true',
    JWT_SECRET_KEY: SECRET,
    PLATFORM_ADMIN_PASSWORD: SECRET,
    DEFAULT_USER_PASSWORD: SECRET,
    AUTH_ENCRYPTION_SECRET: SECRET.toLowerCase(),
    LOG_LEVEL: 'CRITICAL',
    PYTHONWARNINGS: 'ignore',
  };
  const command = [join(bin, 'uvicorn'), 'mcpgateway.main:app', '--log-level', 'error', '--port'];
  const forge = await startServer((port) => [...command, `${port}`], '/health', env);
  const body = JSON.stringify({ name: 'echo', url, transport: 'STREAMABLEHTTP' });
  const added = await fetch(`${forge.url}/gateways`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body,
  });
  if (added.ok) return forge;
  throw new Error(`ContextForge did not take the server: ${await added.text().finally(() => forge.stop())}`);
}

/** `BENCH_AGENTGATEWAY` names its program. `url` is that of the echo server, if it is not reached over stdio. */
export function agentgateway(url?: string): Peer[] {
  const program = process.env.BENCH_AGENTGATEWAY;
  // Over stdio it starts an echo server for each session, and V8 has to optimise every one of those.
  const warmUp = url ? undefined : 30;
  const start = (): Promise<Running> => startAgentgateway(program ?? '', url);
  if (program) return [{ name: 'agentgateway', revision: '2025-11-25', tool: 'echo', warmUp, start }];
  console.log('BENCH_AGENTGATEWAY is not set, so agentgateway is left out.');
  return [];
}

/** The Python ones are looked for in `BENCH_PEERS`, as virtual environments named fastmcp, litellm and contextforge. */
export function peers(): Peer[] {
  const python = (folder: string, name: string, tool: string, start: (bin: string) => Promise<Running>): Peer[] => {
    const bin = join(process.env.BENCH_PEERS ?? '', folder, 'bin');
    if (existsSync(bin)) return [{ name, revision: '2025-11-25', tool, rounds: 1, start: () => start(bin) }];
    console.log(`${name} is not in BENCH_PEERS, so it is left out.`);
    return [];
  };
  return [
    ...agentgateway(),
    { name: 'mcp-proxy, sessions', revision: '2025-11-25', tool: 'echo', start: () => startProxy('--no-eventStore') },
    { name: 'mcp-proxy, stateless', revision: '2025-11-25', tool: 'echo', start: () => startProxy('--stateless') },
    { name: 'mcp-proxy, 2026-07-28', revision: '2026-07-28', tool: 'echo', start: () => startProxy() },
    ...python('fastmcp', 'FastMCP proxy', 'echo', startFastMcp),
    ...python('litellm', 'LiteLLM', 'echo-echo', (bin) => bridged((dir, url) => startLiteLlm(bin, dir, url))),
    ...python('contextforge', 'ContextForge', 'echo-echo', (bin) =>
      bridged((dir, url) => startContextForge(bin, dir, url)),
    ),
  ];
}

/** The echo server on HTTP with nothing in front of it. */
export function startDirect(): Promise<Running> {
  return startServer((port) => [ECHO.command, ...ECHO.args, `${port}`]);
}
