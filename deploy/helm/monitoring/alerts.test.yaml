rule_files: [alerts.yaml]
tests:
  - name: 4% of restores take over 2 s, and then 6%
    interval: 1m
    input_series:
      - { series: 'taskward_state_restore_seconds_bucket{le="2"}', values: 0+96x20 2014+94x20 }
      - { series: 'taskward_state_restore_seconds_bucket{le="5"}', values: 0+100x41 }
      - { series: 'taskward_state_restore_seconds_bucket{le="+Inf"}', values: 0+100x41 }
    alert_rule_test:
      - { alertname: TaskwardSlowRestore, eval_time: 20m, exp_alerts: [] }
      - alertname: TaskwardSlowRestore
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: One in twenty restores of a task takes over 2 s. Look for a slow store or very long journals.

  - name: 6% of the calls to one server fail, and 4% of those to another
    interval: 1m
    input_series:
      - { series: 'taskward_calls_total{server="shop",outcome="success"}', values: 0+94x20 }
      - { series: 'taskward_calls_total{server="shop",outcome="failed"}', values: 0+3x20 }
      - { series: 'taskward_calls_total{server="shop",outcome="unknown"}', values: 0+3x20 }
      - { series: 'taskward_calls_total{server="crm",outcome="success"}', values: 0+66x20 }
      - { series: 'taskward_calls_total{server="crm",outcome="error"}', values: 0+30x20 }
      - { series: 'taskward_calls_total{server="crm",outcome="failed"}', values: 0+4x20 }
    alert_rule_test:
      - { alertname: TaskwardCallsFailing, eval_time: 4m, exp_alerts: [] }
      - alertname: TaskwardCallsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, server: shop }
            exp_annotations:
              summary: Over 5% of the calls to shop fail.

  - name: 29% of outputs fall back, and then 31%
    interval: 1m
    input_series:
      - { series: 'taskward_structured_outputs_total{status="complete"}', values: 0+71x20 1489+69x30 }
      - { series: 'taskward_structured_outputs_total{status="filled"}', values: 0+20x51 }
      - { series: 'taskward_structured_outputs_total{status="partial"}', values: 0+9x20 191+11x30 }
    alert_rule_test:
      - { alertname: TaskwardOutputFallbacks, eval_time: 20m, exp_alerts: [] }
      - alertname: TaskwardOutputFallbacks
        eval_time: 50m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Over 30% of structured outputs are filled in or partial. Look at the model, prompt and schema.

  - name: one breaker stays open, and another closes
    interval: 1m
    input_series:
      - { series: 'taskward_server_up{server="shop"}', values: 1x20 }
      - { series: 'taskward_breaker_state{server="shop",state="closed"}', values: 0x20 }
      - { series: 'taskward_breaker_state{server="crm",state="closed"}', values: 0x3 1x17 }
    alert_rule_test:
      - alertname: TaskwardServerUnavailable
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, server: shop }
            exp_annotations:
              summary: shop is down, or its breaker has not closed.

  - name: the queue empties once, and then does not
    interval: 1m
    input_series:
      - { series: 'taskward_run_queue_depth', values: 5x7 0 5x20 }
    alert_rule_test:
      - { alertname: TaskwardRunsQueued, eval_time: 12m, exp_alerts: [] }
      - alertname: TaskwardRunsQueued
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The queue of runs has not been empty for 10 minutes. The runners are down or full.

  - name: a replica loses the store
    interval: 1m
    input_series:
      - { series: 'taskward_store_up{instance="a"}', values: 1 0x9 }
      - { series: 'up{job="other",instance="b"}', values: 0x10 }
    alert_rule_test:
      - alertname: TaskwardReplicaDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations:
              summary: a does not answer, or cannot reach the store.
