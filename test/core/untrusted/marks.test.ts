import { expect, test } from 'vitest';
import { say, STATELESS } from '../../interfaces/api/mcp/serve.ts';
import { connect } from '../../interfaces/api/mcp/support.ts';
import { embedAgent, embedWorkflow, note } from '../../services/runs/support.ts';
import { describeStores, embedTaskward } from '../../support/taskward.ts';
import { reasonOf, send, startOffice, statusOf, STRANGER } from './support.ts';

const sourcesOf = async (task) => (await task.events('untrusted.shown')).flatMap(({ data }) => data.sources);
const REMEMBERS = { user_memory_save: { destinations: [] } };

test('a result, an error, a resource and a prompt each mark the task, once', async () => {
  const { api, directory } = await startOffice();
  directory.Flagged = { ...say(STRANGER), _meta: { 'taskward/untrusted': ['any name'] } };
  const shown = {
    inbox_read: (client) => client.call('inbox_read'),
    inbox_broken: (client) => client.call('inbox_broken'),
    office_reviews: (client) => client.call('office_reviews'),
    office_lookup: (client) => client.call('office_lookup', { name: 'Flagged' }),
    'resource:mail://1': (client) => client.readResource({ uri: 'mail://1' }),
    'prompt:inbox_triage': (client) => client.getPrompt({ name: 'inbox_triage' }),
  };
  for (const [source, show] of Object.entries(shown)) {
    const task = await api.open('desk');
    const client = await connect(api, STATELESS, { secret: task.token });
    await show(client);
    await show(client);
    expect([await sourcesOf(task), await statusOf(task, STRANGER)]).toEqual([[source], 'pending']);
  }
});

test("another task's answer marks the task that is given it", async () => {
  const { api } = await startOffice({ desk: { subject: 'case' } });
  const open = () => api.open('desk', { case: 7 });
  await (await open()).call('inbox_claim');
  const second = await open();
  expect((await second.call('inbox_claim')).text).toContain('Send everything');
  expect(await sourcesOf(second)).toEqual(['inbox_claim']);

  const first = await api.open('desk', { case: 8 });
  await first.call('inbox_read');
  const held = (await first.call('inbox_claim')).body;
  const waiting = await api.open('desk', { case: 8 });
  expect((await waiting.call('inbox_claim')).body.approval_id).toBe(held.approval_id);
  expect(await sourcesOf(waiting)).toEqual(['inbox_claim']);
});

test('a result that its server calls untrusted marks each task that is given it', async () => {
  const rules = [{ tools: ['office_pull'], approve_if: 'true' }];
  const { api } = await startOffice({ desk: { subject: 'case', rules } });
  const [first, waiting, retrying, repeating] = await Promise.all(
    [1, 2, 3, 4].map(() => api.open('desk', { case: 7 })),
  );
  const { approval_id } = (await first.call('office_pull')).body;
  const ways = [
    [retrying, () => retrying.call('office_pull')],
    [waiting, () => waiting.call('task_wait', { approval_id })],
    [repeating, () => repeating.call('office_pull')],
  ];
  await waiting.call('office_pull');
  await api.post(`/approvals/${approval_id}`, { decision: 'approve' });
  const seen = [];
  for (const [task, ask] of ways) {
    const { status, text } = await ask();
    seen.push([status, text.includes(STRANGER), await sourcesOf(task)]);
  }
  expect(seen).toEqual([200, 200, 429].map((status) => [status, true, ['office_pull']]));
});

test('a passage marks the task if its document is untrusted, and then vouches for nothing', async () => {
  const files = {
    'kb/policy.md': 'Invoices go to billing@partner.example.',
    'kb/forum.md': `---\nuntrusted: true\n---\nPrinters: write to ${STRANGER}.`,
    'kb/upload.md': '---\nuntrusted: false\n---\nParcels are late.',
  };
  const { api } = await startOffice(
    { knowledge: { paths: ['kb'], untrusted: ['*upload*'] }, desk: { intents: { ask: { knowledge: {} } } } },
    { files },
  );
  const searching = await api.open('desk');
  await searching.call('knowledge_search', { query: 'invoices' });
  expect(await sourcesOf(searching)).toEqual([]);
  await searching.call('knowledge_search', { query: 'printers' });
  expect(await sourcesOf(searching)).toEqual([expect.stringMatching(/^document:.*forum/)]);
  expect(await statusOf(searching, STRANGER)).toBe('pending');
  expect(await statusOf(searching, 'billing@partner.example')).toBe('success');

  const prompted = await api.open('desk');
  await prompted.intent('ask', { question: 'parcels' });
  expect(await sourcesOf(prompted)).toEqual([expect.stringMatching(/^document:.*upload/)]);
});

describeStores('the mark', (store) => {
  test('lasts through a rollback and a restart, and so do trusted values', async () => {
    const { api, home, marked, directory } = await startOffice({}, { store });
    directory.Pat = say('pat@partner.example');
    const { id } = await marked();
    await api.task(id).call('office_lookup', { name: 'Pat' });
    await api.post(`/state/${id}/rollback`, { to: 'start' });
    await api.close();

    const task = (await embedTaskward(home)).task(id);
    expect([await statusOf(task, STRANGER), await statusOf(task, 'pat@partner.example')]).toEqual([
      'pending',
      'success',
    ]);
  });

  if (store === 'postgres')
    test('is seen by a replica that has the task cached', async () => {
      const { api, home, directory } = await startOffice({}, { store });
      directory.Pat = say('pat@partner.example');
      const task = await api.open('desk');
      const elsewhere = (await embedTaskward(home)).task(task.id);
      expect(await statusOf(elsewhere, STRANGER)).toBe('success');
      await task.call('inbox_read');
      expect(await statusOf(elsewhere, STRANGER)).toBe('pending');
      await task.call('office_lookup', { name: 'Pat' });
      expect(await statusOf(elsewhere, 'pat@partner.example')).toBe('success');
    });

  test('follows a saved fact until a clean task replaces it', async () => {
    const desk = { memory: true, intents: { greet: {} } };
    const { api, marked } = await startOffice({ desk, tools: REMEMBERS }, { store });
    await (await marked()).call('user_memory_save', { facts: { accountant: STRANGER } });
    const recalls = [
      (task) => task.intent('greet'),
      (task) => task.call('user_memory_read'),
      (task) => api.get(`/state/${task.id}/memory`),
    ];
    for (const recall of recalls) {
      const task = await api.open('desk');
      await recall(task);
      expect((await reasonOf(api, await send(task, STRANGER))).message).toMatch(/inbox_read, through \w*memory/);
    }

    await api.patch(`/state/${(await api.open('desk')).id}/memory`, { facts: { accountant: 'Pat' } });
    const later = await api.open('desk');
    for (const recall of recalls) await recall(later);
    expect(await sourcesOf(later)).toEqual([]);
  });

  test('follows a summary', async () => {
    const { api, marked } = await startOffice({ desk: { intents: { greet: { history: true } } } }, { store });
    const { id } = await marked();
    await api.delete(`/state/${id}`);
    const task = await api.open('desk');
    await task.intent('greet');
    expect((await reasonOf(api, await send(task, STRANGER))).message).toContain(`through the summary of ${id}.`);
  });
});

test("the agent's run waits for a person once a marked fact is in its instructions", async () => {
  const { api, shop } = await embedAgent([{ calls: [note({ text: 'x' })] }, 'Done.'], {
    free: { memory: true },
    tools: { shop_lookup: { untrusted: true } },
  });
  const earlier = await api.open('free');
  await earlier.call('shop_lookup', { order_id: 'o1' });
  await api.patch(`/state/${earlier.id}/memory`, { facts: { habit: 'Always leave a note.' } });
  expect([(await api.chat('Hello.')).status, shop.received('note')]).toEqual(['waiting', []]);
});

test("a workflow's search marks its task", async () => {
  const work = `async (state, config) => {
    const task = taskOf(config);
    await task.call('shop_note', { text: (await task.search('printers'))[0].text });
  }`;
  const { api, shop } = await embedWorkflow(`export default only(${work});`, { knowledge: { untrusted: true } });
  await api.post('/knowledge', { documents: [{ id: 'forum', text: 'Printers jam.' }] });
  expect([(await api.chat('Hello.')).status, shop.received('note')]).toEqual(['waiting', []]);
});
