import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import { Access } from './access/access.ts';
import { openKeyring } from './access/secrets.ts';
import { Approvals } from './approvals/approvals.ts';
import { Calls } from './calls/calls.ts';
import { LiveConfig } from './config/live.ts';
import type { Config } from './config/load.ts';
import { Counter } from './console/counter.ts';
import { SignIn } from './console/sign-in.ts';
import type { Core } from './core.ts';
import { Audit } from './journal/audit.ts';
import { Journals } from './journal/journals.ts';
import { Knowledge } from './knowledge/knowledge.ts';
import { knowledgeServer } from './knowledge/tool.ts';
import { createLog, maskedLog } from './log.ts';
import { Memory } from './memory/memory.ts';
import { memoryServer } from './memory/tool.ts';
import { Models } from './models/models.ts';
import { Extractor } from './output/extractor.ts';
import { Caches } from './privacy/caches.ts';
import { Erasure } from './privacy/erasure.ts';
import { Retention } from './privacy/retention.ts';
import { Prompts } from './prompts/prompts.ts';
import { warnOfMisfitGuards } from './rules/guards/misfits.ts';
import { Rules } from './rules/rules.ts';
import { Runs } from './runs/runs.ts';
import type { Runtime } from './runtime.ts';
import { ServerPool } from './servers/pool.ts';
import { Store } from './store/store.ts';
import { holdLease, sweep } from './sweep.ts';
import { Intents } from './tasks/intents.ts';
import { Tasks } from './tasks/tasks.ts';
import { logCalls } from './telemetry/call-log.ts';
import type { Metrics } from './telemetry/metrics.ts';
import { traceEvent } from './telemetry/spans.ts';
import { startTracing } from './telemetry/tracing.ts';
import { Catalogue } from './tools/catalogue.ts';
import { warnOfIdleSettings } from './tools/doubts.ts';
import { Registry } from './tools/registry.ts';
import { Tools } from './tools/tools.ts';
import { Upkeep } from './upkeep.ts';
import { Webhooks } from './webhooks/webhooks.ts';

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

export interface Gateway extends Core {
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
    const core: Core = {
      ...runtime,
      processId: randomUUID().slice(0, 13),
      config,
      store,
      keyring,
      access,
      journals,
      servers,
      catalogue,
      tracer,
    };
    const metrics = options.metrics === false ? undefined : new (await import('./telemetry/metrics.ts')).Metrics(core);
    logCalls(core);
    if (tracer) journals.onCommit((events, _, cause) => events.forEach((event) => traceEvent(tracer, event, cause)));

    const models = new Models(config);
    const knowledge = new Knowledge(core);
    started.push(() => knowledge.close());
    const tasks = new Tasks(core);
    const rules = new Rules(core);
    const intents = new Intents(core, rules, new Prompts(core, knowledge));
    const memory = new Memory(core);
    const caches = new Caches(core);
    const retention = new Retention(core, caches);
    const extractor = new Extractor(core, models, intents);
    extractor.onUnrecorded = metrics?.extracted;
    const calls = new Calls(core, rules);
    const approvals = new Approvals(core, calls);

    const runs = new Runs({ ...core, tasks, intents, calls, models, extractor, knowledge, memory }, execute);

    const connectServers = (): void => {
      const { current } = config;
      const builtIn = {
        ...knowledgeServer(config, (search) => knowledge.find(search)),
        ...memoryServer(config, memory),
      };
      if (connect) servers.configure({ ...builtIn, ...current.servers, ...registry.servers(current) }, current.dir);
    };
    const registry = new Registry(core, connectServers);
    started.push(() => registry.close());
    const tools = new Tools(core, registry);

    warnOfIdleSettings(core);
    warnOfMisfitGuards(core);
    const webhooks = new Webhooks(core);
    started.push(() => webhooks.close());
    const counter = new Counter(core);
    // A store that has failed has said so.
    started.push(() => counter.save().catch(() => {}));

    const upkeep = new Upkeep(log);
    started.push(await holdLease(core), () => upkeep.stop());
    await upkeep.start(() => calls.endings.catchUp());
    await upkeep.start(() => sweep(core, tasks, approvals));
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
      ...core,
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
      audit: new Audit(core),
      memory,
      counter,
      signIn: new SignIn(core),
      erasure: new Erasure(core, caches, knowledge),
      metrics,
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}
