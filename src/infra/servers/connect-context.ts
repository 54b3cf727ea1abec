import type { Logger } from 'pino';
import type { Connection } from '../../lib/mcp/connection.ts';
import type { ServerCredentials } from './credentials.ts';
import type { Intake } from './intake.ts';

export interface ConnectContext {
  /** The server's name in the config. */
  name: string;
  /** The config file's folder, which relative paths start from. */
  dir: string;
  log: Logger;
  intake: Intake;
  /** For the requests that are made for no user. */
  credentials: ServerCredentials;
  /** Aborts when the attempt to connect is given up. */
  signal: AbortSignal;
  /**
   * Asks an MCP connection to send `initialize` without probing first. It alternates while attempts to connect time
   * out.
   */
  skipProbe?: boolean;
  /** To be called once the connection's `listing` has changed. */
  onChange(): void;
  /** To be called if the connection ends by itself. */
  onLost(reason: string): void;
}

/** Opens a connection, or throws an error whose message tells an operator why not. */
export type Connect<Config> = (config: Config, context: ConnectContext) => Promise<Connection>;
