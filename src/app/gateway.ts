import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import { LiveConfig } from '../config/live.ts';
import type { Config } from '../config/load.ts';
import { Approvals } from '../core/approvals/approvals.ts';
import { Access } from '../core/auth/access.ts';
import { Calls } from '../core/calls/calls.ts';
import { TotalRates } from '../core/calls/checks/rate.ts';
import { RESULT_FILTERS } from '../core/calls/result-filters.ts';
import type { Tracer } from '../core/calls/tracing.ts';
import { Upstream } from '../core/calls/upstream.ts';
import { Journals } from '../core/journal/journals.ts';
import { warnOfMisfitGuards } from '../core/rules/guards/config-issues.ts';
import { Rules } from '../core/rules/rules.ts';
import { Catalogue } from '../core/tools/catalogue.ts';
import { warnOfIdleSettings } from '../core/tools/config-warnings.ts';
import { Registry } from '../core/tools/registry.ts';
import { createLog, maskedLog } from '../infra/masking/log.ts';
import { Models } from '../infra/models/models.ts';
import { ServerPool } from '../infra/servers/pool.ts';
import type { Keyring } from '../infra/store/signing/keyring.ts';
import { openKeyring } from '../infra/store/signing/secrets.ts';
import { Store } from '../infra/store/store.ts';
import type { Runtime } from '../lib/runtime.ts';
import { Scheduler } from '../lib/scheduler.ts';
import { Audit } from '../ops/audit/audit.ts';
import { Counter } from '../ops/console/counter.ts';
import { SignIn } from '../ops/console/sign-in.ts';
import { Caches } from '../ops/erasure/caches.ts';
import { Erasure } from '../ops/erasure/erasure.ts';
import { Retention } from '../ops/erasure/retention.ts';
import { logCalls } from '../ops/telemetry/call-log.ts';
import type { Metrics } from '../ops/telemetry/metrics.ts';
import { traceEvent } from '../ops/telemetry/spans.ts';
import { startTracing } from '../ops/telemetry/tracing.ts';
import { Tools } from '../ops/tools/tools.ts';
import { Webhooks } from '../ops/webhooks/webhooks.ts';
import { Extractor } from '../services/extraction/extractor.ts';
import { Knowledge } from '../services/knowledge/knowledge.ts';
import { knowledgeServer } from '../services/knowledge/tool.ts';
import { Memory } from '../services/memory/memory.ts';
import { memoryServer } from '../services/memory/tool.ts';
import { Prompts } from '../services/prompts/prompts.ts';
import { Runs } from '../services/runs/runs.ts';
import { Intents } from '../services/tasks/intents.ts';
import { Tasks } from '../services/tasks/tasks.ts';
import { holdLease, sweep } from './sweep.ts';

export interface GatewayOptions extends Partial<Runtime> {
  config: Config;
  env?: NodeJS.ProcessEnv;
  /** False leaves the servers alone, for work that needs only the store. */
  connect?: boolean;
  /** False spares a gateway that lasts one command the time that they take to load. */
  metrics?: boolean;
  /** False for a config that has no file to follow. */
  reload?: boolean;
  /** False leaves the runs of other processes alone, for a gateway that lasts one command. */
  resume?: boolean;
  /** False accepts runs, and leaves them to a runner in another process. */
  execute?: boolean;
}

export interface Gateway extends Runtime {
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
  upstream: Upstream;
  models: Models;
  knowledge: Knowledge;
  tasks: Tasks;
  intents: Intents;
  extractor: Extractor;
  rules: Rules;
  calls: Calls;
  approvals: Approvals;
  runs: Runs;
  tools: Tools;
  audit: Audit;
  metrics?: Metrics;
  memory: Memory;
  erasure: Erasure;
  counter: Counter;
  signIn: SignIn;
  /** Ends the servers, records what that cut off, and closes the store. */
  close(): Promise<void>;
}

/** Builds the object graph. Servers are still connecting when it returns: see `servers.tried()`. */
export async function createGateway(options: GatewayOptions): Promise<Gateway> {
  const { env = process.env, clock = Date.now, connect = true, resume = connect, execute = connect } = options;
  const log: Logger = maskedLog(options.log ?? createLog(), () => config.current);
  const config = new LiveConfig(options.config, log);
  const runtime = { log, clock };
  /** What was started, in order. It is undone in reverse. */
  const started: (() => unknown)[] = [];
  const close = async (): Promise<void> => {
    for (const stop of started.splice(0).reverse()) await stop();
  };

  try {
    const tracer = await startTracing(env, log);
    started.push(() => tracer?.close());
    const store = await Store.open(options.config.store, log);
    started.push(() => store.close());
    const keyring = await openKeyring(options.config.store, store, env, clock());
    const access = new Access(config, keyring, store.console, runtime);
    const journals = new Journals(runtime, store, keyring);
    const servers = new ServerPool(runtime);
    const catalogue = new Catalogue({ runtime, servers });
    started.push(() => catalogue.close());
    const processId = randomUUID().slice(0, 13);
    const metrics =
      options.metrics === false
        ? undefined
        : new (await import('../ops/telemetry/metrics.ts')).Metrics({ config, store, journals, servers, catalogue });
    logCalls({ config, journals, catalogue, log });
    if (tracer) journals.onCommit((events, _, cause) => events.forEach((event) => traceEvent(tracer, event, cause)));

    const models = new Models(config);
    const knowledge = new Knowledge({ config, store, log, clock });
    started.push(() => knowledge.close());
    const tasks = new Tasks({ config, store, access, journals, catalogue, clock });
    const upstream = new Upstream((server, userId) => server.credentials.forUser(userId), RESULT_FILTERS);
    const totalRates = new TotalRates();
    const rules = new Rules({ config, journals, servers, catalogue, upstream, totalRates, log });
    const intents = new Intents(
      { config, journals, catalogue },
      rules,
      new Prompts({ config, store, journals, catalogue }, knowledge),
    );
    const memory = new Memory({ config, store, journals });
    const caches = new Caches({ store, journals });
    const retention = new Retention({ config, store, log, clock }, caches);
    const extractor = new Extractor({ config, journals }, models, intents);
    extractor.onUnrecorded = metrics?.extracted;
    const calls = new Calls(
      { processId, config, store, journals, catalogue, upstream, totalRates, tracer, log, clock },
      rules,
    );
    const approvals = new Approvals({ config, store, access, journals, catalogue, clock }, calls);

    const runs = new Runs(
      {
        processId,
        config,
        store,
        access,
        journals,
        servers,
        catalogue,
        tasks,
        intents,
        calls,
        models,
        extractor,
        knowledge,
        memory,
        log,
        clock,
      },
      execute,
    );

    const connectServers = (): void => {
      const { current } = config;
      const builtIn = {
        ...knowledgeServer(config, (search) => knowledge.find(search)),
        ...memoryServer(config, memory),
      };
      if (connect) servers.configure({ ...builtIn, ...current.servers, ...registry.servers(current) }, current.dir);
    };
    const registry = new Registry({ processId, store, servers, catalogue, log, clock }, connectServers);
    started.push(() => registry.close());
    const tools = new Tools({ config, journals, servers, catalogue }, registry);

    warnOfIdleSettings({ config, servers, catalogue, log });
    warnOfMisfitGuards({ config, catalogue, log });
    const webhooks = new Webhooks({ config, store, journals, log, clock });
    started.push(() => webhooks.close());
    const counter = new Counter({ processId, store, journals, catalogue, clock });
    // A store that has failed has said so.
    started.push(() => counter.save().catch(() => {}));

    const upkeep = new Scheduler(log);
    started.push(await holdLease({ processId, store, log }), () => upkeep.stop());
    await upkeep.start(() => calls.endings.catchUp());
    await upkeep.start(() => sweep({ store, clock }, tasks, approvals));
    await upkeep.start(() => webhooks.catchUp());
    await upkeep.start(() => caches.catchUp());
    await upkeep.start(() => counter.catchUp());
    await upkeep.start(() => knowledge.removePrivate());
    await upkeep.start(() => retention.catchUp(upkeep.signal));
    started.push(
      () => calls.dispatcher.idle(),
      () => servers.close(),
      () => models.close(),
      () => runs.close(),
    );
    config.follow((current) => catalogue.configure(current.tools));
    // The pinned contracts are read before any server can list a changed one.
    await upkeep.start(() => registry.sync());
    rules.book.verify();
    config.follow(connectServers);
    if (connect) knowledge.start();
    if (resume && execute) await runs.graphs.loadAll();
    if (resume) await upkeep.start(() => runs.sweep());
    if (options.reload !== false) void config.watch(env, upkeep.signal);

    return {
      log,
      clock,
      processId,
      config,
      store,
      keyring,
      access,
      journals,
      servers,
      catalogue,
      tracer,
      upstream,
      models,
      knowledge,
      tasks,
      intents,
      extractor,
      rules,
      calls,
      approvals,
      runs,
      tools,
      audit: new Audit({ config, store, keyring, journals, catalogue }),
      memory,
      counter,
      signIn: new SignIn({ processId, store, access, clock }),
      erasure: new Erasure({ config, store, keyring, journals, catalogue, clock }, caches, knowledge),
      metrics,
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
