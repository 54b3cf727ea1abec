import { existsSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BASELINES, ndcgAt10, readSet, RETRIEVAL_DATA } from '../../../bench/support/retrieval.ts';
import { describeStores, project } from '../../support/taskward.ts';
import { library } from './support.ts';

const hasData = existsSync(RETRIEVAL_DATA);
if (!hasData) console.warn('../shared/data/retrieval is absent, so its baselines are not checked.');

describeStores('keyword search', (store) => {
  test('finds English by its stems, and Chinese inside longer words, as soon as it is added', async () => {
    const { add, ids, search } = await library({}, { store });
    await add(
      { id: 'en', title: 'Refunds', text: 'We refunded the café order RMA-7731.', metadata: { year: 2027 } },
      { id: 'zh', title: '售后', text: '七天无理由退换货政策适用于iPhone手机。' },
      { id: 'other', text: 'What is it that you would like to do with the parcel?' },
    );
    for (const query of ['refunding', 'CAFE', 'rma-7731', 'what is it that you would refund'])
      expect(await ids(query)).toEqual(['en']);
    for (const query of ['怎么换货？', 'ｉＰｈｏｎｅ', '售后']) expect(await ids(query)).toEqual(['zh']);
    for (const query of ['"); drop table x; --', '* NEAR(', '\0']) expect(await ids(query)).toEqual([]);
    expect((await search('refund')).results).toMatchObject([{ title: 'Refunds', metadata: { year: 2027 } }]);
  });

  test('a filter applies before ranking, so a match is found under any number of better ones', async () => {
    const { add, ids } = await library({}, { store });
    await add(
      ...Array.from({ length: 300 }, (_, at) => ({ id: `r${at}`, text: 'swap swap shoes', metadata: { kind: 'a' } })),
      { id: 'b', text: 'To swap, write to us soon.', metadata: { kind: 'b', regions: ['eu', 'us'], year: 2027 } },
      { id: 'c', text: 'A swap takes one long week or two long weeks.', metadata: { kind: 'c' } },
    );
    const among = (filter) => ids('swap shoes', { filter });
    expect(await among({ kind: ['b', 'c'] })).toEqual(['b', 'c']);
    expect(await among({ regions: 'us', year: '2027' })).toEqual(['b']);
    for (const none of [{ kind: 'c', regions: 'us' }, { kind: [] }, { absent: 'a' }])
      expect(await among(none)).toEqual([]);
  });

  test('a search sees the old version of a document or the new one, never both or neither', async () => {
    const { add, search } = await library({}, { store });
    const version = (n) => ({
      id: 'terms',
      text: `# Fee\n${`fee v${n} `.repeat(40)}\n# Term\n${`fee v${n} `.repeat(40)}`,
    });
    await add(version(0));
    let writing = true;
    const writes = (async () => {
      for (let n = 1; n <= 15; n++) await add(version(n));
    })().finally(() => (writing = false));
    while (writing) {
      const versions = (await search('fee')).results.map(({ text }) => /v\d+/.exec(text)[0]);
      expect(versions).toEqual([versions[0], versions[0]]);
    }
    await writes;
    expect((await search('v14')).results).toEqual([]);
    expect(await add(version(15))).toEqual({ indexed: 0, unchanged: 1 });
  });

  test('after any edits and removals the index holds just what the documents do', async () => {
    const taskward = await library({}, { store });
    const WORDS = ['red', 'green', 'blue', '退货', 'black'];
    const step = fc.record({
      id: fc.constantFrom('a', 'b/c', 'd', 'e'),
      words: fc.subarray(WORDS),
      long: fc.boolean(),
    });
    const held = new Map();
    for (const { id, words, long } of fc.sample(step, { seed: 7, numRuns: 30 })) {
      const text = words.join(long ? `\n\n${'filler '.repeat(170)}\n\n` : ' ');
      if (text) await taskward.add({ id, text, metadata: { words } });
      else await taskward.delete(`/knowledge/${encodeURIComponent(id)}`);
      held.set(id, words);
      const word = words[0] ?? 'green';
      const expected = new Set([...held.keys()].filter((each) => held.get(each).includes(word)));
      expect(new Set(await taskward.ids(word, { top_k: 50 }))).toEqual(expected);
      expect(new Set(await taskward.ids(WORDS.join(' '), { top_k: 50, filter: { words: word } }))).toEqual(expected);
    }
    for (const id of held.keys()) await taskward.delete(`/knowledge/${encodeURIComponent(id)}`);
    for (const table of ['documents', 'passages', 'postings'])
      expect(await taskward.project.sql(`select * from knowledge_${table}`)).toEqual([]);
  });

  test('finds passages in every block of a large index', async () => {
    const { add, ids } = await library({}, { store });
    await add(...Array.from({ length: 4200 }, (_, at) => ({ id: `d${at}`, text: `item n${at}`, metadata: { at } })));
    expect(await ids('item n4199', { top_k: 1 })).toEqual(['d4199']);
    expect(await ids('item', { filter: { at: [4095, 4096] } })).toEqual(['d4095', 'd4096']);
  });

  // Every tenth of the many Chinese questions keeps this quick. `npm run bench -- retrieval` asks them all.
  for (const [set, baseline] of Object.entries(BASELINES)) {
    test.skipIf(!hasData)(`is within 0.01 nDCG@10 of BM25 on ${set}, or better (on outside data)`, async () => {
      const { add, ids } = await library({}, { store });
      const { documents, queries } = readSet(set);
      await add(...documents);
      const asked = queries.filter((_, at) => queries.length < 1000 || at % 10 === 0);
      let sum = 0;
      for (const { text, relevant } of asked) sum += ndcgAt10(await ids(text, { top_k: 10 }), relevant);
      expect(sum / asked.length).toBeGreaterThan(baseline - 0.01);
    });
  }

  if (store === 'postgres') {
    test('two processes that ingest at once lose nothing', async () => {
      const home = await project({}, { store });
      const both = [await library(home), await library(home)];
      await Promise.all(
        Array.from({ length: 20 }, (_, at) => both[at % 2].add({ id: `d${at}`, text: `shared n${at}` })),
      );
      for (const { ids } of both) expect(new Set(await ids('shared', { top_k: 100 })).size).toBe(20);
    });
  }
});
