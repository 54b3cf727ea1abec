import { Counter, exponentialBuckets, Gauge, Histogram, type Registry } from 'prom-client';

const SECONDS = [0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 5, 15, 60];

/** Every metric of Taskward's own. A label's values come from the config or from a fixed list, never from a request. */
export function instrumentsIn(registry: Registry) {
  const about = <L extends string>(name: string, help: string, labelNames: L[]) => ({
    name: `taskward_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const counter = <L extends string>(name: string, help: string, labels: L[]) => new Counter(about(name, help, labels));
  const gauge = <L extends string>(name: string, help: string, labels: L[]) => new Gauge(about(name, help, labels));
  const histogram = <L extends string>(name: string, help: string, labels: L[], buckets: number[]) =>
    new Histogram({ ...about(name, help, labels), buckets });

  return {
    calls: counter('calls_total', 'Calls that were sent, by how they ended.', ['server', 'tool', 'outcome']),
    callTime: histogram('call_duration_seconds', 'From sending to result, retries included.', ['tool'], SECONDS),
    refusals: counter('refusals_total', 'Calls that were refused, by the code of the check.', ['tool', 'check']),
    turnedAway: counter('requests_refused_total', 'Requests refused for their credential or its rate.', ['code']),
    restoreTime: histogram('state_restore_seconds', 'Reading and verifying a journal not in memory.', [], SECONDS),
    outputs: counter('structured_outputs_total', 'Extracted values. Filled and partial are fallbacks.', ['status']),
    tasks: counter('tasks_total', 'Tasks that were opened, closed or expired.', ['task_type', 'event']),
    runs: counter('runs_total', 'Runs that ended.', ['task_type', 'status']),
    tokens: counter('model_tokens_total', 'Tokens that models took and gave.', ['task_type', 'kind']),
    taskTokens: histogram('task_tokens', 'Tokens of a task that ended.', ['task_type'], exponentialBuckets(250, 4, 8)),
    taskIntents: histogram(
      'task_intent_changes',
      'Changes of intent in a task that ended.',
      ['task_type'],
      [0, 1, 2, 3, 5, 10, 25, 100],
    ),
    serverUp: gauge('server_up', 'Whether a server is connected.', ['server']),
    breaker: gauge('breaker_state', "1 for the state that a server's breaker is in.", ['server', 'state']),
    serverQueue: gauge('server_queue_depth', "Calls waiting for one of a server's slots.", ['server']),
    runQueue: gauge('run_queue_depth', 'Runs in the whole store that wait for a runner.', []),
    storeUp: gauge('store_up', 'Whether the store answers.', []),
    configRejected: gauge('config_rejected', 'Whether the last edit of the config was rejected.', []),
  };
}
