import { type Kysely, type Migration, sql } from 'kysely';
import { isObject, type JsonObject, parseJson } from '../../../lib/json.ts';
import { subjectValue, exactSubjectId, subjectId } from '../subject-ids.ts';
import { HAS_UNMERGED_CLAIMS, moveClaims } from '../subjects.ts';
import type { Tables } from '../tables.ts';

const CLAIMS_AT_ONCE = 200;

/** The payload of an event, or an empty object if it was erased or is damaged. */
function dataOf(payload: string | null): JsonObject {
  try {
    const data = parseJson(payload ?? 'null');
    return isObject(data) ? data : {};
  } catch {
    return {};
  }
}

/** Maps the id that 0.1.0 gave each subject of these tasks to its current id. Each current id also maps to itself. */
async function namesIn(db: Kysely<Tables>, journalIds: string[]): Promise<Map<string, string>> {
  const events = await db
    .selectFrom('events')
    .select(['type', 'payload'])
    .where('journal_id', 'in', journalIds)
    .where('type', 'in', ['task.opened', 'task.updated', 'task.rolled_back'])
    .orderBy('journal_id')
    .orderBy('seq')
    .execute();
  const names = new Map<string, string>();
  let field: string | undefined;
  for (const { type, payload } of events) {
    const { subject_field, context } = dataOf(payload);
    if (type === 'task.opened') field = subject_field as string | undefined;
    const value = isObject(context) ? subjectValue(field, context) : undefined;
    if (value === undefined) continue;
    const id = subjectId(field, value);
    names.set(exactSubjectId(field, value), id).set(id, id);
  }
  return names;
}

/**
 * Merges the subjects of the next page of journals. Returns the page's last journal id, or undefined if it is empty.
 */
async function mergePage(db: Kysely<Tables>, after: string): Promise<string | undefined> {
  const claims = db
    .selectFrom('claims')
    .select(['journal_id', 'name'])
    .distinct()
    .where('leads', '=', sql.lit(1))
    .where('name', 'like', 'subject:%');
  const ahead = await claims.where('journal_id', '>', after).orderBy('journal_id').limit(CLAIMS_AT_ONCE).execute();
  if (ahead.length === 0) return;
  // The limit may have cut one journal's claims in two, so all the claims of these journals are read again.
  const ids = ahead.map(({ journal_id }) => journal_id);
  const page = await claims.where('journal_id', 'in', ids).execute();
  const names = await namesIn(db, ids);

  const moves = new Map<string, string>();
  for (const { name } of page) {
    const id = names.get(name);
    // The subject's existing claims are moved too, so that all its writes end up in time order.
    if (id && id !== name) moves.set(name, id).set(id, id);
  }
  if (moves.size > 0) await moveClaims(db, moves);
  if (page.some(({ name }) => !names.has(name))) {
    await db
      .insertInto('settings')
      .values({ name: HAS_UNMERGED_CLAIMS, value: '' })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
  return ids.at(-1);
}

/**
 * 0.1.0 kept a subject for each exact spelling, and this merges them. A name is a digest, so the spelling is read from
 * the tasks that claimed it. Where all of those were erased, the claims stay until a task gives that spelling again.
 */
export const subjects: Migration = {
  async up(db: Kysely<Tables>) {
    // On SQLite a migration has no transaction of its own. One that is cut short between pages can be run again.
    let after: string | undefined = '';
    while (after !== undefined) {
      const from: string = after;
      after = await (db.isTransaction ? mergePage(db, from) : db.transaction().execute((tx) => mergePage(tx, from)));
    }
  },
};
