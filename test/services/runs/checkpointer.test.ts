import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ToolMessage } from '@langchain/core/messages';
import { Send } from '@langchain/langgraph';
import { MemorySaver } from '@langchain/langgraph-checkpoint';
import fc from 'fast-check';
import { pino } from 'pino';
import * as vitest from 'vitest';
import { Store } from '../../../src/infra/store/store.ts';
import { deltaOf, textAfter } from '../../../src/services/runs/checkpoints/delta.ts';
import { StoreSaver } from '../../../src/services/runs/checkpoints/saver.ts';
import { deserialize, serialize } from '../../../src/services/runs/checkpoints/values.ts';
import { createDatabase } from '../../support/postgres.ts';
import { describeStores } from '../../support/taskward.ts';

const { describe, it, test, expect, beforeAll, beforeEach, afterAll, afterEach, inject } = vitest;
// LangGraph's suite takes these from the global scope.
Object.assign(globalThis, { describe, it, test, expect, beforeAll, beforeEach, afterAll, afterEach });
const { validate } = await import('@langchain/langgraph-checkpoint-validation');

describeStores("LangGraph's checkpointer suite", (kind) => {
  let store, dir;
  validate({
    checkpointerName: 'taskward',
    async beforeAll() {
      dir = mkdtempSync(join(tmpdir(), 'taskward-'));
      const location = kind === 'postgres' ? await createDatabase(inject('postgres')) : join(dir, 'store.db');
      store = await Store.open(location, pino({ enabled: false }));
    },
    afterAll: () => store.close().then(() => rmSync(dir, { recursive: true })),
    createCheckpointer: () => new StoreSaver(store, { write: (changes) => store.commit(changes) }),
    async destroyCheckpointer(saver) {
      for (const id of new Set((await store.checkpoints.all({})).map((row) => row.journal_id)))
        await saver.deleteThread(id);
    },
  });
});

test('values keep their types, in a message too', async () => {
  const { serde } = new MemorySaver();
  const restored = async (value) => deserialize(serde, await serialize(serde, value));
  const artifact = {
    at: new Date(5),
    ids: new Set([1n]),
    byId: new Map([[1, new Date(7)]]),
    scan: Uint8Array.of(1, 2),
  };
  const [message] = await restored([new ToolMessage({ content: 'Found.', tool_call_id: 'c1', artifact })]);
  expect([message.text, message.artifact, await restored(artifact)]).toEqual(['Found.', artifact, artifact]);
  expect(await restored({ scan: Buffer.of(1, 2) })).toEqual({ scan: artifact.scan });
});

test("JSON that looks like the serializer's own records comes back as it was", async () => {
  const { serde } = new MemorySaver();
  const records = [
    { __taskward__: 'bigint', value: { __taskward__: 'date', value: 1 } },
    { lc: 1, type: 'constructor', id: ['shop', 'Order'], kwargs: {} },
    { lc: 2, type: 'undefined' },
    { lg_name: 'Send', to: 'ann' },
    JSON.parse('{"__proto__":{"paid":true}}'),
  ];
  const message = new ToolMessage({ content: '', tool_call_id: 'c1', artifact: records });
  const send = new Send('next', records);
  const text = await serialize(serde, [records, message, send]);
  const [plain, { artifact }, { args }] = await deserialize(serde, text);
  expect(JSON.stringify([plain, artifact, args])).toBe(JSON.stringify([records, records, send.args]));
});

test('a chain of deltas gives back its last text', () => {
  const texts = fc.array(fc.string({ unit: fc.constantFrom('a', 'b', '😀', '😁') }), { minLength: 1 });
  const holds = (all) => {
    const deltas = all.map((text, index) => JSON.parse(JSON.stringify(deltaOf(text, all[index - 1]))));
    expect(textAfter(deltas.reverse())).toBe(all.at(-1));
  };
  fc.assert(fc.property(texts, holds), { seed: 7 });
});
