display_name: Sketch Processor
type: sketch

status:
  disable_codecov_badge: true
  class: processor
  stability:
    alpha: [traces, metrics, logs]

tests:
  # Merged windows and released items go out on a context of their own.
  skip_context_propagation: true
  config:
    merge:
      - metrics: ["*"]
    sampling:
      percentage: 10

attributes:
  component:
    description: The processor, as processor/ and its id.
    type: string
  conflict:
    description: Where the other session was shown (same_key, lower_key).
    type: string
  decided_by:
    description: What decided the span or record (own_key, trace_key, late_key, earlier_tier, forced, missing_key, early, no_trace, keep_all, rescue, thinned).
    type: string
  kind:
    description: The kind of state (streams, series, rankings, backlog, repeats, waiting, look_back, sessions, advisor).
    type: string
  limit:
    description: The limit, by its name in the configuration where it has one.
    type: string
  outcome:
    description: What became of it.
    type: string
  reason:
    description: Why the point was refused, or is in doubt.
    type: string
  rescued_by:
    description: What the session's first failing item met (error, slow, condition).
    type: string
  rule:
    description: The rule, by its place in the configuration, such as merge::0.
    type: string
  signal:
    description: The kind of item (traces, logs).
    type: string
  tenant:
    description: The value of X-Scope-OrgID, or a hash where other metadata makes the tenant. All but the 20 largest are _other.
    type: string
  waiting_for:
    description: What a held item waits for (key, next_consumer).
    type: string

telemetry:
  metrics:
    sketch_doubts:
      enabled: true
      stability: alpha
      description: Points whose true increase or value could not be known, by reason.
      unit: "{datapoint}"
      attributes: [component, reason]
      sum: {value_type: int, monotonic: true, async: true}
    sketch_input_points:
      enabled: true
      stability: alpha
      description: Points that a rule took or watched, by outcome (counted, baseline, stale, duplicate, no_value).
      unit: "{datapoint}"
      attributes: [component, outcome]
      sum: {value_type: int, monotonic: true, async: true}
    sketch_limit_capacity:
      enabled: true
      stability: alpha
      description: The size of each limit.
      unit: "{item}"
      attributes: [component, limit]
      gauge: {value_type: int, async: true}
    sketch_limit_hits:
      enabled: true
      stability: alpha
      description: Times that a limit changed what became of an item.
      unit: "{item}"
      attributes: [component, limit]
      sum: {value_type: int, monotonic: true, async: true}
    sketch_limit_usage:
      enabled: true
      stability: alpha
      description: How much of each limit is in use.
      unit: "{item}"
      attributes: [component, limit]
      gauge: {value_type: int, async: true}
    sketch_memory_usage:
      enabled: true
      stability: alpha
      description: The memory that state takes, of limits::memory_mib.
      unit: By
      attributes: [component, kind, tenant]
      gauge: {value_type: int, async: true}
    sketch_output_points:
      enabled: true
      stability: alpha
      description: Merged points, by outcome (sent, dropped). Those that only some of several exporters took count as both.
      unit: "{datapoint}"
      attributes: [component, outcome]
      sum: {value_type: int, monotonic: true, async: true}
    sketch_refused_points:
      enabled: true
      stability: alpha
      description: Points that could not be merged, whether refused or passed on, by reason.
      unit: "{datapoint}"
      attributes: [component, reason]
      sum: {value_type: int, monotonic: true, async: true}
    sketch_rule_series:
      enabled: true
      stability: alpha
      description: Series that each rule has as of the last window, with every quantile and other derived figure.
      unit: "{series}"
      attributes: [component, rule]
      gauge: {value_type: int, async: true}
    sketch_rule_streams:
      enabled: true
      stability: alpha
      description: Streams of metrics that each rule has lately had points of. Spans and log records have none.
      unit: "{stream}"
      attributes: [component, rule]
      gauge: {value_type: int, async: true}
    sketch_sampling_cut_sessions:
      enabled: true
      stability: alpha
      description: Running sessions that the budget stopped midway.
      unit: "{session}"
      attributes: [component]
      sum: {value_type: int, monotonic: true, async: true}
    sketch_sampling_decisions:
      enabled: true
      stability: alpha
      description: Spans and records that sampling has decided, by outcome (kept, dropped).
      unit: "{item}"
      attributes: [component, signal, decided_by, outcome]
      sum: {value_type: int, monotonic: true, async: true}
    sketch_sampling_failed_conditions:
      enabled: true
      stability: alpha
      description: Times that a condition of rescue could not be evaluated on an item.
      unit: "{error}"
      attributes: [component, signal]
      sum: {value_type: int, monotonic: true, async: true}
    sketch_sampling_foreign_randomness:
      enabled: true
      stability: alpha
      description: Kept spans and records that carry no threshold, because another sampler wrote their randomness.
      unit: "{item}"
      attributes: [component, signal]
      sum: {value_type: int, monotonic: true, async: true}
    sketch_sampling_heaviest_session:
      enabled: true
      stability: alpha
      description: The spans and records of the largest remembered session. The live view names it.
      unit: "{item}"
      attributes: [component]
      gauge: {value_type: int, async: true}
    sketch_sampling_held_items:
      enabled: true
      stability: alpha
      description: Spans and records in memory, bar the look-back.
      unit: "{item}"
      attributes: [component, signal, waiting_for]
      gauge: {value_type: int, async: true}
    sketch_sampling_held_size:
      enabled: true
      stability: alpha
      description: The memory that held spans and records, the look-back and remembered sessions take.
      attributes: [component]
      unit: By
      gauge: {value_type: int, async: true}
    sketch_sampling_history_items:
      enabled: true
      stability: alpha
      description: Spans and records that came back from the look-back.
      unit: "{item}"
      attributes: [component, signal]
      sum: {value_type: int, monotonic: true, async: true}
    sketch_sampling_key_conflicts:
      enabled: true
      stability: alpha
      description: Times that an item showed another session than an earlier item of its trace.
      unit: "{conflict}"
      attributes: [component, conflict]
      sum: {value_type: int, monotonic: true, async: true}
    sketch_sampling_look_back:
      enabled: true
      stability: alpha
      description: How far back the look-back is complete. It is less than rescue::look_back when memory is short.
      unit: "s"
      attributes: [component]
      gauge: {value_type: double, async: true}
    sketch_sampling_lost_items:
      enabled: true
      stability: alpha
      description: Spans and records that were held and kept, but that the next consumer never took.
      unit: "{item}"
      attributes: [component, signal]
      sum: {value_type: int, monotonic: true, async: true}
    sketch_sampling_percentage:
      enabled: true
      stability: alpha
      description: The percentage that a session which begins now gets, after the budget.
      unit: "%"
      attributes: [component]
      gauge: {value_type: double, async: true}
    sketch_sampling_rescues:
      enabled: true
      stability: alpha
      description: Sessions that failed, and traces outside any, by outcome (whole, cut_short, over_budget).
      unit: "{session}"
      attributes: [component, rescued_by, outcome]
      sum: {value_type: int, monotonic: true, async: true}
    sketch_sampling_sessions:
      enabled: true
      stability: alpha
      description: Remembered sessions.
      unit: "{session}"
      attributes: [component]
      gauge: {value_type: int, async: true}
    sketch_state_saves:
      enabled: true
      stability: alpha
      description: Saves of state to storage, by outcome (saved, failed).
      unit: "{save}"
      attributes: [component, outcome]
      sum: {value_type: int, monotonic: true, async: true}
