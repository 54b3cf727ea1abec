import type { LiveConfig } from '../../config/live.ts';
import type { Rule } from '../../config/rules.ts';
import type { ServerPool } from '../../infra/servers/pool.ts';
import { PendingValue } from '../../lib/cel/values.ts';
import type { JsonObject } from '../../lib/json.ts';
import { Refusal, refuse } from '../../lib/refusal.ts';
import type { Policy } from '../calls/calls.ts';
import { loadResults } from '../calls/results.ts';
import type { Check, CheckContext } from '../calls/types.ts';
import type { Journals } from '../journal/journals.ts';
import { RetryWhen } from '../journal/transaction.ts';
import type { Call } from '../state/calls.ts';
import type { LookUp } from '../state/events.ts';
import { evaluate, type Evaluation, type Finding, rulesOn } from './evaluate.ts';
import { factFrom, Facts, type FactsDeps, NoFact, type RuleRequest } from './facts.ts';
import { guardsAllow } from './guards/guards.ts';
import { RuleIndex } from './rule-index.ts';
import { History, type Question, variablesFor } from './variables.ts';

function refusalOf({ rule, message, error }: Finding, isApproved = false): Refusal {
  // A person's approval is not spent on a server that is briefly away.
  const code = isApproved && error instanceof NoFact && error.passing ? 'server_unavailable' : 'rule_refused';
  return refuse(code, message, { rule: rule.name });
}

function waitFor(pending: PendingValue[]): RetryWhen {
  const fetches = Promise.all(pending.flatMap(({ fetch }) => fetch?.() ?? []));
  return new RetryWhen(fetches.then((answers) => answers.find((answer) => answer === 'refresh')));
}

interface RulesDeps extends FactsDeps {
  config: LiveConfig;
  journals: Journals;
  servers: ServerPool;
}

/** Puts calls and intents to the config's rules, and journals what those looked up and observed. */
export class Rules implements Policy {
  readonly book: RuleIndex;
  readonly checks: Check[] = [guardsAllow(), this.#checkCall.bind(this)];
  readonly #config: LiveConfig;
  readonly #facts: Facts;
  readonly #history: History;

  constructor(deps: RulesDeps) {
    this.book = new RuleIndex(deps);
    this.#config = deps.config;
    this.#facts = new Facts(deps);
    this.#history = new History(
      ({ start }, log) =>
        new PendingValue('a result', async () => loadResults(deps.journals, log.ofTool(start.tool))?.ready),
    );
  }

  mayAskDirectly(tool: string): boolean {
    return this.book.on(this.#config.current, undefined, tool).rules.some(({ approve_if }) => approve_if);
  }

  /** An intent is declared only if its `require` holds. */
  checkIntent(
    enquiry: Omit<RuleRequest, 'isWrite'>,
    intent: string,
    params: JsonObject,
  ): Refusal | RetryWhen | undefined {
    const rules = rulesOn(enquiry.config, enquiry.task?.type, { intent, params });
    if (rules.length === 0) return;
    const misfit = this.book.unlessIntentFits(enquiry.config, enquiry.task?.type, intent);
    const judgement = misfit ?? this.#judge(rules, { ...enquiry, isWrite: false }, { intent, params });
    if (judgement instanceof RetryWhen || judgement instanceof Refusal) return judgement;
    return judgement.refusal && refusalOf(judgement.refusal);
  }

  #checkCall(attempt: CheckContext): Refusal | RetryWhen | undefined {
    const { caller, config, tx, task, type, memo, tool, request, callId, resends, original } = attempt;
    const { rules, misfit } = this.book.on(config, task?.type, tool.name);
    if (misfit || rules.length === 0) return misfit?.();
    const userId = task ? undefined : request.userId;
    const enquiry = { caller, config, tx, task, type, memo, userId, isWrite: tool.effect === 'write' };
    const judgement = this.#judge(rules, enquiry, { tool: tool.name, args: request.args }, callId, resends ?? original);
    if (judgement instanceof RetryWhen) return judgement;
    if (judgement.refusal) return refusalOf(judgement.refusal, attempt.approved !== undefined);
    for (const { rule, message } of judgement.asks) attempt.asks.push({ rule: rule.name, message });
  }

  #judge(
    rules: Rule[],
    enquiry: RuleRequest,
    question: Question,
    callId?: string,
    resends?: Call,
  ): Evaluation | RetryWhen {
    const { tx, task, caller, userId } = enquiry;
    const read = new Set<LookUp>();
    const judgement = evaluate(rules, {
      variables: variablesFor(question, {
        task,
        caller,
        userId,
        now: tx.now,
        calls: () => this.#history.of(tx.state.calls, 'all', resends),
        subjectWrites: () => {
          const retry = tx.useSubject();
          if (retry) throw new PendingValue('the subject', () => retry.ready);
          return this.#history.of(tx.subject?.writes ?? tx.state.calls, 'writes', resends);
        },
      }),
      lookUp: (_name, tool, args) => {
        const lookUp = this.#facts.get(enquiry, tool, args());
        read.add(lookUp);
        return factFrom(lookUp);
      },
    });
    if (judgement.pending.length > 0) return waitFor(judgement.pending);

    const about = { tool_call_id: callId, intent: 'intent' in question ? question.intent : undefined, user_id: userId };
    for (const lookUp of read) tx.record('fact.read', { ...about, ...lookUp });
    for (const { rule, outcome, message } of judgement.observed)
      tx.record('rule.observed', { ...about, rule: rule.name, would: outcome, message });
    return judgement;
  }
}
