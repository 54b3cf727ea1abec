import { describe, expect, inject, test } from 'vitest';
import { copyStore } from '../../../../src/infra/store/copy/copy.ts';
import { lacksVectors, library, startEmbeddings } from '../../../services/knowledge/support.ts';
import { agentProject, withRuns } from '../../../services/runs/support.ts';
import { createDatabase, queryPostgres } from '../../../support/postgres.ts';
import { embedTaskward } from '../../../support/taskward.ts';

const inSchema = (database, path) => `${database}?options=${encodeURIComponent(`-c search_path=${path}`)}`;

describe.skipIf(!inject('postgres'))('one database', () => {
  test.each([
    ['desk', 'desk'],
    ['desk', 'desk,public'],
    ['"help-desk"', '"help-desk"'],
  ])('holds a second instance in the schema %s, on the path %s, with its own tasks and queue', async (schema, path) => {
    const database = await createDatabase(inject('postgres'));
    await queryPostgres(database, `create schema ${schema}`);
    const start = async (store) => {
      const { home } = await agentProject(() => ({ text: 'Done.' }), { store });
      return withRuns(await embedTaskward(home));
    };
    const [one, two] = [await start(database), await start(inSchema(database, path))];
    for (const [own, other] of [
      [one, two],
      [two, one],
    ]) {
      const run = await own.chat('Hello');
      expect([run.status, (await other.get(`/state/${run.state_id}`)).status]).toEqual(['completed', 404]);
    }
    expect(await queryPostgres(database, `select from pg_tables where tablename = 'job'`)).toHaveLength(2);
  });

  test('takes a copy of a store into another schema', async () => {
    const database = await createDatabase(inject('postgres'));
    await queryPostgres(database, 'create schema desk');
    const original = await embedTaskward({ task_types: { free: { tools: ['*'] } } }, { store: database });
    await original.open('free');
    await copyStore(database, inSchema(database, 'desk'));
    expect(await queryPostgres(database, 'select from desk.journals')).toHaveLength(1);
  });

  test('a search path with no schema in it is named as the cause', async () => {
    const store = inSchema(await createDatabase(inject('postgres')), 'missing');
    await expect(embedTaskward({}, { store })).rejects.toThrow('search_path names no schema');
  });

  test.skipIf(lacksVectors('postgres'))(
    'pgvector is used where it is, off the search path, on a host that refuses to create extensions',
    async () => {
      const store = await createDatabase(inject('postgres'));
      await queryPostgres(
        store,
        `create schema extensions;
        create extension vector schema extensions;
        create function refuse() returns event_trigger language plpgsql as $$ begin raise 'not allow-listed'; end $$;
        create event trigger refuse on ddl_command_start when tag in ('CREATE EXTENSION') execute function refuse()`,
      );
      const { config } = await startEmbeddings({ packages: 'parcels' });
      const api = await library({ knowledge: { embeddings: config } }, { store });
      await api.add({ id: 'post', text: 'parcels' });
      expect(await api.ids('packages')).toEqual(['post']);
    },
  );
});
