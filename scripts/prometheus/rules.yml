# SPDX-License-Identifier: GPL-2.0
# Example rules for the metrics of "sketch watch". Set the thresholds to suit the service.
groups:
  - name: sketch
    rules:
      - record: path:sketch_latency_seconds:p99_5m
        expr: histogram_quantile(0.99, rate(sketch_latency_seconds_bucket[5m]))

      - record: tier:sketch_true_latency:share_5m
        expr: >
          rate(sketch_true_latency_seconds_total[5m])
          / ignoring (tier, tier_where) group_left rate(sketch_latency_seconds_sum[5m])

      - alert: SketchPathSlow
        expr: >
          path:sketch_latency_seconds:p99_5m{path!="[other]"} > 0.25
          and increase(sketch_latency_seconds_count[5m]) >= 100
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The p99 of {{ $labels.path }} on {{ $labels.instance }} is over 250 ms"

      # A tier may be slow by design. The service saves a capture when that is new or has grown.
      - alert: SketchFindingPersists
        expr: increase(sketch_findings_total{cause!="[other]",cause!="slow-stage"}[10m]) > 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.victim }} on {{ $labels.instance }} keeps losing time to
            {{ $labels.culprit }} ({{ $labels.cause }})

      # Seconds queued in a second traced: the number of threads that are waiting for a CPU.
      - alert: SketchTierQueued
        expr: >
          rate(sketch_queued_seconds_total[5m])
          / ignoring (tier, where, reason) group_left rate(sketch_traced_seconds_total[5m]) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.tier }} on {{ $labels.instance }} waits for a CPU ({{ $labels.reason }})"

      - alert: SketchCaptureSaved
        expr: increase(sketch_watch_saved_total{trigger=~"latency|finding"}[10m]) > 0
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }} has saved a capture ({{ $labels.trigger }})"

      - alert: SketchLosingRecords
        expr: rate(sketch_losses_total{counter=~"lost_.*"}[5m]) > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "The figures of {{ $labels.instance }} are low: {{ $labels.counter }} is rising"

      - alert: SketchWorkFailing
        expr: increase(sketch_watch_failures_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "sketch watch on {{ $labels.instance }} has failed at a {{ $labels.work }}; see its log"

      # node_exporter goes on serving the last file of a service that was killed.
      - alert: SketchNotWatching
        expr: >
          sketch_watch_up == 0
          or time() - sketch_watch_written_timestamp_seconds > 120
          or increase(sketch_traced_seconds_total[10m]) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Nothing is being traced on {{ $labels.instance }}"
