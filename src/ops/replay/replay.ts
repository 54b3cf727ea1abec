import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { type Limit, limits } from '../../config/limits.ts';
import type { LiveConfig } from '../../config/live.ts';
import { type Rule, rules } from '../../config/rules.ts';
import { taskType } from '../../config/task-types.ts';
import { name } from '../../config/values.ts';
import type { Access } from '../../core/auth/access.ts';
import { type Caller, requireAdmin } from '../../core/auth/caller.ts';
import { unknownTaskType } from '../../core/auth/task-type.ts';
import { taskNotFound } from '../../core/auth/visibility.ts';
import { EventMasker } from '../../core/calls/masking/event-masker.ts';
import { journalDamaged } from '../../core/journal/apply-row.ts';
import { payloadIsIntact, unseal } from '../../core/journal/chain.ts';
import { excerpt } from '../../core/journal/excerpt.ts';
import { type Journals, skipIfDamaged } from '../../core/journal/journals.ts';
import { journalTooLarge } from '../../core/journal/loads.ts';
import { type JournalSource, walkChain } from '../../core/journal/reader.ts';
import { ErasedClaims } from '../../core/journal/subjects.ts';
import { inspectRules, rulesOtherThan } from '../../core/rules/inspect.ts';
import { knownTools } from '../../core/rules/known-tools.ts';
import { ownerIn } from '../../core/state/actors.ts';
import { KEPT_RESULT_BYTES } from '../../core/state/calls.ts';
import type { Catalogue } from '../../core/tools/catalogue.ts';
import type { ServerPool } from '../../infra/servers/pool.ts';
import type { Replay, ReplayChange, ReplayRequest } from '../../lib/contracts/rules.ts';
import { fingerprint } from '../../lib/ids.ts';
import type { MemoryAccount } from '../../lib/memory-account.ts';
import { sizeOf } from '../../lib/memory-size.ts';
import { isoTime } from '../../lib/time.ts';
import { parseRequest } from '../../lib/zod-parsing.ts';
import { countJournal } from './count-limits.ts';
import { LimitHistory } from './limit-history.ts';
import { type ReplayLookups, rerun, type SizedEvent } from './rerun.ts';
import { changedTrust, ReplayedTrust } from './untrusted.ts';

const PAGE = { journals: 500, changes: 5000, subjectBytes: 64 * 2 ** 20 };
/** A replay yields to the event loop this often, so that live calls are not held up. */
const YIELD_EVERY_MS = 10;

/** The sections of a config that a request may change. */
const sections = z.object({
  rules,
  limits: limits.optional(),
  task_types: z
    .record(
      name,
      z.preprocess((value) => value ?? {}, taskType),
    )
    .default({}),
  untrusted: changedTrust.optional(),
});

export async function* eventsOf({ pages }: JournalSource, id: string, last: number): AsyncIterable<SizedEvent> {
  for await (const rows of pages.ofJournal(id, 0, last)) {
    for (const row of rows) {
      if (!payloadIsIntact(row)) throw journalDamaged(id, `event ${row.seq} changed while it was being replayed`);
      const event = unseal(row);
      yield { event, bytes: sizeOf(event.data) };
    }
  }
}

interface Claimants {
  events: SizedEvent[];
  bytes: number;
}

/** A large result is replaced by an empty one. The subject does not keep it, and reads the real one if a rule asks. */
async function claimantsOf(deps: ReplayDeps, id: string): Promise<Claimants> {
  const { pages, account } = deps;
  const erased = new ErasedClaims(deps);
  const claimants: Claimants = { events: [], bytes: 1 };
  for await (const rows of pages.ofClaims(id)) {
    for (const row of rows) {
      if (!payloadIsIntact(row)) {
        for (const kept of (await erased.eventsFor(row)) ?? []) {
          claimants.bytes += kept.bytes;
          claimants.events.push(kept);
        }
        continue;
      }
      const event = unseal(row);
      const bytes = sizeOf(event.data);
      if (event.type === 'call.finished' && bytes > KEPT_RESULT_BYTES) event.data.result &&= { content: [] };
      else claimants.bytes += bytes;
      claimants.events.push({ event, bytes });
    }
    if (claimants.bytes > account.limit / 2) throw journalTooLarge('The writes on this subject');
  }
  return claimants;
}

export function lookupsIn(deps: ReplayDeps, trust: ReplayedTrust): ReplayLookups {
  const { access, journals, account } = deps;
  const subjects = new LRUCache<string, Claimants>({
    maxSize: PAGE.subjectBytes,
    sizeCalculation: ({ bytes }) => bytes,
  });
  return {
    journals,
    trust,
    maxBytes: account.limit / 2,
    async claimants(id) {
      const claimants = subjects.get(id) ?? (await claimantsOf(deps, id));
      subjects.set(id, claimants);
      return claimants.events;
    },
    // The journal names the key. Its role is the one that it has now.
    callerOf: (actor) => access.resume(actor, '') ?? { key: ownerIn(actor), roleName: '' },
    effectOf: (tool) => deps.catalogue.get(tool)?.effect,
    namesOf: (tool) => deps.catalogue.get(tool)?.input.names,
  };
}

async function maskerOf(deps: ReplayDeps, id: string, last: number, taskType?: string): Promise<EventMasker> {
  const masker = new EventMasker(deps, taskType);
  for await (const { event } of eventsOf(deps, id, last)) masker.learn(event.type, event.data);
  return masker;
}

/** Gives a function that yields to the event loop if that is due. */
function yieldingNowAndThen(): () => Promise<void> {
  let yieldAt = 0;
  return async () => {
    if (performance.now() <= yieldAt) return;
    await yieldToOthers();
    yieldAt = performance.now() + YIELD_EVERY_MS;
  };
}

/** A limit spans journals, so all of them are counted, whichever are replayed. */
export async function countLimits(deps: ReplayDeps, limits: Limit[], lookups: ReplayLookups): Promise<LimitHistory> {
  const { journals } = deps.store;
  const history = new LimitHistory();
  const giveWay = yieldingNowAndThen();
  let ids = limits.length > 0 ? await journals.ids('', PAGE.journals) : [];
  for (; ids.length > 0; ids = await journals.ids(ids.at(-1) as string, PAGE.journals)) {
    for (const id of ids) {
      const events = eventsOf(deps, id, (await journals.head(id))?.seq ?? 0);
      await countJournal(history, limits, { id, events }, lookups).catch(skipIfDamaged);
      if (history.bytes > lookups.maxBytes) throw journalTooLarge('The calls that these limits count');
      await giveWay();
    }
  }
  return history.complete();
}

/** What the last page counted, which is kept for a short time so that the next need not count again. */
const lastCounted = new LRUCache<string, LimitHistory>({ max: 1, ttl: 30_000, ttlAutopurge: true });

export interface ReplayDeps extends JournalSource {
  processId: string;
  config: LiveConfig;
  account: MemoryAccount;
  journals: Journals;
  access: Access;
  servers: ServerPool;
  catalogue: Catalogue;
}

/**
 * Replays one page of the store's journals against other rules, limits and task types. It calls no tool and records nothing.
 */
export async function replay(deps: ReplayDeps, caller: Caller, request: ReplayRequest): Promise<Replay> {
  const { rules, limits = deps.config.current.limits, task_types, untrusted } = parseRequest(sections, request, 'body');
  requireAdmin(caller, 'replay the journals');
  const { store } = deps;
  const { state_id, task_type, since, after = '' } = request;
  const config = { ...deps.config.current, rules, limits, task_types };
  const types = Object.keys({ ...deps.config.current.task_types, ...task_types });
  if (task_type && !types.includes(task_type)) throw unknownTaskType(task_type, types);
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
  const lookups = lookupsIn(deps, new ReplayedTrust(config, untrusted, deps.catalogue));
  const giveWay = yieldingNowAndThen();
  const counted = fingerprint(
    deps.processId,
    ...limits.map(({ id, selection, within = 0 }) => [id, selection, within]),
  );
  const limitHistory = (after && lastCounted.get(counted)) || (await countLimits(deps, limits, lookups));

  async function replayJournal(id: string, last: number, taskType?: string): Promise<true> {
    let masker: EventMasker | undefined;
    const decisions = rerun(config, id, eventsOf(deps, id, last), lookups, limitHistory);
    for await (const { event, target, was, now, ...decision } of decisions) {
      report.decisions++;
      for (const rule of decision.rules) applied.add(rule);
      for (const { name } of decision.observed) observed.set(name, (observed.get(name) ?? 0) + 1);
      if (now.outcome !== was.outcome) {
        masker ??= await maskerOf(deps, id, last, taskType);
        const request = 'tool' in target ? { args: excerpt(target.args) } : { params: excerpt(target.params) };
        const shown = masker.mask(event.type, { ...target, ...request, was, now }) as object;
        report.changes.push({ state_id: id, seq: event.seq, at: isoTime(event.at), ...shown } as ReplayChange);
      }
      await giveWay();
    }
    return true;
  }

  const ids = state_id ? [state_id] : await store.journals.ids(after, PAGE.journals);
  for (const [index, id] of ids.entries()) {
    const row = await store.journals.row(id);
    if (state_id && !row) throw taskNotFound(id);
    if (index === PAGE.journals - 1) report.next = id;
    if (row && task_type && row.task_type !== task_type) continue;
    if (row && since && row.created_at < Date.parse(since)) continue;
    let isErased = false;
    const { tip, problem } = await walkChain(deps, id, ({ type }) => (isErased = type === 'journal.erased'));
    if (!problem && isErased) continue;
    const isReplayed = !problem && (await replayJournal(id, tip.seq, row?.task_type ?? undefined).catch(skipIfDamaged));
    if (isReplayed) report.journals++;
    else report.damaged.push(id);
    if (!state_id && report.changes.length >= PAGE.changes) {
      report.next = id;
      break;
    }
  }
  lastCounted.set(counted, report.next === undefined ? undefined : limitHistory);
  return { ...report, observed: Object.fromEntries(observed), idle: rulesOtherThan(applied, config) };
}
