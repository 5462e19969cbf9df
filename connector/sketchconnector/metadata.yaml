display_name: Sketch Connector
type: sketch

status:
  disable_codecov_badge: true
  class: connector
  stability:
    alpha: [traces_to_metrics, logs_to_metrics]

tests:
  config:
    merge:
      - metrics: ["*"]

attributes:
  component:
    description: The connector, as connector/, its id, a colon and the signal that it reads.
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
  rule:
    description: The rule, by its place in the configuration, such as merge::0.
    type: string
  tenant:
    description: The value of X-Scope-OrgID, or a hash where other metadata makes the tenant. All but the 20 largest are _other.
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
    sketch_state_saves:
      enabled: true
      stability: alpha
      description: Saves of state to storage, by outcome (saved, failed).
      unit: "{save}"
      attributes: [component, outcome]
      sum: {value_type: int, monotonic: true, async: true}
