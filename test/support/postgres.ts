import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { freePort } from './ports.ts';

export interface Postgres {
  url: string;
  /** The same database through its Unix socket. */
  socketUrl: string;
  /** Stops it as a crash would, keeping its data. */
  crash(): Promise<void>;
  start(): Promise<void>;
  /** Makes a standby the primary. */
  promote(): void;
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
export async function createDatabase(url: string, options = ''): Promise<string> {
  const name = `t${randomUUID().replaceAll('-', '')}`;
  await queryPostgres(url, `create database ${name} ${options}`);
  return new URL(`/${name}`, url).href;
}

/** PostgreSQL and PgBouncer refuse to run as root. */
export const SERVER_USER = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;

export interface PostgresOptions {
  /** The URL of a primary to copy and then follow. */
  standbyOf?: string;
  /** Files to put in its data folder, by name. */
  files?: Record<string, string>;
}

/** A private server on loopback with PostgreSQL's default settings, so commits are synced. */
export async function startPostgres(bin: string, { standbyOf, files = {} }: PostgresOptions = {}): Promise<Postgres> {
  const dir = mkdtempSync(join(tmpdir(), 'taskward-pg-'));
  const own = (path: string): void => SERVER_USER && chownSync(path, SERVER_USER.uid, SERVER_USER.gid);
  own(dir);
  const options = { ...SERVER_USER, cwd: dir };
  const run = (program: string, ...args: string[]): void =>
    void execFileSync(join(bin, program), [...args, '-D', dir], { ...options, stdio: 'pipe' });
  if (standbyOf) run('pg_basebackup', '-d', standbyOf, '--write-recovery-conf', '--checkpoint=fast', '--no-sync');
  else run('initdb', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync');
  for (const [name, text] of Object.entries(files)) {
    writeFileSync(join(dir, name), text, { mode: 0o600 });
    own(join(dir, name));
  }
  const port = await freePort();
  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
  const socketUrl = `postgres://postgres@${encodeURIComponent(dir)}:${port}/postgres`;

  let crash = (): Promise<void> => Promise.resolve();
  const start = async (): Promise<void> => {
    const args = ['-D', dir, '-p', String(port), '-h', '127.0.0.1', '-k', dir, '-N', '300'];
    const server = spawn(join(bin, 'postgres'), args, { ...options, stdio: 'ignore' });
    const exited = once(server, 'exit');
    crash = async () => {
      server.kill('SIGQUIT');
      await exited;
    };
    while (!(await queryPostgres(socketUrl, 'select 1').catch(() => undefined))) {
      if (server.exitCode !== null) throw new Error(`PostgreSQL exited with ${server.exitCode}`);
      await sleep(50);
    }
  };
  await start();
  return {
    url,
    socketUrl,
    start,
    crash: () => crash(),
    promote: () => run('pg_ctl', 'promote'),
    remove: () => crash().then(() => rm(dir, { recursive: true, force: true })),
  };
}
