import { createRequire } from 'node:module';
import type { Logger } from 'pino';

/** Milliseconds since 1970. Passed in, so that a test or a replay can set the date. */
export type Clock = () => number;

/** What every part of the gateway is handed from outside. */
export interface Runtime {
  log: Logger;
  clock: Clock;
}

export const VERSION = (createRequire(import.meta.url)('../package.json') as { version: string }).version;
