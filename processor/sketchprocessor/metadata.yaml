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
  decided_by:
    description: What decided the span or record (own_key, trace_key, late_key, earlier_tier, forced, missing_key, early, no_trace, keep_all).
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
  signal:
    description: The kind of item (traces, logs).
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
    sketch_sampling_decisions:
      enabled: true
      stability: alpha
      description: Spans and records that sampling has decided, by outcome (kept, dropped).
      unit: "{item}"
      attributes: [component, signal, decided_by, outcome]
      sum: {value_type: int, monotonic: true, async: true}
    sketch_sampling_foreign_randomness:
      enabled: true
      stability: alpha
      description: Kept spans and records that carry no threshold, because another sampler wrote their randomness.
      unit: "{item}"
      attributes: [component, signal]
      sum: {value_type: int, monotonic: true, async: true}
    sketch_sampling_held_items:
      enabled: true
      stability: alpha
      description: Spans and records in memory.
      unit: "{item}"
      attributes: [component, signal, waiting_for]
      gauge: {value_type: int, async: true}
    sketch_sampling_held_size:
      enabled: true
      stability: alpha
      description: The memory that held spans and records take.
      attributes: [component]
      unit: By
      gauge: {value_type: int, async: true}
    sketch_sampling_lost_items:
      enabled: true
      stability: alpha
      description: Spans and records that were held and kept, but that the next consumer never took.
      unit: "{item}"
      attributes: [component, signal]
      sum: {value_type: int, monotonic: true, async: true}
    sketch_state_saves:
      enabled: true
      stability: alpha
      description: Saves of state to storage, by outcome (saved, failed).
      unit: "{save}"
      attributes: [component, outcome]
      sum: {value_type: int, monotonic: true, async: true}
