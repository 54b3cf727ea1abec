import type { Access } from './access/access.ts';
import type { Keyring } from './access/keyring.ts';
import type { LiveConfig } from './config/live.ts';
import type { Journals } from './journal/journals.ts';
import type { Runtime } from './runtime.ts';
import type { ServerPool } from './servers/pool.ts';
import type { Store } from './store/store.ts';
import type { Tracer } from './telemetry/spans.ts';
import type { Catalogue } from './tools/catalogue.ts';

/** The parts that every service is built on. A service picks the ones that it uses. */
export interface Core extends Runtime {
  /** Names this process in the journal and in its lease. */
  processId: string;
  config: LiveConfig;
  store: Store;
  keyring: Keyring;
  access: Access;
  journals: Journals;
  servers: ServerPool;
  catalogue: Catalogue;
  /** Set if traces are exported. */
  tracer?: Tracer;
}
