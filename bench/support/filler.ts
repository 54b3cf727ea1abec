import Database from 'better-sqlite3';
import { queryPostgres } from '../../test/support/postgres.ts';

const EVENTS_A_TASK = 50;

/** Grows a store by copying one event into closed tasks. Their chains do not verify, and nothing reads them. */
export async function addEvents(store: string, count: number): Promise<void> {
  const counting = (name: string, to: number): string =>
    `${name}(${name}) as (select 1 where ${to} > 0 union all select ${name} + 1 from ${name} where ${name} < ${to})`;
  const tasks = counting('n', count / EVENTS_A_TASK);
  const id = `'st-20260101-' || (1000000000 + n)`;
  const statements = [
    `with recursive ${tasks} insert into journals (id, owner, user_id, task_type, status, problems, created_at, ended_at)
      select ${id}, 'bench', 'user-' || n, 'work', 'closed', 0, n, n from n`,
    `with recursive ${tasks} insert into heads select ${id}, ${EVENTS_A_TASK}, 'none' from n`,
    `with recursive ${tasks}, ${counting('s', EVENTS_A_TASK)}
      insert into events (journal_id, seq, at, type, actor, trace_id, payload, salt, digest, key_id, mac)
      select ${id}, s, at, type, actor, trace_id, payload, salt, digest, key_id, mac
      from (select * from events where type = 'call.finished' limit 1) as one cross join n cross join s`,
  ];
  if (store.startsWith('postgres'))
    return void (await queryPostgres(store, `${statements.join(';')}; analyze; checkpoint`));
  const database = new Database(store);
  database.pragma('journal_mode = delete');
  database.exec(statements.join(';')).close();
}
