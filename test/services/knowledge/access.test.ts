import { describe, expect, test } from 'vitest';
import { describeStores } from '../../support/taskward.ts';
import { lacksVectors, library, startEmbeddings } from './support.ts';

const QUERY = 'Can I exchange shoes that do not fit?';
const POLICIES = [
  { id: 'return', text: QUERY, metadata: { task_type: 'returns', doc_type: 'policy' } },
  { id: 'exchange', text: 'An exchange takes a week.', metadata: { task_type: 'exchanges', doc_type: 'policy' } },
  { id: 'both', text: 'Shoes must be unworn.', metadata: { task_type: ['returns', 'exchanges'], doc_type: 'faq' } },
  { id: 'general', text: 'Ask how the shoes fit.', metadata: { doc_type: 'tone' } },
];

const CONFIG = {
  keys: { desk: { secret: 'desk', role: 'desk' }, reader: { secret: 'reader', role: 'reader' } },
  roles: { desk: { task_types: ['*'], intents: ['*'], tools: ['*'] }, reader: { knowledge: ['search'] } },
  task_types: {
    returns: {},
    exchanges: {
      tools: ['knowledge_search'],
      intents: { decide: { knowledge: { doc_type: 'policy' }, prompt: QUERY } },
    },
  },
};

describeStores('knowledge inside a task', (store) => {
  for (const withVectors of [false, true]) {
    test.skipIf(withVectors && lacksVectors(store))(
      `an exchange task never gets a return policy, however close its words${withVectors ? ' and its vector' : ''}`,
      async () => {
        const embeddings = withVectors ? (await startEmbeddings()).config : undefined;
        const taskward = await library({ ...CONFIG, knowledge: { embeddings } }, { store });
        await taskward.add(...POLICIES);
        expect((await taskward.ids(QUERY))[0]).toBe('return');

        const { id, token } = await taskward.as('desk').open('exchanges');
        const task = taskward.as(token).task(id);
        const found = async () =>
          (await task.call('knowledge_search', { query: QUERY, top_k: 10 })).body.content.results
            .map(({ document_id }) => document_id)
            .sort();
        expect(await found()).toEqual(['both', 'exchange', 'general']);
        expect((await task.intent('decide')).body.sources).toMatchObject([{ document_id: 'exchange' }]);
        expect(await found()).toEqual(['exchange']);
        expect(await taskward.task(id).events('call.finished')).toHaveLength(2);
      },
    );
  }
});

describe('who may use knowledge', () => {
  test('a model cannot widen the filter, or search where the tool is not open', async () => {
    const taskward = await library(CONFIG);
    const [exchange, other] = [await taskward.as('desk').open('exchanges'), await taskward.as('desk').open('returns')];
    const widened = await exchange.call('knowledge_search', { query: QUERY, filter: { task_type: 'returns' } });
    expect(widened.body.code).toBe('invalid_arguments');
    expect((await other.call('knowledge_search', { query: QUERY })).status).toBe(403);
    expect((await taskward.as('desk').call('knowledge_search', { query: QUERY })).status).toBe(403);
  });

  test('a role may do only what it is granted, and a task token nothing', async () => {
    const taskward = await library(CONFIG);
    await taskward.add(...POLICIES);
    const statuses = async (secret) => {
      const api = taskward.as(secret);
      const answers = [
        await api.post('/knowledge/search', { query: QUERY }),
        await api.get('/knowledge'),
        await api.post('/knowledge', { documents: [] }),
        await api.delete('/knowledge/return'),
      ];
      return answers.map(({ status }) => status);
    };
    expect(await statuses('desk')).toEqual([403, 403, 403, 403]);
    expect(await statuses('reader')).toEqual([200, 200, 403, 403]);
    expect(await statuses((await taskward.open('exchanges')).token)).toEqual([403, 403, 403, 403]);
  });

  test('a gateway that makes no use of knowledge does not list the tool', async () => {
    const names = async (config) => (await (await library(config)).get('/tools')).body.tools.map(({ name }) => name);
    expect(await names({ task_types: { any: { tools: ['*'] } } })).toEqual([]);
    expect(await names(CONFIG)).toEqual(['knowledge_search']);
  });

  test('a bad document is refused by its field, and none of the request is stored', async () => {
    const taskward = await library();
    const documents = [POLICIES[0], { id: 'a', text: 'x\0' }, { id: 'b', text: 'x', metadata: { task_type: null } }];
    const { body } = await taskward.post('/knowledge', { documents });
    expect(body.errors.map(({ path }) => path)).toEqual(['documents.1.text', 'documents.2.metadata.task_type']);
    expect((await taskward.get('/knowledge')).body.documents).toEqual([]);
  });
});
