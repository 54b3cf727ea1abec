import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { policyClock } from '../../examples/tau/clock.ts';
import { createGateway } from '../../src/app/gateway.ts';
import { loadConfig } from '../../src/config/load.ts';
import { createLog } from '../../src/infra/masking/log.ts';
import { listen } from '../../src/interfaces/api/listen.ts';
import { TaskwardClient } from '../../src/interfaces/client/client.ts';
import type { JsonObject } from '../../src/lib/json.ts';
import { Refusal } from '../../src/lib/refusal.ts';
import { ROOT } from './processes.ts';

export const TAU_DATA = resolve(ROOT, process.env.TAU_DATA ?? '../shared/data/tau');

export type Domain = 'airline' | 'retail';

interface Action {
  name: string;
  arguments: JsonObject;
  matches_gold?: boolean;
  /** What the original backend answered. */
  recorded?: string;
}

/** The calls of one gold answer or one recorded run. */
export interface Script {
  id: string;
  user_id: string;
  actions: Action[];
}

export interface Played extends Action {
  script: string;
  isWrite: boolean;
  /** The rule that refused it, or the code of another refusal. */
  refusedBy?: string;
  awaitsApproval: boolean;
  answer?: string;
}

interface Run extends Script {
  messages: { role: string; content: string | null; tool_calls?: Action[] }[];
}

function readJson<T>(domain: Domain, file: string): T {
  return JSON.parse(readFileSync(join(TAU_DATA, domain, file), 'utf8')) as T;
}

export function goldAnswers(domain: Domain): Script[] {
  const tasks = readJson<(Script & { gold_actions: Action[] })[]>(domain, 'tasks.json');
  return tasks.map(({ id, user_id, gold_actions }) => ({ id, user_id, actions: gold_actions }));
}

/** Call ids repeat within a run, so results are paired with calls by their order. */
export function recordedRuns(domain: Domain): Script[] {
  const file = readdirSync(join(TAU_DATA, domain)).find((name) => name.endsWith('.jsonl.gz')) ?? '';
  const lines = gunzipSync(readFileSync(join(TAU_DATA, domain, file)))
    .toString()
    .trim()
    .split('\n');
  return lines.map((line) => {
    const { id, user_id, messages } = JSON.parse(line) as Run;
    const results = messages.filter(({ role }) => role === 'tool');
    const calls = messages.flatMap(({ tool_calls }) => tool_calls ?? []);
    return { id, user_id, actions: calls.map((call, index) => ({ ...call, recorded: results[index]?.content ?? '' })) };
  });
}

export function wasCarriedOut({ recorded }: Action): boolean {
  return !recorded?.startsWith('Error');
}

export function answeredAsRecorded({ answer = '', recorded = '' }: Played): boolean {
  const areJson = [answer, recorded].every((text) => /^[[{]/.test(text));
  return areJson ? isDeepStrictEqual(JSON.parse(answer), JSON.parse(recorded)) : answer === recorded;
}

export interface Desk {
  /** Plays each script over REST on fresh data, in a task of its own or, to try the mock alone, outside any. */
  play(scripts: Script[], options?: { inTask: boolean }): Promise<Played[]>;
  close(): Promise<void>;
}

/** An example's config as it stands, served on a new store with the clock at the policy's date. */
export async function openDesk(domain: Domain): Promise<Desk> {
  const dataDir = mkdtempSync(join(tmpdir(), 'taskward-tau-'));
  const example = await loadConfig(join(ROOT, 'examples', domain, 'taskward.yaml'), { TAU_DATA });
  const config = { ...example, dataDir, store: join(dataDir, 'store.db') };
  const gateway = await createGateway({ config, clock: policyClock(), log: createLog('error') });
  const [listener] = await Promise.all([listen(gateway, { port: 0 }), gateway.servers.tried()]);
  const client = new TaskwardClient({ url: listener.url, key: gateway.access.operatorKey });

  async function send(tool: string, params: JsonObject, state_id?: string): Promise<Partial<Played>> {
    try {
      const { status, content } = await (state_id ? client.task(state_id) : client).call<{ text: string }[]>(
        tool,
        params,
      );
      return { awaitsApproval: status === 'pending', answer: content[0]?.text };
    } catch (error) {
      if (!(error instanceof Refusal) || error.status >= 500) throw error;
      return { refusedBy: (error.details.rule as string | undefined) ?? error.code, answer: error.message };
    }
  }

  return {
    async play(scripts, { inTask } = { inTask: true }) {
      const played: Played[] = [];
      for (const { id, user_id, actions } of scripts.filter(({ actions }) => actions.length > 0)) {
        await client.call(`${domain}_reset`);
        const opening = { user_id, task_type: `${domain}_support`, external_id: id };
        const task = inTask ? await client.open(opening) : undefined;
        for (const action of actions) {
          const tool = `${domain}_${action.name}`;
          const outcome = await send(tool, action.arguments, task?.id);
          const isWrite = gateway.catalogue.get(tool)?.effect === 'write';
          played.push({ ...action, script: id, isWrite, awaitsApproval: false, ...outcome });
        }
      }
      return played;
    },
    async close() {
      await listener.close();
      await gateway.close();
      rmSync(dataDir, { recursive: true });
    },
  };
}
