import type { LiveConfig } from './config/live.ts';
import type { Access } from './core/auth/access.ts';
import type { Tracer } from './core/calls/tracing.ts';
import type { Journals } from './core/journal/journals.ts';
import type { Catalogue } from './core/tools/catalogue.ts';
import type { ServerPool } from './infra/servers/pool.ts';
import type { Keyring } from './infra/store/signing/keyring.ts';
import type { Store } from './infra/store/store.ts';
import type { Runtime } from './lib/runtime.ts';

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
