# promtool test rules alerts_test.yaml. Each case has series that must fire, and lookalikes that must not.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'otelcol_sketch_refused_points{instance="bad", reason="bounds"}', values: 0+60x30}
      - {series: 'otelcol_sketch_refused_points{instance="good", reason="bounds"}', values: 7x30}
    alert_rule_test:
      - alertname: SketchPointsRefused
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, reason: bounds, severity: warning}
            exp_annotations:
              summary: "bad leaves points out of its totals: bounds."
              runbook: Its log names the metric. Fix the sender, or raise the limit. See "Refused points" in docs/operations.md.

  - interval: 1m
    input_series:
      - {series: 'otelcol_sketch_doubts{instance="bad", reason="failover"}', values: 0+60x30}
      - {series: 'otelcol_sketch_doubts{instance="good", reason="failover"}', values: 0x14 500x15}
      - {series: 'otelcol_sketch_doubts{instance="good", reason="sdk_overflow"}', values: 0+60x30}
    alert_rule_test:
      - alertname: SketchTotalsInDoubt
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, reason: failover, severity: warning}
            exp_annotations:
              summary: "bad cannot know the true increase of some streams: failover."
              runbook: Its log and live view name the service and the remedy. See "Doubts" in docs/merging.md.

  - interval: 1m
    input_series:
      - {series: 'otelcol_sketch_doubts{instance="bad", reason="sdk_overflow"}', values: 0+60x30}
      - {series: 'otelcol_sketch_doubts{instance="good", reason="failover"}', values: 0+60x30}
    alert_rule_test:
      - alertname: SketchPointsMisfiled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, reason: sdk_overflow, severity: warning}
            exp_annotations:
              summary: "bad has the right totals, but some under other attributes or names: sdk_overflow."
              runbook: Its log and live view name the service and the remedy. See "Doubts" in docs/merging.md.

  - interval: 1m
    input_series:
      - {series: 'otelcol_sketch_input_points{instance="bad", outcome="baseline"}', values: 0+60x30}
      - {series: 'otelcol_sketch_input_points{instance="good", outcome="baseline"}', values: 0+5x30}
      - {series: 'otelcol_sketch_input_points{instance="bad", outcome="counted"}', values: 0+60x30}
      - {series: 'otelcol_sketch_input_points{instance="good", outcome="counted"}', values: 0+60x30}
    alert_rule_test:
      - alertname: SketchMostlyBaselines
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: "bad keeps taking new baselines, so its totals are low."
              runbook: Send each stream to one collector, and keep limits::stream_ttl above the longest export interval.

  - interval: 1m
    input_series:
      - {series: 'otelcol_sketch_output_points{instance="bad", outcome="dropped"}', values: 0x17 3x12}
      - {series: 'otelcol_sketch_output_points{instance="good", outcome="dropped"}', values: 7x30}
      - {series: 'otelcol_sketch_output_points{instance="good", outcome="sent"}', values: 0+60x30}
    alert_rule_test:
      - alertname: SketchOutputDropped
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, outcome: dropped, severity: critical}
            exp_annotations:
              summary: "bad has dropped merged points."
              runbook: The backend rejects them for good, or one of several exporters has a full queue. The log has its answer.

  - interval: 1m
    input_series:
      - {series: 'otelcol_exporter_send_failed_metric_points{instance="bad", exporter="otlp_http"}', values: 0+60x30}
      - {series: 'otelcol_exporter_send_failed_metric_points{instance="good", exporter="otlp_http"}', values: 7x30}
      - {series: 'otelcol_exporter_send_failed_metric_points{instance="stock-agent"}', values: 0+60x30}
      - {series: 'otelcol_sketch_limit_capacity{instance="bad"}', values: 1x30}
      - {series: 'otelcol_sketch_limit_capacity{instance="good"}', values: 1x30}
    alert_rule_test:
      - alertname: SketchExportsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, exporter: otlp_http, severity: warning}
            exp_annotations:
              summary: "bad fails to send metrics through otlp_http."
              runbook: The log has the backend's answer. What it rejects for good, as with HTTP 400 or 401, is lost.

  - interval: 1m
    input_series:
      - {series: 'otelcol_sketch_limit_usage{instance="bad", limit="backlog_bytes"}', values: 0+60x30}
      - {series: 'otelcol_sketch_limit_usage{instance="good", limit="backlog_bytes"}', values: 900x30}
      - {series: 'otelcol_sketch_output_points{instance="bad", outcome="sent"}', values: 7x30}
      - {series: 'otelcol_sketch_output_points{instance="good", outcome="sent"}', values: 0+60x30}
    alert_rule_test:
      - alertname: SketchOutputWaiting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, limit: backlog_bytes, severity: critical}
            exp_annotations:
              summary: "bad cannot deliver its merged points."
              runbook: Check the backend and the exporter's errors in the log. The points wait, and go out when it is back.

  - interval: 1m
    input_series:
      - {series: 'otelcol_sketch_sampling_decisions{instance="bad", decided_by="late_key", outcome="kept"}', values: 0+60x30}
      - {series: 'otelcol_sketch_sampling_decisions{instance="good", decided_by="late_key", outcome="kept"}', values: 7x30}
      - {series: 'otelcol_sketch_sampling_decisions{instance="good", decided_by="missing_key"}', values: 0+60x30}
    alert_rule_test:
      - alertname: SketchKeysTooLate
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, decided_by: late_key, severity: warning}
            exp_annotations:
              summary: "bad decides items before their session is known: late_key."
              runbook: For late_key raise sampling::wait. For early give it more memory. See "Are sessions whole" in docs/sampling.md.

  - interval: 1m
    input_series:
      - {series: 'otelcol_sketch_sampling_rescues{instance="bad", outcome="cut_short", rescued_by="error"}', values: 0+60x30}
      - {series: 'otelcol_sketch_sampling_rescues{instance="good", outcome="cut_short", rescued_by="error"}', values: 7x30}
      - {series: 'otelcol_sketch_sampling_rescues{instance="good", outcome="whole"}', values: 0+60x30}
    alert_rule_test:
      - alertname: SketchRescuesIncomplete
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, outcome: cut_short, severity: warning}
            exp_annotations:
              summary: "bad does not keep failed sessions whole: cut_short."
              runbook: For cut_short give the look-back more memory or disk. For over_budget raise sampling::budget.

  - interval: 1m
    input_series:
      - {series: 'otelcol_sketch_sampling_cut_sessions{instance="bad"}', values: 0+60x30}
      - {series: 'otelcol_sketch_sampling_cut_sessions{instance="good"}', values: 7x30}
    alert_rule_test:
      - alertname: SketchSessionsCut
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: "bad has stopped sessions midway to hold its budget."
              runbook: Raise sampling::budget, or set sampling::max_session_items if a few sessions make most of the traffic.

  - interval: 1m
    input_series:
      - {series: 'otelcol_sketch_sampling_lost_items{instance="bad", signal="logs"}', values: 0+60x30}
      - {series: 'otelcol_sketch_sampling_lost_items{instance="good", signal="logs"}', values: 7x30}
    alert_rule_test:
      - alertname: SketchItemsLost
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, signal: logs, severity: critical}
            exp_annotations:
              summary: "bad has lost logs of kept sessions."
              runbook: The backend rejected them for good, or the storage is damaged. The log says which.

  - interval: 1m
    input_series:
      - {series: 'otelcol_sketch_limit_usage{instance="bad", limit="max_series"}', values: 81x30}
      - {series: 'otelcol_sketch_limit_usage{instance="good", limit="max_series"}', values: 79x30}
      - {series: 'otelcol_sketch_limit_capacity{instance="bad", limit="max_series"}', values: 100x30}
      - {series: 'otelcol_sketch_limit_capacity{instance="good", limit="max_series"}', values: 100x30}
      - {series: 'otelcol_sketch_limit_usage{instance="bad", limit="max_traces"}', values: 100x30}
      - {series: 'otelcol_sketch_limit_capacity{instance="bad", limit="max_traces"}', values: 100x30}
      - {series: 'otelcol_sketch_limit_usage{instance="bad", limit="max_held_mib"}', values: 100x30}
      - {series: 'otelcol_sketch_limit_capacity{instance="bad", limit="max_held_mib"}', values: 100x30}
      - {series: 'otelcol_sketch_limit_usage{instance="good", limit="max_held_mib"}', values: 100x30}
      - {series: 'otelcol_sketch_limit_capacity{instance="good", limit="max_held_mib"}', values: 100x30}
      - {series: 'otelcol_sketch_limit_usage{instance="good", limit="sampling_memory_mib"}', values: 100x30}
      - {series: 'otelcol_sketch_limit_capacity{instance="good", limit="sampling_memory_mib"}', values: 100x30}
      - {series: 'otelcol_sketch_sampling_look_back{instance="good"}', values: 120x30}
    alert_rule_test:
      - alertname: SketchLimitNear
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, limit: max_series, severity: warning}
            exp_annotations:
              summary: "bad uses over 80% of max_series."
              runbook: &near Find what has grown in the live view. Drop that attribute, raise the limit, or add replicas.
          - exp_labels: {instance: bad, limit: max_traces, severity: warning}
            exp_annotations: {summary: "bad uses over 80% of max_traces.", runbook: *near}
          - exp_labels: {instance: bad, limit: max_held_mib, severity: warning}
            exp_annotations: {summary: "bad uses over 80% of max_held_mib.", runbook: *near}

  - interval: 1m
    input_series:
      - {series: 'otelcol_sketch_memory_usage{instance="bad", component="a", kind="streams", tenant="blue"}', values: 500000x30}
      - {series: 'otelcol_sketch_memory_usage{instance="bad", component="b", kind="waiting"}', values: 400000x30}
      - {series: 'otelcol_sketch_limit_capacity{instance="bad", component="a", limit="memory_mib"}', values: 1x30}
      - {series: 'otelcol_sketch_limit_capacity{instance="bad", component="b", limit="memory_mib"}', values: 1x30}
      - {series: 'otelcol_sketch_memory_usage{instance="good", component="a", kind="streams"}', values: 500000x30}
      - {series: 'otelcol_sketch_memory_usage{instance="good", component="a", kind="look_back"}', values: 400000x30}
      - {series: 'otelcol_sketch_limit_capacity{instance="good", component="a", limit="memory_mib"}', values: 1x30}
    alert_rule_test:
      - alertname: SketchMemoryNear
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: "bad uses over 80% of its memory for state."
              runbook: The dashboard shows the kind and the tenant. Raise the container's memory and GOMEMLIMIT, or add replicas.

  - interval: 1m
    input_series:
      - {series: 'otelcol_sketch_limit_hits{instance="bad", limit="max_series"}', values: 0+60x30}
      - {series: 'otelcol_sketch_limit_hits{instance="good", limit="max_series"}', values: 7x30}
    alert_rule_test:
      - alertname: SketchLimitHit
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, limit: max_series, severity: warning}
            exp_annotations:
              summary: "bad is at max_series, and loses detail."
              runbook: See "Limits" in docs/operations.md for what is lost. Drop the attribute that has grown, or raise the limit.

  - interval: 1m
    input_series:
      - {series: 'otelcol_sketch_state_saves{instance="bad", outcome="failed"}', values: 0+60x30}
      - {series: 'otelcol_sketch_state_saves{instance="good", outcome="failed"}', values: 7x30}
      - {series: 'otelcol_sketch_state_saves{instance="good", outcome="saved"}', values: 0+60x30}
    alert_rule_test:
      - alertname: SketchStateNotSaved
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, outcome: failed, severity: warning}
            exp_annotations:
              summary: "bad cannot save its state, so a restart would begin afresh."
              runbook: Check the volume's free space and the storage's errors in the log, before you restart it.

  - interval: 1m
    input_series:
      - {series: 'otelcol_loadbalancer_num_backends{job="bad", instance="0"}', values: 2x30}
      - {series: 'otelcol_sketch_limit_capacity{job="bad", instance="0"}', values: 1x30}
      - {series: 'otelcol_loadbalancer_num_backends{job="good", instance="0"}', values: 2x30}
      - {series: 'otelcol_sketch_limit_capacity{job="good", instance="0"}', values: 1x30}
      - {series: 'otelcol_loadbalancer_num_backends{job="good", instance="1"}', values: 2x30}
      - {series: 'otelcol_sketch_limit_capacity{job="good", instance="1"}', values: 1x30}
      - {series: 'otelcol_loadbalancer_num_backends{job="stock-agent", instance="0"}', values: 2x30}
    alert_rule_test:
      - alertname: SketchOwnerMissing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: bad, severity: critical}
            exp_annotations:
              summary: "More owners are listed than replicas run, so the others' queues are filling."
              runbook: Bring the missing pod back, or remove it from owners.yaml. Do not restart the others meanwhile.

  - interval: 1m
    input_series:
      - {series: 'otelcol_sketch_limit_capacity{job="bad", instance="0"}', values: 1x5 stale}
      - {series: 'otelcol_sketch_limit_capacity{job="good", instance="0"}', values: 1x5 stale}
      - {series: 'otelcol_sketch_limit_capacity{job="good", instance="1"}', values: 1x30}
    alert_rule_test:
      - alertname: SketchReplicasDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: bad, severity: critical}
            exp_annotations:
              summary: "No replica answers Prometheus."
              runbook: Read the pods' events and logs. A replica does not start without its volume and the Kubernetes API.

  - interval: 1m
    input_series:
      - {series: 'otelcol_receiver_accepted_metric_points{job="metrics", receiver="otlp/owner"}', values: 0+40x30}
      - {series: 'otelcol_exporter_sent_metric_points{job="metrics", exporter="load_balancing/by_service"}', values: 0+60x30}
      - {series: 'otelcol_receiver_accepted_spans{job="spans", receiver="otlp/owner"}', values: 0+40x30}
      - {series: 'otelcol_exporter_sent_spans{job="spans", exporter="load_balancing/by_session"}', values: 0+60x30}
      - {series: 'otelcol_exporter_sent_metric_points{job="never-reached", exporter="load_balancing/by_service"}', values: 0+60x30}
      - {series: 'otelcol_exporter_sent_spans{job="first-hop", exporter="load_balancing/by_trace"}', values: 0+60x30}
      - {series: 'otelcol_exporter_sent_log_records{job="logs", exporter="load_balancing/by_trace"}', values: 0+60x30}
      - {series: 'otelcol_exporter_sent_log_records{job="idle", exporter="load_balancing/by_trace"}', values: 7x30}
      - {series: 'otelcol_receiver_accepted_spans{job="good", receiver="otlp/owner"}', values: 0+60x30}
      - {series: 'otelcol_exporter_sent_spans{job="good", exporter="load_balancing/by_session"}', values: 0+60x30}
    alert_rule_test:
      - alertname: SketchRoutingStalled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: metrics, severity: critical}
            exp_annotations: &stalled
              summary: "Data enters the queues between replicas, but does not reach its owner."
              runbook: The logs name the owner and its error. Check the backend, the names in owners.yaml, and network policies.
          - exp_labels: {job: spans, severity: critical}
            exp_annotations: *stalled
          - exp_labels: {job: never-reached, severity: critical}
            exp_annotations: *stalled
          - exp_labels: {job: first-hop, severity: critical}
            exp_annotations: *stalled
          - exp_labels: {job: logs, severity: critical}
            exp_annotations: *stalled

  - interval: 1m
    input_series:
      - {series: 'otelcol_receiver_refused_spans{instance="bad", receiver="otlp"}', values: 0+60x30}
      - {series: 'otelcol_receiver_refused_spans{instance="good", receiver="otlp"}', values: 7x30}
      - {series: 'otelcol_receiver_refused_spans{instance="stock-agent"}', values: 0+60x30}
      - {series: 'otelcol_sketch_limit_capacity{instance="bad"}', values: 1x30}
      - {series: 'otelcol_sketch_limit_capacity{instance="good"}', values: 1x30}
    alert_rule_test:
      - alertname: SketchRequestsRefused
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: bad, receiver: otlp, severity: critical}
            exp_annotations:
              summary: "bad refuses requests at otlp."
              runbook: At otlp/owner, check the backend. Elsewhere memory is short, an owner is away or owners.yaml is not applied, and the log says which.
