import type { KnowledgeTables } from './knowledge/tables.ts';

/** Times are milliseconds since 1970. A row's name is its table's name in the singular. */

/** The primary key is what makes an append a decision: two writers cannot both take the next `seq`. */
export interface EventRow {
  journal_id: string;
  seq: number;
  at: number;
  type: string;
  actor: string;
  trace_id: string;
  /** JSON. It and its salt are what erasure removes; the chain rests on `digest`. */
  payload: string | null;
  salt: string | null;
  digest: string;
  key_id: string;
  mac: string;
}

/** Where a journal ends, signed, so that a removed tail shows. */
export interface HeadRow {
  journal_id: string;
  seq: number;
  signature: string;
}

/** What journals are listed and swept by. Derived from their events. */
export interface JournalRow {
  id: string;
  owner: string;
  user_id: string | null;
  /** Null for a call outside any task. */
  task_type: string | null;
  external_id: string | null;
  status: string;
  intent: string | null;
  problems: number;
  created_at: number;
  /** Null once the task has ended, and while its clock is stopped. */
  expires_at: number | null;
  ended_at: number | null;
}

/** A numbered hold on a name that spans journals, such as a subject or an idempotency key, taken by one event. */
export interface ClaimRow {
  name: string;
  version: number;
  journal_id: string;
  seq: number;
  /** 0 if this journal holds an earlier version too. Only the others are indexed by journal, which spares a write a page. */
  leads: number;
}

/** A call that `process` is running or is about to answer, or, with no process, a write whose outcome is unknown. */
export interface UnsettledRow {
  journal_id: string;
  seq: number;
  process: string | null;
  /** The write's identity, which holds back the same write in other journals. Null for a call that is safe to repeat. */
  hold: string | null;
}

export interface ApprovalRow {
  id: string;
  journal_id: string;
  /** `open`; then `uncollected` until the caller has been told how it ended; then `done`. */
  status: string;
  hold: string;
  created_at: number;
  expires_at: number | null;
}

/** An event that a webhook has yet to take. It refers to the journal, so that erasure leaves no copy behind. */
export interface DeliveryRow {
  id: string;
  webhook: string;
  journal_id: string;
  seq: number;
  attempts: number;
  created_at: number;
  due_at: number;
}

/** Where one tool stands in the contract registry after a change. `offered` and `accepted` are contracts' digests. */
export interface ContractRow {
  seq: number;
  server: string;
  tool: string;
  offered: string | null;
  accepted: string | null;
  /** JSON, in the first row that names the contract. */
  contract: string | null;
  at: number;
  actor: string;
}

/** A fact about a user. It outlives the task that saved it. */
export interface MemoryRow {
  user_id: string;
  name: string;
  /** JSON. */
  value: string;
  /** 1 if it holds a value that was marked in that task, which no other could tell. */
  marked: number;
  saved_in: string;
  saved_at: number;
}

/** What came of a task that has ended, without its personal data. */
export interface SummaryRow {
  journal_id: string;
  user_id: string;
  owner: string;
  task_type: string;
  ended_at: number;
  text: string;
}

/** What runs are found by. Derived from their events. */
export interface RunRow {
  id: string;
  journal_id: string;
  status: string;
  /** 1 while it is its task's turn, and it waits for nobody. */
  due: number;
  /** The holder of its lease. */
  process: string | null;
  /** Never goes back: a write that carries an older one is refused. */
  epoch: number;
  created_at: number;
}

/** A LangGraph checkpoint, whose thread is a task. `body` and `metadata` are JSON. */
export interface CheckpointRow {
  journal_id: string;
  ns: string;
  id: string;
  parent_id: string | null;
  run_id: string | null;
  body: string;
  metadata: string;
}

/** What a node wrote to one channel, in the step after a checkpoint. */
export interface CheckpointWriteRow {
  journal_id: string;
  ns: string;
  checkpoint_id: string;
  task_id: string;
  idx: number;
  task_path: string;
  channel: string;
  value: string;
}

/** One process's count of the calls of one tool, in the period of `span` milliseconds from `start`. */
export interface TallyRow {
  span: number;
  owner: string;
  start: number;
  /** Empty for calls outside any task. */
  task_type: string;
  tool: string;
  process: string;
  /** JSON. */
  tally: string;
}

/** A sign-in link that has not been used. */
export interface SignInRow {
  /** Of its code. */
  digest: string;
  key: string;
  seal: string;
  expires_at: number;
}

export interface SignOutRow {
  /** Of the session. */
  digest: string;
  expires_at: number;
}

export interface ProcessRow {
  id: string;
  /** By the store's clock. */
  alive_until: number;
  /** The last row of `contracts` that it has taken in. */
  revision: number;
}

export interface SettingRow {
  name: string;
  value: string;
}

export interface Tables extends KnowledgeTables {
  events: EventRow;
  heads: HeadRow;
  journals: JournalRow;
  claims: ClaimRow;
  unsettled: UnsettledRow;
  approvals: ApprovalRow;
  deliveries: DeliveryRow;
  memories: MemoryRow;
  summaries: SummaryRow;
  contracts: ContractRow;
  runs: RunRow;
  checkpoints: CheckpointRow;
  checkpoint_writes: CheckpointWriteRow;
  tallies: TallyRow;
  sign_ins: SignInRow;
  sign_outs: SignOutRow;
  processes: ProcessRow;
  settings: SettingRow;
}
