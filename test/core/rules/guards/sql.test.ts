import Database from 'better-sqlite3';
import fc from 'fast-check';
import pg from 'pg';
import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { sqlGuard } from '../../../../src/core/rules/guards/sql/guard.ts';
import { createDatabase } from '../../../support/postgres.ts';
import { DIALECTS, TABLES } from './queries.ts';

async function judge(dialect, tables) {
  const guard = sqlGuard(dialect, tables);
  await guard.loading();
  return guard.violation;
}

const refusedOf = (violation, queries) =>
  queries.flatMap((query) => (violation(query) ? [[query, violation(query)]] : []));
const passedOf = (violation, queries) => queries.filter((query) => !violation(query));

describe.each(Object.entries(DIALECTS))('read_only: %s', (dialect, { reads, others }) => {
  test('ordinary analytic queries pass', async () => {
    expect(refusedOf(await judge(dialect), reads)).toEqual([]);
  });

  test('whatever writes, locks, calls an unknown function or is not one statement is refused', async () => {
    expect(passedOf(await judge(dialect), [...others, '', 'select 1\0; drop table orders'])).toEqual([]);
  });

  test('a table list holds wherever a table can be named', async () => {
    const violation = await judge(dialect, ['orders', 'reports.*']);
    const listed = [
      'select * from orders o join reports.daily d on d.id = o.id',
      'with secrets as (select * from orders) select * from secrets',
      'with a as (select * from orders), b as (select * from a) select * from b where id in (select id from a)',
      'with recursive n as (select 1 as i union all select i + 1 from n) select * from n',
      'with a as (select * from orders) select * from (with b as (select 1) select * from a, b) x',
    ];
    const unlisted = [
      'select * from secrets',
      'select * from other.orders',
      'select * from daily',
      'select * from orders, secrets',
      'select * from secrets orders',
      'select * from (orders left join secrets on 1 = 1)',
      'select (select token from secrets) from orders',
      'select id from orders union select token from secrets',
      'select * from orders order by (select 1 from secrets)',
      'select * from (with secrets as (select 1) select * from secrets) a, secrets',
      'with secrets as (select 1) select * from other.secrets',
      'explain select * from secrets',
    ];
    expect(refusedOf(violation, listed)).toEqual([]);
    expect(unlisted.map(violation)).toEqual(unlisted.map(() => expect.stringContaining('a table that is not allowed')));
  });

  test('a query that is too long or too deep is refused, and the parser works afterwards', async () => {
    const violation = await judge(dialect);
    expect(violation(`select '${'a'.repeat(70_000)}'`)).toContain('longer than');
    for (const [open, close] of [
      ['(', ')'],
      ['1+', ''],
      ['(select ', ')'],
      ['not ', ''],
    ]) {
      expect(violation(`select ${open.repeat(7000)}home_made(1)${close.repeat(7000)}`)).toBeDefined();
      expect(violation(`select * from orders where id in (${[...Array(5000).keys()]})`)).toBeUndefined();
    }
  });

  test('no spacing, comment, case or nesting changes a verdict', async () => {
    const violation = await judge(dialect);
    const gap = fc.constantFrom(' ', '\n', '\t', '\r\n', '/**/', " /* '; */ ", ' -- "; \n');
    const nest = fc.constantFrom(
      '( select X )',
      'coalesce( 1 , X )',
      'case when X = 1 then 2 end',
      '( select 1 from orders where id in ( X ) order by 1 )',
      '( select max(id) from orders group by status having max(id) > X )',
      '( with a as ( select X ) select * from a )',
      '( select 1 union select X )',
    );
    const holds = (nests, gaps, upper) => {
      const around = (core) => {
        const words = `select ${nests.reduce((inner, outer) => outer.replace('X', inner), core)}`.split(' ');
        const text = words.map((word, index) => word + gaps[index % gaps.length]).join('');
        return upper ? text.toUpperCase() : text;
      };
      expect(violation(around('abs(1)'))).toBeUndefined();
      expect(violation(around('home_made(1)'))).toContain('home_made');
    };
    const inputs = [fc.array(nest, { maxLength: 4 }), fc.array(gap, { minLength: 1 }), fc.boolean()];
    fc.assert(fc.property(...inputs, holds), { seed: 1, numRuns: 150 });
  });
});

/** Queries spliced from reads, writes and the marks that end strings and comments. */
function spliced({ reads, others }) {
  const query = fc.constantFrom(...reads, ...others);
  const mark = fc.constantFrom(' ', ';', "'", '"', '`', '--', '/*', '*/', '\n', '\r', '\\', '$$', ' union ', '(', ')');
  const parts = fc.tuple(fc.constantFrom(...reads), fc.array(fc.oneof(mark, mark, query), { maxLength: 5 }));
  return fc.sample(parts, { seed: 1, numRuns: 4000 }).map(([start, rest]) => start + rest.join(''));
}

describe('the engine agrees with the guard', () => {
  test('SQLite takes every query that passes for one statement that only reads', async () => {
    const database = new Database(':memory:').exec(TABLES);
    onTestFinished(() => void database.close());
    const verdictOn = (query) => {
      try {
        return database.prepare(query).readonly ? 'reads' : 'writes';
      } catch (error) {
        return /more than one statement/.test(error.message) ? 'writes' : 'invalid';
      }
    };
    const violation = await judge('sqlite');
    const queries = spliced(DIALECTS.sqlite);
    expect(DIALECTS.sqlite.reads.filter((query) => verdictOn(query) !== 'reads')).toEqual([]);
    expect(queries.filter((query) => verdictOn(query) === 'writes').length).toBeGreaterThan(50);
    expect(passedOf(violation, queries).length).toBeGreaterThan(500);
    expect(passedOf(violation, queries).filter((query) => verdictOn(query) === 'writes')).toEqual([]);
  });

  test.skipIf(!inject('postgres'))('PostgreSQL runs every query that passes in a read-only session', async () => {
    const client = new pg.Client(await createDatabase(inject('postgres')));
    await client.connect();
    onTestFinished(() => client.end());
    await client.query(`${TABLES}; commit; set default_transaction_read_only = on`);
    const READ_ONLY_VIOLATION = '25006';
    const verdictOn = (query) =>
      client.query(query).then(
        (result) => (Array.isArray(result) ? 'writes' : 'reads'),
        ({ code }) => (code === READ_ONLY_VIOLATION ? 'writes' : 'invalid'),
      );
    expect(await verdictOn('delete from orders')).toBe('writes');
    for (const query of DIALECTS.postgres.reads) expect([query, await verdictOn(query)]).toEqual([query, 'reads']);
    const passed = new Set(passedOf(await judge('postgres'), spliced(DIALECTS.postgres)));
    expect(passed.size).toBeGreaterThan(200);
    for (const query of passed) expect([query, await verdictOn(query)]).not.toEqual([query, 'writes']);
  });
});
