import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { pino } from 'pino';
import { describe, expect, inject, test } from 'vitest';
import { migrate } from '../../../../src/infra/store/migrations.ts';
import { openPostgres } from '../../../../src/infra/store/postgres/open.ts';
import { Store } from '../../../../src/infra/store/store.ts';
import { Backups } from '../../../../src/ops/backup/backup.ts';
import { library } from '../../../services/knowledge/support.ts';
import { agentProject } from '../../../services/runs/support.ts';
import { freePort } from '../../../support/ports.ts';
import { createDatabase, queryPostgres } from '../../../support/postgres.ts';
import { embedTaskward, project } from '../../../support/taskward.ts';

const failureOf = (store) => embedTaskward({}, { store }).catch(({ message }) => message);
const inEncoding = (name) => createDatabase(inject('postgres'), `encoding '${name}' locale 'C' template template0`);

test.each([
  ['ann:hun#ter@HOST/desk', '# as %23'],
  ['ann:hun?ter@HOST/desk', '? as %3F'],
  ['ann:hun/ter@HOST/desk', '/ as %2F'],
  ['ann:hun%abter@HOST/desk', '% as %25'],
  ['ann:hun@HOST?ter@HOST/desk', 'must be escaped'],
  ['HOST/desk?password=hun#ter', 'must be escaped'],
  ['ann:hunter@HOST,HOST/desk', 'several hosts'],
  ['ann:hunter@HOST0000/desk', 'HOST:PORT'],
])('the URL %s is refused with its fix, and without its password', async (url, advice) => {
  const failure = await failureOf(`postgres://${url.replaceAll('HOST', `127.0.0.1:${await freePort()}`)}`);
  expect(failure).toContain(advice);
  expect(failure).not.toMatch(/hun|ter@/);
});

describe.skipIf(!inject('postgres'))('a database', () => {
  test('whose encoding cannot hold all text gets no new store, and one that it has opens and can be copied out', async () => {
    const store = await inEncoding('LATIN1');
    expect(await failureOf(store)).toMatch(/encoding is LATIN1.*encoding 'UTF8'/);
    const earlier = openPostgres(store);
    await migrate(earlier).finally(() => earlier.close());
    await queryPostgres(store, `insert into settings (name, value) values ('shop', 'Café')`);
    const warnings = [];
    await (await Store.open(store, { warn: (text) => warnings.push(text) })).close();
    expect(warnings).toEqual([expect.stringMatching(/encoding is LATIN1.*store backup/)]);
    const copy = await inEncoding('UTF8');
    const backups = new Backups({ TASKWARD_SECRET: randomUUID() }, pino({ level: 'silent' }));
    const file = join((await project({})).dir, 'backup.db');
    await backups.backUp(store, file);
    await backups.restore(file, copy);
    expect(await queryPostgres(copy, `select from settings where value = 'Café'`)).toHaveLength(1);
  });

  test('in SQL_ASCII keeps and finds any text', async () => {
    const text = '退货政策 😀 é\u2028ok';
    const api = await library({ task_types: { free: { tools: ['*'] } } }, { store: await inEncoding('SQL_ASCII') });
    await api.add({ id: '政策', text });
    expect((await api.search('退货')).results).toMatchObject([{ document_id: '政策', text }]);
    await api.open('free', {}, { user_id: '客户张三丰' });
    for (const part of ['张', '户张三']) expect((await api.get(`/state?search=${part}`)).body.tasks).toHaveLength(1);
  });

  test('names each privilege that the role lacks, and the statement that grants it', async () => {
    const database = await createDatabase(inject('postgres'));
    const [role, name] = [`r${randomUUID().slice(0, 8)}`, new URL(database).pathname.slice(1)];
    await queryPostgres(
      database,
      `create role ${role} login; revoke all on database ${name} from public; revoke create on schema public from public`,
    );
    const { home } = await agentProject([], { store: `${database}?user=${role}` });
    for (const privilege of ['connect on database', 'create on schema', 'create on database']) {
      const failure = await embedTaskward(home).catch(({ message }) => message);
      expect(failure).toContain(privilege);
      await queryPostgres(database, failure.split('run: ')[1].replace('ROLE', role));
    }
    await embedTaskward(home);
  });
});
