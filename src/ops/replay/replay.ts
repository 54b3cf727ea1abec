import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import type { LiveConfig } from '../../config/live.ts';
import { type Rule, rules } from '../../config/rules.ts';
import { taskType } from '../../config/task-types.ts';
import { name } from '../../config/values.ts';
import type { Access } from '../../core/auth/access.ts';
import { type Caller, requireAdmin } from '../../core/auth/caller.ts';
import { taskNotFound } from '../../core/auth/visibility.ts';
import { EventMasker } from '../../core/calls/masking/event-masker.ts';
import { payloadIsIntact, unseal } from '../../core/journal/chain.ts';
import { walkChain } from '../../core/journal/reader.ts';
import { inspectRules, rulesOtherThan } from '../../core/rules/inspect.ts';
import { knownTools } from '../../core/rules/known-tools.ts';
import { ownerIn } from '../../core/state/actors.ts';
import type { JournalEvent } from '../../core/state/events.ts';
import type { Catalogue } from '../../core/tools/catalogue.ts';
import type { ServerPool } from '../../infra/servers/pool.ts';
import type { Keyring } from '../../infra/store/signing/keyring.ts';
import type { Store } from '../../infra/store/store.ts';
import type { Replay, ReplayChange, ReplayRequest } from '../../lib/contracts/rules.ts';
import { isoTime } from '../../lib/time.ts';
import { parseRequest } from '../../lib/zod-parsing.ts';
import { type ReplayLookups, rerun } from './rerun.ts';

const PAGE = { journals: 500, changes: 5000, subjects: 100 };
/** A replay yields to the event loop this often, so that live calls are not held up. */
const YIELD_EVERY_MS = 10;

/** The sections of a config that a request may change. */
const sections = z.object({
  rules,
  task_types: z
    .record(
      name,
      z.preprocess((value) => value ?? {}, taskType),
    )
    .default({}),
});

function lookupsIn({ store, access }: { store: Store; access: Access }): ReplayLookups {
  const subjects = new LRUCache<string, Promise<JournalEvent[]>>({
    max: PAGE.subjects,
    memoMethod: async (id) => (await store.journals.claimants(id)).filter(payloadIsIntact).map(unseal),
  });
  return {
    claimants: (id) => subjects.memo(id),
    // The journal names the key. Its role is the one that it has now.
    callerOf: (actor) => access.resume(actor, '') ?? { key: ownerIn(actor), roleName: '' },
  };
}

function maskerOf(
  deps: { config: LiveConfig; catalogue: Catalogue },
  events: JournalEvent[],
  taskType: string | undefined,
): EventMasker {
  const masker = new EventMasker(deps, taskType);
  for (const { type, data } of events) masker.learn(type, data);
  return masker;
}

interface ReplayDeps {
  config: LiveConfig;
  store: Store;
  keyring: Keyring;
  access: Access;
  servers: ServerPool;
  catalogue: Catalogue;
}

/**
 * Replays one page of the store's journals against other rules and task types. It calls no tool and records nothing.
 */
export async function replay(deps: ReplayDeps, caller: Caller, request: ReplayRequest): Promise<Replay> {
  const { rules, task_types } = parseRequest(sections, request, 'body');
  requireAdmin(caller, 'replay the journals');
  const { store, keyring } = deps;
  const { state_id, task_type, since, after = '' } = request;
  const config = { ...deps.config.current, rules, task_types };
  const issues = inspectRules(config, knownTools(config, deps.catalogue, deps.servers));
  const report: Replay = {
    journals: 0,
    decisions: 0,
    changes: [],
    observed: {},
    idle: [],
    damaged: [],
    misfits: issues.map(({ path, message }) => ({ path: path as (string | number)[], message })),
  };
  const observed = new Map<string, number>();
  const applied = new Set<Rule>();
  const lookups = lookupsIn(deps);
  let yieldAt = 0;

  const ids = state_id ? [state_id] : await store.journals.ids(after, PAGE.journals);
  for (const [index, id] of ids.entries()) {
    const row = await store.journals.row(id);
    if (state_id && !row) throw taskNotFound(id);
    if (index === PAGE.journals - 1) report.next = id;
    if (row && task_type && row.task_type !== task_type) continue;
    if (row && since && row.created_at < Date.parse(since)) continue;
    const events: JournalEvent[] = [];
    if ((await walkChain(store, keyring, id, (event) => events.push(unseal(event)))).problem) {
      report.damaged.push(id);
      continue;
    }
    if (events.at(-1)?.type === 'journal.erased') continue;
    report.journals++;
    let masker: EventMasker | undefined;
    for await (const { event, target, was, now, ...decision } of rerun(config, events, lookups)) {
      report.decisions++;
      for (const rule of decision.rules) applied.add(rule);
      for (const { name } of decision.observed) observed.set(name, (observed.get(name) ?? 0) + 1);
      if (now.outcome !== was.outcome) {
        masker ??= maskerOf(deps, events, row?.task_type ?? undefined);
        const shown = masker.mask(event.type, { ...target, was, now }) as object;
        report.changes.push({ state_id: id, seq: event.seq, at: isoTime(event.at), ...shown } as ReplayChange);
      }
      if (performance.now() > yieldAt) {
        await yieldToOthers();
        yieldAt = performance.now() + YIELD_EVERY_MS;
      }
    }
    if (!state_id && report.changes.length >= PAGE.changes) {
      report.next = id;
      break;
    }
  }
  return { ...report, observed: Object.fromEntries(observed), idle: rulesOtherThan(applied, config) };
}
