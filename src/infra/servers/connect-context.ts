import type { Logger } from 'pino';
import type { Connection } from '../../lib/mcp/connection.ts';
import type { ServerCredentials } from './credentials.ts';

export interface ConnectContext {
  /** The server's name in the config. */
  name: string;
  /** The config file's folder, which relative paths start from. */
  dir: string;
  log: Logger;
  /** For the requests that are made for no user. */
  credentials: ServerCredentials;
  /** Aborts when the attempt to connect is given up. */
  signal: AbortSignal;
  /** Set on every other attempt while attempts run out of time, so that another way of opening can be tried. */
  skipProbe?: boolean;
  /** To be called once `offer` has changed. */
  onChange(): void;
  /** To be called if the link ends by itself. */
  onLost(reason: string): void;
}

/** Opens a connection, or throws an error whose message tells an operator why not. */
export type Connect<Config> = (config: Config, context: ConnectContext) => Promise<Connection>;
