import type { ApprovalVerdict } from '../../lib/contracts/approvals.ts';
import type { RefusalRecord } from '../../lib/refusal.ts';
import type { EventData, EventOf, JournalEvent } from './events.ts';
import { type Identity, IdentityIndex } from './identity.ts';

export interface Approval {
  id: string;
  ask: EventData['approval.opened'];
  /** Who made the call. */
  actor: string;
  seq: number;
  openedAt: number;
  decision?: { verdict: ApprovalVerdict; by: string; at: number; reason?: string };
  /** Why the call was refused after all, when it was checked again on approval. */
  refusal?: RefusalRecord;
  /** Whether the caller has been told how it ended. */
  collected: boolean;
}

/** The fold of `approval.*` events. */
export class ApprovalsState {
  readonly open = new Set<Approval>();
  readonly #byId = new Map<string, Approval>();
  readonly #byCallId = new Map<string, Approval>();
  readonly #byRules: Approval[] = [];
  #byIdentity: IdentityIndex<Approval> | undefined;

  get(id: string): Approval | undefined {
    return this.#byId.get(id);
  }

  /** The latest approval that a rule asked for under this `tool_call_id`. */
  withCallId(id: string): Approval | undefined {
    return this.#byCallId.get(id);
  }

  /** The approvals that rules asked for on the same call, oldest first. */
  like(identity: Identity): readonly Approval[] {
    return this.#byIdentity?.get(identity) ?? this.#byRules;
  }

  /** The open question of whether this call ran. */
  doubting(callId: string): Approval | undefined {
    return [...this.open].find(({ ask }) => ask.kind === 'unknown_outcome' && ask.tool_call_id === callId);
  }

  apply(event: JournalEvent): void {
    const id = 'approval_id' in event.data ? event.data.approval_id : undefined;
    if (typeof id !== 'string') return;
    if (event.type === 'approval.opened') return this.#opened(event);
    const approval = this.get(id);
    if (!approval) return;
    if (event.type === 'approval.decided') {
      approval.decision = { verdict: event.data.decision, by: event.actor, at: event.at, reason: event.data.reason };
      this.open.delete(approval);
    } else if (event.type === 'approval.repeated') {
      if (event.data.tool_call_id) this.#byCallId.set(event.data.tool_call_id, approval);
      approval.collected ||= approval.decision !== undefined;
    } else if (event.type === 'call.refused' && approval.decision?.verdict === 'approve') {
      const { tool_call_id, tool, args, user_id, ...refusal } = event.data;
      approval.refusal ??= refusal;
    }
  }

  #opened({ data: ask, actor, seq, at: openedAt }: EventOf<'approval.opened'>): void {
    // Nobody comes back for the answer to an unknown outcome: the call itself holds it.
    const approval = { id: ask.approval_id, ask, actor, seq, openedAt, collected: ask.kind !== 'rule' };
    this.#byId.set(approval.id, approval);
    this.open.add(approval);
    if (ask.kind !== 'rule') return;
    this.#byCallId.set(ask.tool_call_id, approval);
    this.#byRules.push(approval);
    this.#byIdentity ??= new IdentityIndex(this.#byRules, ({ ask }) => ask);
  }
}
