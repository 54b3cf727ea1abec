import type { Judgement } from './judge.ts';

/** What comes of a call or an intent. It is `unknown` if a rule needs a fact that is not to be had. */
export interface Decision {
  outcome: 'allow' | 'approve' | 'refuse' | 'unknown';
  /** The rules that refused or asked for approval, or the code of another refusal. */
  by: string[];
  message?: string;
}

/** For rules that were judged away from the gateway, where nothing can be waited for. */
export function decisionOf({ refusal, asks, pending: [lacking] }: Judgement): Decision {
  if (lacking) return { outcome: 'unknown', by: [], message: lacking.message };
  const findings = refusal ? [refusal] : asks;
  if (!findings[0]) return { outcome: 'allow', by: [] };
  return {
    outcome: findings[0].outcome,
    by: findings.map(({ rule }) => rule.name),
    message: findings.map(({ message }) => message).join(' '),
  };
}

export function describeDecision({ outcome, by }: Decision): string {
  return by.length > 0 ? `${outcome} (${by.join(', ')})` : outcome;
}
