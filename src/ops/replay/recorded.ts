import { lookUpKey } from '../../core/rules/facts.ts';
import type { CallOrIntent } from '../../core/rules/variables.ts';
import { type CallsState, mayHaveWritten } from '../../core/state/calls.ts';
import type { JournalEvent, Lookup } from '../../core/state/events.ts';
import type { RuleDecision } from '../../lib/contracts/rules.ts';
import type { JsonObject } from '../../lib/json.ts';
import { valueOf } from '../../lib/mcp/results.ts';
import type { RefusalRecord } from '../../lib/refusal.ts';

/** The refusals that follow from rules and task types alone, and so can be decided again. */
const REPLAYED = ['rule_refused', 'tool_outside_intent', 'intent_out_of_order'];
const ALLOWED: RuleDecision = { outcome: 'allow', by: [] };

export interface RecordedDecision {
  target: CallOrIntent;
  decision: RuleDecision;
}

function refused(target: CallOrIntent, { code, rule, message }: RefusalRecord): RecordedDecision | undefined {
  if (!REPLAYED.includes(code)) return;
  return { target, decision: { outcome: 'refuse', by: [typeof rule === 'string' ? rule : code], message } };
}

/** The request and the decision that an event records. A call that was approved or sent again counts only once. */
export function recordedIn({ type, data }: JournalEvent): RecordedDecision | undefined {
  switch (type) {
    case 'intent.declared':
    case 'intent.refused': {
      const target = { intent: data.intent, params: data.params };
      return type === 'intent.refused' ? refused(target, data) : { target, decision: ALLOWED };
    }
    case 'call.started':
    case 'call.refused': {
      if (data.approval_id !== undefined || (type === 'call.started' && data.resends !== undefined)) return;
      const target = { tool: data.tool, args: data.args };
      return type === 'call.refused' ? refused(target, data) : { target, decision: ALLOWED };
    }
    case 'approval.opened': {
      if (data.kind !== 'rule') return;
      const by = data.reasons.flatMap(({ rule }) => rule ?? []);
      return { target: { tool: data.tool, args: data.args }, decision: { outcome: 'approve', by } };
    }
    default:
    // Rules decide only on intents and calls.
  }
}

/** The facts that one journal can supply to a rule: recorded lookups, and the task's own calls of read tools. */
export class RecordedFacts {
  readonly #latest = new Map<string, { lookUp: Lookup; asOf: number }>();
  readonly #readEpochs = new Map<number, number>();
  readonly #calls: CallsState;

  constructor(calls: CallsState) {
    this.#calls = calls;
  }

  /** `writes` are the subject's, or the task's own. A fact is valid only until one of them starts or ends. */
  get(tool: string, args: JsonObject, writes: CallsState): Lookup | undefined {
    const known = this.#latest.get(lookUpKey(tool, args));
    return known?.asOf === writes.writeEpoch ? known.lookUp : undefined;
  }

  apply(event: JournalEvent, writes: CallsState): void {
    if (event.type === 'fact.read') this.#remember(event.data, writes.writeEpoch);
    if (event.type === 'call.started' && event.data.effect === 'read' && ![...writes.running].some(mayHaveWritten))
      this.#readEpochs.set(event.seq, writes.writeEpoch);
    if (event.type !== 'call.finished') return;
    const { call, status, result } = event.data;
    const start = this.#calls.at(event.journalId, call)?.start;
    const asOf = this.#readEpochs.get(call);
    if (!start || asOf === undefined || !result) return;
    if (status === 'success') this.#remember({ tool: start.tool, args: start.args, value: valueOf(result) }, asOf);
    if (status === 'error') this.#remember({ tool: start.tool, args: start.args, failure: 'error' }, asOf);
  }

  #remember(lookUp: Lookup, asOf: number): void {
    this.#latest.set(lookUpKey(lookUp.tool, lookUp.args), { lookUp, asOf });
  }
}
