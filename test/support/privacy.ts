import { spawnSync } from 'node:child_process';
import { dirname } from 'node:path';
import { stringifyJson } from '../../src/lib/json.ts';

/** The tables that hold a text in some row, and on SQLite the files that hold it in any byte. */
export async function placesHolding(project, text) {
  const isSqlite = !project.location.startsWith('postgres');
  const tables = await project.sql(
    isSqlite
      ? `select name from sqlite_schema where type = 'table'`
      : `select tablename as name from pg_tables where schemaname = 'public'`,
  );
  const places = [];
  for (const { name } of tables)
    if (stringifyJson(await project.sql(`select * from ${name}`)).includes(text)) places.push(name);
  if (!isSqlite) return places;
  // From another process: closing a file here would drop the locks that an embedded gateway has on it.
  const script = `const [, text] = process.argv;
    console.log(JSON.stringify(fs.readdirSync('.').filter((file) => fs.readFileSync(file).includes(text))))`;
  const { stdout } = spawnSync(process.execPath, ['-e', script, text], { cwd: dirname(project.location) });
  return places.concat(JSON.parse(stdout));
}

export const REFUND_CAP = {
  name: 'cap',
  tools: ['shop_refund'],
  require: 'args.amount + sum(subject_writes.map(c, c.args.amount)) <= 100.0',
};
