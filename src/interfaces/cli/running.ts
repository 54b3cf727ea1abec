import { readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Logger } from 'pino';
import type { Config } from '../../config/load.ts';
import { isPostgresUrl } from '../../config/store-location.ts';
import { writePrivately } from '../../infra/store/signing/secrets.ts';
import { messageOf } from '../../lib/errors.ts';
import type { Endpoint } from '../client/rest-client.ts';

/** Whoever can read this file can read the store and its secret too, so the key in it gives nothing more away. */
function noticeOf({ store, dataDir, source }: Config): string {
  return join(dataDir, `${basename(isPostgresUrl(store) ? source.file : store)}.server.json`);
}

/** Tells the other commands where the server of this config is, until the returned function is called. */
export function announce(config: Config, endpoint: Endpoint, log: Logger): (() => void) | undefined {
  try {
    writePrivately(noticeOf(config), JSON.stringify({ ...endpoint, pid: process.pid }));
    return () => rmSync(noticeOf(config), { force: true });
  } catch (error) {
    log.info(`Other commands will need --url to find this server: ${messageOf(error)}`);
  }
}

/** The server of this config, if it is running. One that was killed leaves its notice behind. */
export async function findRunning(config: Config): Promise<Endpoint | undefined> {
  try {
    const { pid, ...endpoint } = JSON.parse(readFileSync(noticeOf(config), 'utf8')) as Endpoint & { pid: number };
    process.kill(pid, 0);
    await fetch(`${endpoint.url}/livez`, { signal: AbortSignal.timeout(10_000) });
    return endpoint;
  } catch {
    return undefined;
  }
}
