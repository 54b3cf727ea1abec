import { lookUpKey } from '../../core/rules/facts.ts';
import type { RuleTarget } from '../../core/rules/variables.ts';
import { type CallsState, mayHaveWritten } from '../../core/state/calls.ts';
import type { JournalEvent, LookUp } from '../../core/state/events.ts';
import type { RuleDecision } from '../../lib/contracts/rules.ts';
import type { JsonObject } from '../../lib/json.ts';
import { valueOf } from '../../lib/mcp/results.ts';
import type { RefusalRecord } from '../../lib/refusal.ts';

/** The refusals that follow from rules and task types alone, and so can be decided again. */
const REPLAYED = ['rule_refused', 'tool_outside_intent', 'intent_out_of_order'];
const ALLOWED: RuleDecision = { outcome: 'allow', by: [] };

export interface RecordedDecision {
  question: RuleTarget;
  decision: RuleDecision;
}

function refused(question: RuleTarget, { code, rule, message }: RefusalRecord): RecordedDecision | undefined {
  if (!REPLAYED.includes(code)) return;
  return { question, decision: { outcome: 'refuse', by: [typeof rule === 'string' ? rule : code], message } };
}

/** What an event says was asked and decided. A call that a person approved, or that was sent again, counts once. */
export function recordedIn({ type, data }: JournalEvent): RecordedDecision | undefined {
  switch (type) {
    case 'intent.declared':
    case 'intent.refused': {
      const question = { intent: data.intent, params: data.params };
      return type === 'intent.refused' ? refused(question, data) : { question, decision: ALLOWED };
    }
    case 'call.started':
    case 'call.refused': {
      if (data.approval_id !== undefined || (type === 'call.started' && data.resends !== undefined)) return;
      const question = { tool: data.tool, args: data.args };
      return type === 'call.refused' ? refused(question, data) : { question, decision: ALLOWED };
    }
    case 'approval.opened': {
      if (data.kind !== 'rule') return;
      const by = data.reasons.flatMap(({ rule }) => rule ?? []);
      return { question: { tool: data.tool, args: data.args }, decision: { outcome: 'approve', by } };
    }
    default:
    // Rules decide only on intents and calls.
  }
}

/** What one journal shows of the reads that a rule could ask for: look-ups, and the task's own calls of read tools. */
export class RecordedFacts {
  readonly #latest = new Map<string, { lookUp: LookUp; asOf: number }>();
  readonly #readsBegun = new Map<number, number>();
  readonly #calls: CallsState;

  constructor(calls: CallsState) {
    this.#calls = calls;
  }

  /** `writes` are the subject's, or the task's own. A fact stands only until one of them starts or ends. */
  get(tool: string, args: JsonObject, writes: CallsState): LookUp | undefined {
    const known = this.#latest.get(lookUpKey(tool, args));
    return known?.asOf === writes.writeEpoch ? known.lookUp : undefined;
  }

  apply(event: JournalEvent, writes: CallsState): void {
    if (event.type === 'fact.read') this.#note(event.data, writes.writeEpoch);
    if (event.type === 'call.started' && event.data.effect === 'read' && ![...writes.running].some(mayHaveWritten))
      this.#readsBegun.set(event.seq, writes.writeEpoch);
    if (event.type !== 'call.finished') return;
    const { call, status, result } = event.data;
    const [start, asOf] = [this.#calls.at(event.journalId, call)?.start, this.#readsBegun.get(call)];
    if (!start || asOf === undefined || !result) return;
    if (status === 'success') this.#note({ tool: start.tool, args: start.args, value: valueOf(result) }, asOf);
    if (status === 'error') this.#note({ tool: start.tool, args: start.args, failure: 'error' }, asOf);
  }

  #note(lookUp: LookUp, asOf: number): void {
    this.#latest.set(lookUpKey(lookUp.tool, lookUp.args), { lookUp, asOf });
  }
}
