// A small sales database as local tools. Its figures are made up.
import Database from 'better-sqlite3';
import type { LocalTool } from 'taskward';
import { z } from 'zod';

const database = new Database(':memory:').exec(`
  create table sales (week text, region text, product text, units integer, revenue real);
  insert into sales values
    ('2026-W51', 'North', 'Espresso machine', 14, 12586), ('2026-W51', 'South', 'Espresso machine', 9, 8091),
    ('2026-W51', 'North', 'Milk jug', 40, 2360), ('2026-W51', 'South', 'Desk lamp', 22, 5280),
    ('2026-W52', 'North', 'Espresso machine', 21, 18879), ('2026-W52', 'South', 'Espresso machine', 4, 3596),
    ('2026-W52', 'North', 'Milk jug', 65, 3835), ('2026-W52', 'South', 'Desk lamp', 12, 2880);
  pragma query_only = on;`);

export const query: LocalTool = {
  description: 'Run a SELECT on the SQLite table sales (week, region, product, units, revenue).',
  effect: 'read',
  input: z.object({ sql: z.string() }),
  run: ({ sql }) => ({ rows: database.prepare(String(sql)).all() }),
};

export const search: LocalTool = {
  description: 'Find products by a part of their name.',
  effect: 'read',
  input: z.object({ text: z.string() }),
  run: ({ text }) => ({
    products: database
      .prepare('select distinct product from sales where instr(lower(product), lower(?))')
      .pluck()
      .all(text),
  }),
};
