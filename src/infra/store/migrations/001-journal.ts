import type { Migration } from 'kysely';
import type { Dialect } from '../dialect.ts';
import { knowledgeSchema } from '../knowledge/tables.ts';
import { statements } from './statements.ts';

export function journal({ name, shared }: Dialect): Migration {
  // A small row that is always found by its key needs no second B-tree.
  const keyed = name === 'sqlite' ? 'without rowid' : '';
  // SQLite reads on the event loop, so a search of the tasks must need no more than their index.
  const filtered = name === 'sqlite' ? ', owner, task_type, status, problems, user_id, external_id' : '';
  return statements(
    `create table events (
        journal_id text not null, seq integer not null, at bigint not null, type text not null, actor text not null,
        trace_id text not null, payload text, salt text, digest text not null, key_id text not null, mac text not null,
        primary key (journal_id, seq))`,
    `create table heads (journal_id text primary key, seq integer not null, signature text not null) ${keyed}`,
    `create table journals (
        id text primary key, owner text not null, user_id text, task_type text, external_id text, status text not null,
        intent text, problems integer not null, created_at bigint not null, expires_at bigint, ended_at bigint) ${keyed}`,
    `create index journals_by_age on journals (created_at, id ${filtered}) where task_type is not null`,
    `create index journals_by_user on journals (user_id, created_at) where user_id is not null`,
    `create index journals_by_deadline on journals (expires_at) where expires_at is not null`,
    `create table claims (
        name text not null, version integer not null, journal_id text not null, seq integer not null,
        leads integer not null, primary key (name, version)) ${keyed}`,
    `create index claims_by_journal on claims (journal_id) where leads = 1`,
    `create table unsettled (
        journal_id text not null, seq integer not null, process text, hold text, primary key (journal_id, seq)) ${keyed}`,
    ...(shared ? [`create index unsettled_by_hold on unsettled (hold) where hold is not null`] : []),
    `create table approvals (
        id text primary key, journal_id text not null, status text not null, hold text not null,
        created_at bigint not null, expires_at bigint)`,
    `create index approvals_open on approvals (created_at) where status = 'open'`,
    `create index approvals_by_hold on approvals (hold)`,
    `create index approvals_by_journal on approvals (journal_id)`,
    `create table deliveries (
        id text primary key, webhook text not null, journal_id text not null, seq integer not null,
        attempts integer not null, created_at bigint not null, due_at bigint not null)`,
    `create index deliveries_due on deliveries (webhook, due_at)`,
    `create table memories (
        user_id text not null, name text not null, value text not null, marked integer not null, saved_in text not null,
        saved_at bigint not null, primary key (user_id, name))`,
    `create table summaries (
        journal_id text primary key, user_id text not null, owner text not null, task_type text not null,
        ended_at bigint not null, text text not null)`,
    `create index summaries_by_user on summaries (user_id, ended_at)`,
    `create table contracts (
        seq integer primary key, server text not null, tool text not null, offered text, accepted text, contract text,
        at bigint not null, actor text not null)`,
    `create table runs (
        id text primary key, journal_id text not null, status text not null, due integer not null, process text,
        epoch integer not null check (epoch >= 0), created_at bigint not null) ${keyed}`,
    `create index runs_by_journal on runs (journal_id)`,
    `create index runs_by_age on runs (created_at, id)`,
    `create index runs_due on runs (created_at) where due = 1`,
    `create table checkpoints (
        journal_id text not null, ns text not null, id text not null, parent_id text, run_id text, body text not null,
        metadata text not null, primary key (journal_id, ns, id))`,
    `create table checkpoint_writes (
        journal_id text not null, ns text not null, checkpoint_id text not null, task_id text not null,
        idx integer not null, task_path text not null, channel text not null, value text not null,
        primary key (journal_id, ns, checkpoint_id, task_id, idx))`,
    `create table tallies (
        span integer not null, owner text not null, start bigint not null, task_type text not null, tool text not null,
        process text not null, tally text not null, primary key (span, owner, start, task_type, tool, process)) ${keyed}`,
    `create table sign_ins (digest text primary key, key text not null, seal text not null, expires_at bigint not null)`,
    `create table processes (id text primary key, alive_until bigint not null, revision integer not null)`,
    `create table settings (name text primary key, value text not null)`,
    ...knowledgeSchema(name),
  );
}
