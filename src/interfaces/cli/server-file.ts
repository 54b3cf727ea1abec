import { readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Logger } from 'pino';
import type { Config } from '../../config/load.ts';
import { isPostgresUrl } from '../../config/store-location.ts';
import { writePrivately } from '../../infra/store/signing/secrets.ts';
import { messageOf } from '../../lib/errors.ts';
import type { Endpoint } from '../client/rest-client.ts';

/**
 * The file that holds a running server's URL and operator key. Anyone who can read it can also read the store and its
 * secret, so the key exposes nothing more.
 */
function serverFileOf({ store, dataDir, source }: Config): string {
  return join(dataDir, `${basename(isPostgresUrl(store) ? source.file : store)}.server.json`);
}

/** Writes the file through which other commands find this server. Returns a function that removes it. */
export function writeServerFile(config: Config, endpoint: Endpoint, log: Logger): (() => void) | undefined {
  try {
    writePrivately(serverFileOf(config), JSON.stringify({ ...endpoint, pid: process.pid }));
    return () => rmSync(serverFileOf(config), { force: true });
  } catch (error) {
    log.info(`Other commands will need --url to find this server: ${messageOf(error)}`);
  }
}

/**
 * Finds this config's server, if it is running. A killed server leaves its file behind, so the process is checked too.
 */
export async function findRunning(config: Config): Promise<Endpoint | undefined> {
  try {
    const { pid, ...endpoint } = JSON.parse(readFileSync(serverFileOf(config), 'utf8')) as Endpoint & { pid: number };
    process.kill(pid, 0);
    await fetch(`${endpoint.url}/livez`, { signal: AbortSignal.timeout(10_000) });
    return endpoint;
  } catch {
    return undefined;
  }
}
