import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { freePort } from './ports.ts';
import { queryPostgres, SERVER_USER } from './postgres.ts';
import { tempDir } from './taskward.ts';

export const PGBOUNCER = [...process.env.PATH.split(delimiter), '/usr/sbin']
  .map((folder) => join(folder, 'pgbouncer'))
  .find((file) => existsSync(file));
if (!PGBOUNCER) console.warn('PgBouncer is not installed, so the tests behind it are skipped.');

/** Starts PgBouncer on loopback in front of a database, and returns the database's URL through it. */
export async function startPgBouncer(databaseUrl, settings) {
  const [dir, port, url] = [tempDir(), await freePort(), new URL(databaseUrl)];
  const all = { listen_addr: '127.0.0.1', listen_port: port, unix_socket_dir: '', auth_type: 'any', ...settings };
  const lines = Object.entries(all).map(([name, value]) => `${name} = ${value}`);
  const target = `* = host=${url.hostname} port=${url.port} user=${url.username}`;
  writeFileSync(join(dir, 'pgbouncer.ini'), ['[databases]', target, '[pgbouncer]', ...lines, ''].join('\n'));
  chmodSync(dir, 0o755);
  const pooler = spawn(PGBOUNCER, ['pgbouncer.ini'], { ...SERVER_USER, cwd: dir, stdio: 'ignore' });
  const exited = once(pooler, 'exit');
  onTestFinished(async () => void (pooler.kill('SIGKILL'), await exited));
  url.port = String(port);
  await expect.poll(() => queryPostgres(url.href, 'select 1')).toHaveLength(1);
  return url.href;
}
