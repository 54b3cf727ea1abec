import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { freePort } from './ports.ts';

export interface Postgres {
  url: string;
  /** Stops it as a crash would, keeping its data. */
  crash(): Promise<void>;
  start(): Promise<void>;
  remove(): Promise<void>;
}

/** The folder of PostgreSQL's server programs: `PG_BIN`, or where `pg_config` says they are. */
export function findPostgres(): string | undefined {
  const folder = process.env.PG_BIN ?? spawnSync('pg_config', ['--bindir'], { encoding: 'utf8' }).stdout?.trim();
  return folder && existsSync(join(folder, 'initdb')) ? folder : undefined;
}

export async function queryPostgres(url: string, text: string, values?: unknown[]): Promise<Record<string, unknown>[]> {
  const client = new pg.Client(url);
  client.on('error', () => {});
  await client.connect();
  try {
    return (await client.query<Record<string, unknown>>(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** The URL of a new, empty database on the server at `url`. */
export async function createDatabase(url: string): Promise<string> {
  const name = `t${randomUUID().replaceAll('-', '')}`;
  await queryPostgres(url, `create database ${name}`);
  return new URL(`/${name}`, url).href;
}

/** A private server on loopback with PostgreSQL's default settings, so commits are synced. */
export async function startPostgres(bin: string): Promise<Postgres> {
  const dir = mkdtempSync(join(tmpdir(), 'taskward-pg-'));
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;
  if (user) chownSync(dir, user.uid, user.gid);
  const options = { ...user, cwd: dir };
  execFileSync(
    join(bin, 'initdb'),
    ['-D', dir, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'],
    options,
  );
  const port = await freePort();
  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;

  let crash = (): Promise<void> => Promise.resolve();
  const start = async (): Promise<void> => {
    const args = ['-D', dir, '-p', String(port), '-h', '127.0.0.1', '-k', dir, '-N', '300'];
    const server = spawn(join(bin, 'postgres'), args, { ...options, stdio: 'ignore' });
    const exited = once(server, 'exit');
    crash = async () => {
      server.kill('SIGQUIT');
      await exited;
    };
    while (!(await queryPostgres(url, 'select 1').catch(() => undefined))) {
      if (server.exitCode !== null) throw new Error(`PostgreSQL exited with ${server.exitCode}`);
      await sleep(50);
    }
  };
  await start();
  return {
    url,
    start,
    crash: () => crash(),
    remove: () => crash().then(() => rmSync(dir, { recursive: true, force: true })),
  };
}
