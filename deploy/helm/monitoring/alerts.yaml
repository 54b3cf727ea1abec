groups:
  - name: taskward
    rules:
      - alert: TaskwardSlowRestore
        expr: histogram_quantile(0.95, sum by (le) (rate(taskward_state_restore_seconds_bucket[5m]))) > 2
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: One in twenty restores of a task takes over 2 s. Look for a slow store or very long journals.

      # A tool's own error is an answer, so it is not counted.
      - alert: TaskwardCallsFailing
        expr: |
          sum by (server) (rate(taskward_calls_total{outcome=~"failed|unknown|invalid_output|degraded"}[5m]))
            / sum by (server) (rate(taskward_calls_total[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Over 5% of the calls to {{ $labels.server }} fail.

      - alert: TaskwardOutputFallbacks
        expr: |
          sum(rate(taskward_structured_outputs_total{status!="complete"}[15m]))
            / sum(rate(taskward_structured_outputs_total[15m])) > 0.3
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Over 30% of structured outputs are filled in or partial. Look at the model, prompt and schema.

      # Calls to such a server are refused, not sent, so they do not show as failing.
      - alert: TaskwardServerUnavailable
        expr: max by (server) (taskward_server_up == 0 or taskward_breaker_state{state="closed"} == 0)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.server }} is down, or its breaker has not closed.'

      - alert: TaskwardRunsQueued
        expr: max(taskward_run_queue_depth) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The queue of runs has not been empty for 10 minutes. The runners are down or full.

      - alert: TaskwardReplicaDown
        expr: up{job="taskward"} == 0 or taskward_store_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} does not answer, or cannot reach the store.'
