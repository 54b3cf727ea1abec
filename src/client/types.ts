import type { z } from 'zod';
import type { CallView } from '../calls/views.ts';
import type { decideRequest } from '../approvals/approvals.ts';
import type { ApprovalView } from '../approvals/views.ts';
import type { JsonObject } from '../json.ts';
import type { extractRequest } from '../output/requests.ts';
import type { chatRequest, resumeRequest } from '../runs/requests.ts';
import type { listRequest, openRequest, rollbackRequest, updateRequest } from '../tasks/requests.ts';

export type { ApprovalView, CallView };
export type { AuditEvent, AuditPage } from '../journal/audit.ts';
export type { Hit } from '../knowledge/types.ts';
export type { Extracted } from '../output/extractor.ts';
export type { RunView } from '../runs/views.ts';
export type { DeclaredIntent } from '../tasks/intents.ts';
export type { RolledBack } from '../tasks/rollback.ts';
export type { TaskSummary, TaskView } from '../tasks/views.ts';
export type { ToolList } from '../tools/tools.ts';

export type OpenTask = z.input<typeof openRequest>;
export type TaskFilter = Omit<z.input<typeof listRequest>, 'after' | 'limit'>;
export type TaskUpdate = z.input<typeof updateRequest>;
export type Rollback = z.input<typeof rollbackRequest>;
export type Decision = z.input<typeof decideRequest>;
export type Extract = z.input<typeof extractRequest>;
export type Chat = Omit<z.input<typeof chatRequest>, 'stream'>;
export type Resume = z.input<typeof resumeRequest>;

export interface CallOptions {
  /** The idempotency key. */
  tool_call_id?: string;
  /** Says that `tool_call_id` is a model's, so that a new one does not make a repeated write deliberate. */
  from_model?: boolean;
  version?: string | number;
  /** Seconds. */
  timeout?: number;
}

export interface Idempotent {
  /** Repeating a request under the same key gives what the first one made. */
  idempotencyKey?: string;
}

export interface Decided extends ApprovalView {
  /** What came of the call, if the decision was to send it. */
  result?: CallView;
  refusal?: { code: string; detail: string };
}

export interface KnowledgeDocument {
  id: string;
  title: string;
  text: string;
  metadata?: JsonObject;
}
