import { entry } from '../../config/load.ts';
import type { Rule } from '../../config/rules.ts';
import type { Caller } from '../../core/auth/caller.ts';
import { isOpen } from '../../core/auth/grants.ts';
import { decisionOf } from '../../core/rules/decision.ts';
import { type EvalContext, evaluate, type RuleSet, rulesOn } from '../../core/rules/evaluate.ts';
import { factFrom } from '../../core/rules/facts.ts';
import { RuleHistory, type CallOrIntent, variablesFor } from '../../core/rules/variables.ts';
import type { CallsState } from '../../core/state/calls.ts';
import type { JournalEvent } from '../../core/state/events.ts';
import { State, userIdOf } from '../../core/state/state.ts';
import { Subject } from '../../core/state/subject.ts';
import { PendingValue } from '../../lib/cel/values.ts';
import type { RuleDecision } from '../../lib/contracts/rules.ts';
import { transitionError } from '../../services/tasks/intents.ts';
import { RecordedFacts, recordedIn } from './recorded.ts';

/** One recorded decision, made again. */
export interface ReplayedDecision {
  event: JournalEvent;
  target: CallOrIntent;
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

/** A subject's state, which is advanced through its history to just before each event of one of its tasks. */
class Timeline extends Subject {
  readonly #events: JournalEvent[];
  readonly #positions = new Map<number, number>();

  constructor(id: string, events: JournalEvent[], journalId: string) {
    super(id);
    this.#events = events;
    for (const [position, event] of events.entries())
      if (event.journalId === journalId) this.#positions.set(event.seq, position);
  }

  /** An event that did not claim the subject is placed among the others by its time. */
  moveUpTo({ journalId, seq, at }: JournalEvent): void {
    const position = this.#positions.get(seq);
    const isEarlier = (other: JournalEvent): boolean => {
      if (position !== undefined) return this.version < position;
      return other.journalId === journalId ? other.seq < seq : other.at <= at;
    };
    let next = this.#events[this.version];
    while (next && isEarlier(next)) {
      this.advance(next, 0);
      next = this.#events[this.version];
    }
  }
}

/** The code with which the task type itself refuses, before any rule is evaluated. */
function taskTypeRefusal(config: RuleSet, { task }: State, target: CallOrIntent): string | undefined {
  const type = entry(config.task_types, task?.type);
  if (!task) return;
  if (!type) return 'unknown_task_type';
  const { intent } = task.step;
  if ('tool' in target) return isOpen(type, intent, target.tool) ? undefined : 'tool_outside_intent';
  return transitionError(type, intent, target.intent);
}

/** Makes each decision of one journal again under `config`, on the history as it really was at that moment. */
export async function* rerun(
  config: RuleSet,
  events: JournalEvent[],
  lookups: ReplayLookups,
): AsyncIterable<ReplayedDecision> {
  const state = new State(events[0]?.journalId ?? '');
  const facts = new RecordedFacts(state.calls);
  const history = new RuleHistory(() => new PendingValue('a result is not on record.'));
  let subject: Timeline | undefined;

  const contextOf = (event: JournalEvent, target: CallOrIntent, writes: CallsState): EvalContext => ({
    variables: variablesFor(target, {
      task: state.task,
      caller: lookups.callerOf(event.actor),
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
    if (id !== subject?.id) subject = id ? new Timeline(id, await lookups.claimants(id), state.id) : undefined;
    subject?.moveUpTo(event);
    const writes = subject?.writes ?? state.calls;
    const recorded = recordedIn(event);
    if (recorded) {
      const { target, decision: was } = recorded;
      const code = taskTypeRefusal(config, state, target);
      const rules = code ? [] : rulesOn(config, state.task?.type, target);
      const context = contextOf(event, target, writes);
      // The two modes are evaluated apart, so that a fact that only an observing rule lacks leaves the decision known.
      const evaluateMode = (wanted: Rule['mode']) =>
        evaluate(
          rules.filter(({ mode }) => mode === wanted),
          context,
        );
      const now: RuleDecision = code ? { outcome: 'refuse', by: [code] } : decisionOf(evaluateMode('enforce'));
      yield { event, target, was, now, rules, observed: evaluateMode('observe').observed.map(({ rule }) => rule) };
    }
    facts.apply(event, writes);
    // With a size of 0, every result is kept in the state.
    state.apply(event, 0);
  }
}
