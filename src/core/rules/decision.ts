import type { RuleDecision } from '../../lib/contracts/rules.ts';
import type { Evaluation } from './evaluate.ts';

/** For rules that were judged away from the gateway, where nothing can be waited for. */
export function decisionOf({ refusal, asks, pending: [missing] }: Evaluation): RuleDecision {
  if (missing) return { outcome: 'unknown', by: [], message: missing.message };
  const findings = refusal ? [refusal] : asks;
  if (!findings[0]) return { outcome: 'allow', by: [] };
  return {
    outcome: findings[0].outcome,
    by: findings.map(({ rule }) => rule.name),
    message: findings.map(({ message }) => message).join(' '),
  };
}

export function describeDecision({ outcome, by }: RuleDecision): string {
  return by.length > 0 ? `${outcome} (${by.join(', ')})` : outcome;
}
