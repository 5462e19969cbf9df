# Prometheus rules for a collector's own metrics (port 8888). For the Prometheus Operator, this is a PrometheusRule's `spec`.
groups:
  - name: otelsketch-metrics
    rules:
      - alert: SketchPointsRefused
        expr: rate(otelcol_sketch_refused_points[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} leaves points out of its totals: {{ $labels.reason }}."
          runbook: Its log names the metric. Fix the sender, or raise the limit. See "Refused points" in docs/operations.md.

      - alert: SketchTotalsInDoubt
        expr: rate(otelcol_sketch_doubts{reason!~"sdk_overflow|name_collision"}[5m]) > 0
        for: 15m # longer than the doubts of one change of owners
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot know the true increase of some streams: {{ $labels.reason }}."
          runbook: Its log and live view name the service and the remedy. See "Doubts" in docs/merging.md.

      - alert: SketchPointsMisfiled
        expr: rate(otelcol_sketch_doubts{reason=~"sdk_overflow|name_collision"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has the right totals, but some under other attributes or names: {{ $labels.reason }}."
          runbook: Its log and live view name the service and the remedy. See "Doubts" in docs/merging.md.

      - alert: SketchMostlyBaselines
        expr: |
          sum without (outcome) (rate(otelcol_sketch_input_points{outcome="baseline"}[5m]))
            / sum without (outcome) (rate(otelcol_sketch_input_points[5m])) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps taking new baselines, so its totals are low."
          runbook: Send each stream to one collector, and keep limits::stream_ttl above the longest export interval.

      - alert: SketchOutputDropped
        expr: increase(otelcol_sketch_output_points{outcome="dropped"}[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has dropped merged points."
          runbook: The backend rejects them for good, or one of several exporters has a full queue. The log has its answer.

      - alert: SketchExportsFailing
        # Nothing else shows that the backend rejects metrics which no rule takes.
        expr: rate(otelcol_exporter_send_failed_metric_points[5m]) > 0 and on (job, instance) otelcol_sketch_limit_capacity
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} fails to send metrics through {{ $labels.exporter }}."
          runbook: The log has the backend's answer. What it rejects for good, as with HTTP 400 or 401, is lost.

      - alert: SketchOutputWaiting
        # A scrape that falls in a flush sees a backlog too. One tenant's outage shows as SketchLimitNear.
        expr: |
          otelcol_sketch_limit_usage{limit="backlog_bytes"} > 0
            and ignoring (limit, outcome) rate(otelcol_sketch_output_points{outcome="sent"}[5m]) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot deliver its merged points."
          runbook: Check the backend and the exporter's errors in the log. The points wait, and go out when it is back.

  - name: otelsketch-sessions
    rules:
      - alert: SketchKeysTooLate
        expr: sum without (outcome, signal) (rate(otelcol_sketch_sampling_decisions{decided_by=~"late_key|early"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} decides items before their session is known: {{ $labels.decided_by }}."
          runbook: For late_key raise sampling::wait. For early give it more memory. See "Are sessions whole" in docs/sampling.md.

      - alert: SketchRescuesIncomplete
        expr: sum without (rescued_by) (rate(otelcol_sketch_sampling_rescues{outcome!="whole"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not keep failed sessions whole: {{ $labels.outcome }}."
          runbook: For cut_short give the look-back more memory or disk. For over_budget raise sampling::budget.

      - alert: SketchSessionsCut
        expr: increase(otelcol_sketch_sampling_cut_sessions[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has stopped sessions midway to hold its budget."
          runbook: Raise sampling::budget, or set sampling::max_session_items if a few sessions make most of the traffic.

      - alert: SketchItemsLost
        expr: increase(otelcol_sketch_sampling_lost_items[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has lost {{ $labels.signal }} of kept sessions."
          runbook: The backend rejected them for good, or the storage is damaged. The log says which.

  - name: otelsketch-capacity
    rules:
      - alert: SketchLimitNear
        # A look-back may fill max_held_mib: it gives way first, and is then read from storage.
        expr: |
          otelcol_sketch_limit_usage{limit!~".*memory_mib"} / otelcol_sketch_limit_capacity > 0.8
            unless (otelcol_sketch_limit_usage{limit="max_held_mib"} and ignoring (limit) otelcol_sketch_sampling_look_back)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses over 80% of {{ $labels.limit }}."
          runbook: Find what has grown in the live view. Drop that attribute, raise the limit, or add replicas.

      - alert: SketchMemoryNear
        # All components share one budget. The look-back gives way, so it does not count.
        expr: |
          sum without (component, kind, tenant) (otelcol_sketch_memory_usage{kind!="look_back"}) / 2^20
            / max without (component, limit) (otelcol_sketch_limit_capacity{limit="memory_mib"}) > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses over 80% of its memory for state."
          runbook: The dashboard shows the kind and the tenant. Raise the container's memory and GOMEMLIMIT, or add replicas.

      - alert: SketchLimitHit
        expr: rate(otelcol_sketch_limit_hits[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is at {{ $labels.limit }}, and loses detail."
          runbook: See "Limits" in docs/operations.md for what is lost. Drop the attribute that has grown, or raise the limit.

      - alert: SketchStateNotSaved
        expr: rate(otelcol_sketch_state_saves{outcome="failed"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot save its state, so a restart would begin afresh."
          runbook: Check the volume's free space and the storage's errors in the log, before you restart it.

  # These are for the replicas of deploy/kubernetes.
  - name: otelsketch-replicas
    rules:
      - alert: SketchOwnerMissing
        expr: |
          max by (job, namespace) (otelcol_loadbalancer_num_backends and on (job, instance) otelcol_sketch_limit_capacity)
            > count by (job, namespace) (otelcol_loadbalancer_num_backends and on (job, instance) otelcol_sketch_limit_capacity)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: More owners are listed than replicas run, so the others' queues are filling.
          runbook: Bring the missing pod back, or remove it from owners.yaml. Do not restart the others meanwhile.

      - alert: SketchReplicasDown
        # No replica reports where some did in the last hour.
        expr: |
          count by (job, namespace) (last_over_time(otelcol_sketch_limit_capacity[1h]))
            unless count by (job, namespace) (otelcol_sketch_limit_capacity)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica answers Prometheus.
          runbook: Read the pods' events and logs. A replica does not start without its volume and the Kubernetes API.

      - alert: SketchRoutingStalled
        # A receiver that has never been reached has no series, hence `unless`.
        expr: |
          (
            sum by (job, namespace) (rate(otelcol_exporter_sent_metric_points{exporter="load_balancing/by_service"}[5m])) > 0
            unless sum by (job, namespace) (rate(otelcol_receiver_accepted_metric_points{receiver="otlp/owner"}[5m]))
              / sum by (job, namespace) (rate(otelcol_exporter_sent_metric_points{exporter="load_balancing/by_service"}[5m])) >= 0.95
          ) or (
            sum by (job, namespace) (rate(otelcol_exporter_sent_spans{exporter=~"load_balancing/by_(trace|session)"}[5m])) > 0
            unless sum by (job, namespace) (rate(otelcol_receiver_accepted_spans{receiver=~"otlp/(keys|owner)"}[5m]))
              / sum by (job, namespace) (rate(otelcol_exporter_sent_spans{exporter=~"load_balancing/by_(trace|session)"}[5m])) >= 0.95
          ) or (
            sum by (job, namespace) (rate(otelcol_exporter_sent_log_records{exporter=~"load_balancing/by_(trace|session)"}[5m])) > 0
            unless sum by (job, namespace) (rate(otelcol_receiver_accepted_log_records{receiver=~"otlp/(keys|owner)"}[5m]))
              / sum by (job, namespace) (rate(otelcol_exporter_sent_log_records{exporter=~"load_balancing/by_(trace|session)"}[5m])) >= 0.95
          )
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Data enters the queues between replicas, but does not reach its owner.
          runbook: The logs name the owner and its error. Check the backend, the names in owners.yaml, and network policies.

      - alert: SketchRequestsRefused
        expr: |
          (
            rate(otelcol_receiver_refused_metric_points[5m]) > 0
            or rate(otelcol_receiver_refused_spans[5m]) > 0
            or rate(otelcol_receiver_refused_log_records[5m]) > 0
          ) and on (job, instance) otelcol_sketch_limit_capacity
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses requests at {{ $labels.receiver }}."
          runbook: At otlp/owner, check the backend. Elsewhere memory is short, an owner is away or owners.yaml is not applied, and the log says which.
