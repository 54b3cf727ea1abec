import { entry } from '../../config/load.ts';
import type { Rule } from '../../config/rules.ts';
import type { Caller } from '../../core/auth/caller.ts';
import { intentsAfter, isOpen } from '../../core/auth/grants.ts';
import { decisionOf } from '../../core/rules/decision.ts';
import { type EvalContext, evaluate, type RuleSet, rulesOn } from '../../core/rules/evaluate.ts';
import { factFrom } from '../../core/rules/facts.ts';
import { RuleHistory, type RuleTarget, variablesFor } from '../../core/rules/variables.ts';
import type { CallsState } from '../../core/state/calls.ts';
import type { JournalEvent } from '../../core/state/events.ts';
import { State, userIdOf } from '../../core/state/state.ts';
import { Subject } from '../../core/state/subject.ts';
import { PendingValue } from '../../lib/cel/values.ts';
import type { RuleDecision } from '../../lib/contracts/rules.ts';
import { RecordedFacts, recordedIn } from './recorded.ts';

/** One recorded decision, made again. */
export interface ReplayedDecision {
  event: JournalEvent;
  question: RuleTarget;
  was: RuleDecision;
  now: RuleDecision;
  /** The rules that applied, and those of them in `observe` mode that would object. */
  rules: Rule[];
  observed: Rule[];
}

export interface ReplayLookups {
  /** The events that claimed a subject, in the order that they did. */
  claimants(subjectId: string): Promise<JournalEvent[]>;
  callerOf(actor: string): Pick<Caller, 'key' | 'roleName'>;
}

/** A subject's writes, followed up to one event of one of its tasks at a time. */
class Timeline extends Subject {
  readonly #events: JournalEvent[];
  readonly #places = new Map<number, number>();

  constructor(id: string, events: JournalEvent[], journalId: string) {
    super(id);
    this.#events = events;
    events.forEach((event, place) => event.journalId === journalId && this.#places.set(event.seq, place));
  }

  /** An event that did not claim the subject is placed among the others by its time. */
  moveUpTo({ journalId, seq, at }: JournalEvent): void {
    const place = this.#places.get(seq);
    const isEarlier = (other: JournalEvent): boolean =>
      place === undefined ? (other.journalId === journalId ? other.seq < seq : other.at <= at) : this.version < place;
    for (let next; (next = this.#events[this.version]) && isEarlier(next);) this.advance(next, 0);
  }
}

/** What the task type itself refuses, before any rule is asked. */
function barrier(config: RuleSet, { task }: State, question: RuleTarget): string | undefined {
  const type = entry(config.task_types, task?.type);
  if (!task) return;
  if (!type) return 'unknown_task_type';
  const { intent } = task.step;
  if ('tool' in question) return isOpen(type, intent, question.tool) ? undefined : 'tool_outside_intent';
  if (!entry(type.intents, question.intent)) return 'unknown_intent';
  return intentsAfter(type, intent).includes(question.intent) ? undefined : 'intent_out_of_order';
}

/** Makes each decision of one journal again under `config`, on the history as it really was at that moment. */
export async function* rerun(
  config: RuleSet,
  events: JournalEvent[],
  around: ReplayLookups,
): AsyncIterable<ReplayedDecision> {
  const state = new State(events[0]?.journalId ?? '');
  const facts = new RecordedFacts(state.calls);
  const history = new RuleHistory(() => new PendingValue('a result is not on record.'));
  let subject: Timeline | undefined;

  const situationOf = (event: JournalEvent, question: RuleTarget, writes: CallsState): EvalContext => ({
    variables: variablesFor(question, {
      task: state.task,
      caller: around.callerOf(event.actor),
      userId: userIdOf(event),
      now: event.at,
      calls: () => history.of(state.calls, 'all'),
      subjectWrites: () => history.of(writes, 'writes'),
    }),
    lookUp(name, tool, args) {
      const lookUp = facts.get(tool, args(), writes);
      if (!lookUp) throw new PendingValue(`facts.${name} needs an answer of ${tool} that is not on record.`);
      return factFrom(lookUp);
    },
  });

  for (const event of events) {
    const id = state.task?.subjectId;
    if (id !== subject?.id) subject = id ? new Timeline(id, await around.claimants(id), state.id) : undefined;
    subject?.moveUpTo(event);
    const writes = subject?.writes ?? state.calls;
    const recorded = recordedIn(event);
    if (recorded) {
      const { question, decision: was } = recorded;
      const code = barrier(config, state, question);
      const rules = code ? [] : rulesOn(config, state.task?.type, question);
      const situation = situationOf(event, question, writes);
      // Judged apart, so that a fact that only an observer lacks leaves the decision known.
      const judged = (wanted: Rule['mode']) =>
        evaluate(
          rules.filter(({ mode }) => mode === wanted),
          situation,
        );
      const now: RuleDecision = code ? { outcome: 'refuse', by: [code] } : decisionOf(judged('enforce'));
      yield { event, question, was, now, rules, observed: judged('observe').observed.map(({ rule }) => rule) };
    }
    facts.apply(event, writes);
    // With no size given, every result stays in the fold.
    state.apply(event, 0);
  }
}
