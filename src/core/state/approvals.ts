import type { ApprovalVerdict } from '../../lib/contracts/approvals.ts';
import type { RefusalRecord } from '../../lib/refusal.ts';
import type { EventData, EventOf } from './events.ts';
import { type CallIdentity, IdentityIndex } from './identity.ts';

export interface Approval {
  id: string;
  opened: EventData['approval.opened'];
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

/** The approvals of one journal. */
export class ApprovalsState {
  readonly open = new Set<Approval>();
  readonly #byId = new Map<string, Approval>();
  readonly #byCallId = new Map<string, Approval>();
  readonly #heldByRules: Approval[] = [];
  #byIdentity: IdentityIndex<Approval> | undefined;

  get(id: string): Approval | undefined {
    return this.#byId.get(id);
  }

  /** The latest approval that a rule asked for under this `tool_call_id`. */
  withCallId(id: string): Approval | undefined {
    return this.#byCallId.get(id);
  }

  /** The approvals that rules asked for on the same call, oldest first. */
  withIdentity(identity: CallIdentity): readonly Approval[] {
    return this.#byIdentity?.get(identity) ?? this.#heldByRules;
  }

  /** The open approval that asks a person whether this call ran. */
  unknownOutcomeOf(callId: string): Approval | undefined {
    return [...this.open].find(({ opened }) => opened.kind === 'unknown_outcome' && opened.tool_call_id === callId);
  }

  onDecided({ data, actor, at }: EventOf<'approval.decided'>): void {
    const approval = this.get(data.approval_id);
    if (!approval) return;
    approval.decision = { verdict: data.decision, by: actor, at, reason: data.reason };
    this.open.delete(approval);
  }

  onRepeated({ data }: EventOf<'approval.repeated'>): void {
    const approval = this.get(data.approval_id);
    if (!approval) return;
    if (data.tool_call_id) this.#byCallId.set(data.tool_call_id, approval);
    if (approval.decision) approval.collected = true;
  }

  /** Keeps the refusal of a call that a person approved, and that then failed its second check. */
  onCallRefused({ data }: EventOf<'call.refused'>): void {
    const approval = data.approval_id === undefined ? undefined : this.get(data.approval_id);
    if (approval?.decision?.verdict !== 'approve') return;
    const { tool_call_id, tool, args, user_id, ...refusal } = data;
    approval.refusal ??= refusal;
  }

  onOpened({ data: opened, actor, seq, at: openedAt }: EventOf<'approval.opened'>): void {
    // An unknown outcome has no answer for a caller to collect, since the call itself records how it was settled.
    const approval = { id: opened.approval_id, opened, actor, seq, openedAt, collected: opened.kind !== 'rule' };
    this.#byId.set(approval.id, approval);
    this.open.add(approval);
    if (opened.kind !== 'rule') return;
    this.#byCallId.set(opened.tool_call_id, approval);
    this.#heldByRules.push(approval);
    this.#byIdentity ??= new IdentityIndex(this.#heldByRules, ({ opened }) => opened);
  }
}
