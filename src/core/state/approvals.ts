import type { ApprovalReason, ApprovalVerdict } from '../../lib/contracts/approvals.ts';
import type { RefusalRecord } from '../../lib/refusal.ts';
import type { EventData, EventOf } from './events.ts';
import { fingerprintField, fingerprintIn } from './fingerprint.ts';
import { type CallIdentity, IdentityIndex, type RecordedArguments } from './identity.ts';
import { isAmong, type Vote } from './quorum.ts';

export interface Approval {
  id: string;
  /** What it asks, with any edit applied. */
  opened: EventData['approval.opened'];
  /** Who made the call. */
  actor: string;
  seq: number;
  /** The event that first opened it. */
  firstSeq: number;
  openedAt: number;
  /** Goes up when its arguments are edited, and when it gains a reason. */
  revision: number;
  votes: Vote[];
  decision?: { verdict: ApprovalVerdict; by: string; at: number; reason?: string; onBehalfOf?: string };
  /** Why the call was refused after all, when it was checked again on approval. */
  refusal?: RefusalRecord;
  /** The event of that refusal. */
  refusedAt?: number;
  /** Whether the caller has been told how it ended. */
  collected: boolean;
}

/** Whether an approval holds a call back, as against asking whether one ran. */
export function holdsCall({ kind }: Pick<EventData['approval.opened'], 'kind'>): boolean {
  return kind !== 'unknown_outcome';
}

function argumentsIn({ args, identity, ...data }: RecordedArguments): RecordedArguments {
  return { args, identity, ...fingerprintField(fingerprintIn(data)) };
}

/** The approvals of one journal. */
export class ApprovalsState {
  readonly open = new Set<Approval>();
  readonly #byId = new Map<string, Approval>();
  readonly #byCallId = new Map<string, Approval>();
  readonly #holding: Approval[] = [];
  #byIdentity: IdentityIndex<Approval> | undefined;

  get(id: string): Approval | undefined {
    return this.#byId.get(id);
  }

  /** The latest approval that held a call under this `tool_call_id`. */
  withCallId(id: string): Approval | undefined {
    return this.#byCallId.get(id);
  }

  /** The approvals that held the same call, oldest first. One that was opened again counts only as it is now. */
  withIdentity(identity: CallIdentity): readonly Approval[] {
    return this.#byIdentity?.get(identity).filter((approval) => approval === this.get(approval.id)) ?? this.#holding;
  }

  /** The open approval that asks a person whether this call ran. */
  unknownOutcomeOf(callId: string): Approval | undefined {
    return [...this.open].find(({ opened }) => opened.kind === 'unknown_outcome' && opened.tool_call_id === callId);
  }

  /** The reasons that people have been shown for a call. For an unknown outcome, those that first held it count too. */
  reasonsShown({ opened }: Approval): ApprovalReason[] {
    const held = holdsCall(opened) ? undefined : this.withCallId(opened.tool_call_id);
    return [...opened.reasons, ...(held?.opened.reasons ?? [])];
  }

  onDecided({ data, actor, at }: EventOf<'approval.decided'>): void {
    const approval = this.get(data.approval_id);
    if (!approval) return;
    approval.decision = { verdict: data.decision, by: actor, at, reason: data.reason, onBehalfOf: data.on_behalf_of };
    this.open.delete(approval);
  }

  onVoted({ data, actor, at }: EventOf<'approval.voted'>): void {
    const approval = this.get(data.approval_id);
    approval?.votes.push({ ...data, by: actor, at, shown: this.reasonsShown(approval) });
  }

  onEdited({ data }: EventOf<'approval.edited'>): void {
    const approval = this.get(data.approval_id);
    if (!approval) return;
    const { opened } = approval;
    const first = opened.requested ?? argumentsIn(opened);
    const requested = fingerprintIn(first) === fingerprintIn(data) ? undefined : first;
    approval.opened = { ...opened, ...argumentsIn(data), requested };
    approval.revision++;
    approval.votes = [];
  }

  onRepeated({ data }: EventOf<'approval.repeated'>): void {
    const approval = this.get(data.approval_id);
    if (!approval) return;
    if (data.tool_call_id) this.#byCallId.set(data.tool_call_id, approval);
    if (approval.decision) approval.collected = true;
  }

  /** Keeps the refusal of a call that a person approved, and that then failed its second check. */
  onCallRefused({ seq, data }: EventOf<'call.refused'>): void {
    const approval = data.approval_id === undefined ? undefined : this.get(data.approval_id);
    if (approval?.decision?.verdict !== 'approve') return;
    const { tool_call_id, tool, args, user_id, ...refusal } = data;
    approval.refusal ??= refusal;
    approval.refusedAt ??= seq;
  }

  onOpened({ data: opened, actor, seq, at }: EventOf<'approval.opened'>): void {
    const id = opened.approval_id;
    const earlier = this.get(id);
    if (earlier) {
      // The new one takes its place, so that it is owed to nobody.
      earlier.collected = true;
      this.open.delete(earlier);
      if (!opened.reasons.every((reason) => isAmong(reason, earlier.opened.reasons))) earlier.revision++;
    }
    const { firstSeq = seq, openedAt = at, revision = 0, votes = [] } = earlier ?? {};
    // An unknown outcome has no answer for a caller to collect, since the call itself records how it was settled.
    const approval = { id, opened, actor, seq, firstSeq, openedAt, revision, votes, collected: !holdsCall(opened) };
    this.#byId.set(id, approval);
    this.open.add(approval);
    if (!holdsCall(opened)) return;
    this.#byCallId.set(opened.tool_call_id, approval);
    this.#holding.push(approval);
    this.#byIdentity ??= new IdentityIndex(this.#holding, ({ opened }) => opened);
  }
}
