import { type Config, entry } from '../../config/load.ts';
import type { Rule } from '../../config/rules.ts';
import { decisionOf, describeDecision } from '../../core/rules/decision.ts';
import { evaluate, type Evaluation, rulesOn, type EvalContext } from '../../core/rules/evaluate.ts';
import { historyWarnings } from '../../core/rules/history-warnings.ts';
import { inspectRules, rulesOtherThan } from '../../core/rules/inspect.ts';
import { unconnectedTools } from '../../core/rules/known-tools.ts';
import { type RuleTarget, variablesFor } from '../../core/rules/variables.ts';
import { PendingValue } from '../../lib/cel/values.ts';
import { didYouMean } from '../../lib/suggest.ts';
import { casesBeside, loadCases, type RuleCase } from './file.ts';

export interface CaseReport {
  /** `problem` is of the form `file:line: key: message`. */
  cases: { name: string; problem?: string }[];
  /** The rules that object in no case, and so could be removed without one failing. */
  untested: string[];
  /** What `taskward check` says of the rules too. */
  warnings: string[];
}

function situationOf(given: RuleCase, question: RuleTarget): EvalContext {
  const { task, caller, facts = {}, now = new Date() } = given;
  const { id = 'st-test', type = '', user_id: userId = 'user', context = {}, intent, params = {} } = task ?? {};
  const dated = (list: RuleCase['calls'] = []) => list.map((call) => ({ at: now, ...call }));
  return {
    variables: variablesFor(question, {
      task: task ? { id, type, userId, step: { seq: 0, context, intent, params } } : undefined,
      caller: { key: caller?.key ?? 'admin', roleName: caller?.role ?? 'admin' },
      userId: caller?.user_id,
      now: now.getTime(),
      calls: () => dated(given.calls),
      subjectWrites: () => [...dated(given.subject_writes), ...dated(given.calls).filter((c) => c.effect === 'write')],
    }),
    lookUp(name) {
      if (Object.hasOwn(facts, name)) return facts[name];
      throw new PendingValue(`a rule needs facts.${name}, which this case does not give.`);
    },
  };
}

/** A slip in a case must not pass for "no rule objects". */
function unlessSound({ task_types }: Config, { task, tool, intent }: RuleCase, rules: Rule[]): string | undefined {
  const type = entry(task_types, task?.type);
  if (task && !task.type) return 'its task needs a type.';
  if (task?.type && !type)
    return `there is no task type "${task.type}".${didYouMean(task.type, Object.keys(task_types))}`;
  const intents = Object.keys(type?.intents ?? {});
  const stranger = [intent, task?.intent].find((name) => name !== undefined && !intents.includes(name));
  if (stranger) return `its task has no intent "${stranger}".${didYouMean(stranger, intents)}`;
  if (rules.length === 0) return `no rule applies to ${tool ?? intent} ${task ? 'in this task' : 'outside a task'}.`;
}

function unlessExpected({ expect, rule, observed }: RuleCase, judgement: Evaluation): string | undefined {
  const decision = decisionOf(judgement);
  const { outcome, by, message = '' } = decision;
  if (outcome === 'unknown') return message;
  // A rule that throws does refuse, but a case that relied on that would pass whatever the rule said.
  const threw = judgement.refusal?.error !== undefined;
  if ((threw ? 'error' : outcome) !== expect || (rule && !by.includes(rule))) {
    const got = threw ? 'error' : describeDecision(decision);
    return `expected ${expect}${rule ? ` (${rule})` : ''}, but got ${got}. ${message}`.trim();
  }
  const objected = judgement.observed.map(({ rule }) => rule.name).sort();
  if (observed && observed.toSorted().join() !== objected.join())
    return `expected [${observed.join(', ')}] to be observed, but got [${objected.join(', ')}].`;
}

/** Puts cases to a config's rules. No server is started and no store is opened. Throws a `ConfigError`. */
export async function testRules(config: Config, files: string[]): Promise<CaseReport> {
  const misfits = inspectRules(config, unconnectedTools(config));
  if (misfits.length > 0) throw config.source.error(misfits);
  const objectors = new Set<Rule>();

  function problemOf(given: RuleCase): string | undefined {
    const { tool, args = {}, intent = '', params = {} } = given;
    const question = tool ? { tool, args } : { intent, params };
    const rules = rulesOn(config, given.task?.type, question);
    const slip = unlessSound(config, given, rules);
    if (slip) return slip;
    const judgement = evaluate(rules, situationOf(given, question));
    for (const finding of [judgement.refusal, ...judgement.asks, ...judgement.observed])
      if (finding) objectors.add(finding.rule);
    return unlessExpected(given, judgement);
  }

  const loaded = await Promise.all((files.length > 0 ? files : [casesBeside(config.source.file)]).map(loadCases));
  const cases = loaded.flatMap(({ cases, source }) =>
    cases.map((given, index) => {
      const message = problemOf(given);
      return { name: given.name, problem: message && source.describe({ path: ['cases', index], message }) };
    }),
  );
  const warnings = historyWarnings(config).map((issue) => config.source.describe(issue));
  return { cases, untested: rulesOtherThan(objectors, config), warnings };
}
