import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import type { Logger } from 'pino';

/** Milliseconds since 1970. Passed in, so that a test or a replay can set the date. */
export type Clock = () => number;

/** The logger and the clock, which are passed to every part of the gateway. */
export interface Runtime {
  log: Logger;
  clock: Clock;
}

const require = createRequire(import.meta.url);

/** The folder that holds `dist` and `examples`. */
export const PACKAGE = dirname(require.resolve('taskward/package.json'));

export const VERSION = (require('taskward/package.json') as { version: string }).version;
