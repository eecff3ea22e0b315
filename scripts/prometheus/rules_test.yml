# SPDX-License-Identifier: GPL-2.0
# promtool test rules rules_test.yml. In each test, host "a" has the fault and "b" does not.
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'sketch_latency_seconds_bucket{instance="a",path="x>y",le="0.2"}', values: 0+90x15}
      - {series: 'sketch_latency_seconds_bucket{instance="a",path="x>y",le="0.5"}', values: 0+100x15}
      - {series: 'sketch_latency_seconds_bucket{instance="a",path="x>y",le="+Inf"}', values: 0+100x15}
      - {series: 'sketch_latency_seconds_count{instance="a",path="x>y"}', values: 0+100x15}
      - {series: 'sketch_latency_seconds_sum{instance="a",path="x>y"}', values: 0+60x15}
      - {series: 'sketch_true_latency_seconds_total{instance="a",path="x>y",tier="y"}', values: 0+45x15}
      - {series: 'sketch_latency_seconds_bucket{instance="b",path="x>y",le="0.2"}', values: 0+100x15}
      - {series: 'sketch_latency_seconds_bucket{instance="b",path="x>y",le="+Inf"}', values: 0+100x15}
      - {series: 'sketch_latency_seconds_count{instance="b",path="x>y"}', values: 0+100x15}
      - {series: 'sketch_latency_seconds_bucket{instance="b",path="rare",le="0.2"}', values: 0x15}
      - {series: 'sketch_latency_seconds_bucket{instance="b",path="rare",le="0.5"}', values: 0+1x15}
      - {series: 'sketch_latency_seconds_bucket{instance="b",path="rare",le="+Inf"}', values: 0+1x15}
      - {series: 'sketch_latency_seconds_count{instance="b",path="rare"}', values: 0+1x15}
    promql_expr_test:
      - expr: round(tier:sketch_true_latency:share_5m * 100)
        eval_time: 10m
        exp_samples: [{labels: '{instance="a",path="x>y",tier="y"}', value: 75}]
    alert_rule_test:
      - {alertname: SketchPathSlow, eval_time: 3m}
      - alertname: SketchPathSlow
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, path: x>y}
            exp_annotations: {summary: The p99 of x>y on a is over 250 ms}

  - interval: 1m
    input_series:
      - {series: 'sketch_findings_total{instance="a",cause="lock",culprit="c",victim="v"}', values: 1+1x30}
      - {series: 'sketch_findings_total{instance="b",cause="lock",culprit="c",victim="v"}', values: 1 2 3x28}
    alert_rule_test:
      - alertname: SketchFindingPersists
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, cause: lock, culprit: c, victim: v}
            exp_annotations: {summary: v on a keeps losing time to c (lock)}

  # Both are queued for as long, but "a" in a tenth of the time.
  - interval: 1m
    input_series:
      - {series: 'sketch_queued_seconds_total{instance="a",tier="t",reason="quota"}', values: 0+12x20}
      - {series: 'sketch_traced_seconds_total{instance="a"}', values: 0+6x20}
      - {series: 'sketch_queued_seconds_total{instance="b",tier="t",reason="quota"}', values: 0+12x20}
      - {series: 'sketch_traced_seconds_total{instance="b"}', values: 0+60x20}
    alert_rule_test:
      - alertname: SketchTierQueued
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, tier: t, reason: quota}
            exp_annotations: {summary: t on a waits for a CPU (quota)}

  - interval: 1m
    input_series:
      - {series: 'sketch_watch_saved_total{instance="a",trigger="latency"}', values: 0x4 1x25}
      - {series: 'sketch_watch_saved_total{instance="b",trigger="signal"}', values: 0x4 1x25}
      - {series: 'sketch_watch_failures_total{instance="a",work="save"}', values: 0x4 1x25}
      - {series: 'sketch_watch_failures_total{instance="b",work="save"}', values: 3x4 0x25}
      - {series: 'sketch_losses_total{instance="a",counter="lost_ring"}', values: 0+5x30}
      - {series: 'sketch_losses_total{instance="b",counter="folded_edges"}', values: 0+5x30}
    alert_rule_test:
      - alertname: SketchCaptureSaved
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: info, instance: a, trigger: latency}
            exp_annotations: {summary: a has saved a capture (latency)}
      - {alertname: SketchCaptureSaved, eval_time: 20m}
      - alertname: SketchWorkFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, work: save}
            exp_annotations: {summary: sketch watch on a has failed at a save; see its log}
      - alertname: SketchLosingRecords
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: info, instance: a, counter: lost_ring}
            exp_annotations: {summary: 'The figures of a are low: lost_ring is rising'}

  - interval: 1m
    input_series:
      - {series: 'sketch_watch_up{instance="unloaded"}', values: 1 0x19}
      - {series: 'sketch_watch_written_timestamp_seconds{instance="killed"}', values: 0 60x19}
      - {series: 'sketch_traced_seconds_total{instance="stopped"}', values: 0 60x19}
      - {series: 'sketch_watch_up{instance="b"}', values: 1x20}
      - {series: 'sketch_watch_written_timestamp_seconds{instance="b"}', values: 0+60x20}
      - {series: 'sketch_traced_seconds_total{instance="b"}', values: 0+1x20}
    alert_rule_test:
      - alertname: SketchNotWatching
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning, instance: unloaded}
            exp_annotations: {summary: Nothing is being traced on unloaded}
          - exp_labels: {severity: warning, instance: killed}
            exp_annotations: {summary: Nothing is being traced on killed}
          - exp_labels: {severity: warning, instance: stopped}
            exp_annotations: {summary: Nothing is being traced on stopped}
