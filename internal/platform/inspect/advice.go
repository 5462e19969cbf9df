package inspect

import (
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// Adviser is an Engine's view of all the metrics that come in, before any rule. It is safe for concurrent use.
type Adviser interface {
	// Tenants lists those that it has seen metrics of.
	Tenants() []tenant.ID
	Advice(tenant.ID) Advice
}

// Advice is the rules that suit one tenant's metrics, and what they would save.
type Advice struct {
	// Rules are merge rules, as the configuration has them. Suggestions runs parallel to them.
	Rules       []AdvisedRule `json:"rules"`
	Suggestions []Suggestion  `json:"suggestions"`
	// YAML is the whole merge section, with the reasons as comments.
	YAML string `json:"yaml"`
	// The series are OTLP streams, those that pass through included.
	SeriesBefore        int64 `json:"series_before"`
	SeriesAfter         int64 `json:"series_after"`
	BackendSeriesBefore int64 `json:"backend_series_before"`
	BackendSeriesAfter  int64 `json:"backend_series_after"`
	// LeftAlone lists the savings that a query stands in the way of.
	LeftAlone []LeftAlone `json:"left_alone,omitempty"`
	Survey
}

// AdvisedRule is a merge rule.
type AdvisedRule struct {
	Metrics []string `json:"metrics"`
	Types   []string `json:"types,omitempty"`
	Outputs []string `json:"outputs,omitempty"`
	Reduction
}

// Reduction is what a rule takes away from a metric.
type Reduction struct {
	AcrossPods bool     `json:"across_pods,omitempty"`
	Drop       []string `json:"drop,omitempty"`
	KeepTop    KeepTop  `json:"keep_top,omitzero"`
}

// KeepTop is a rule's keep_top.
type KeepTop struct {
	Attribute string `json:"attribute"`
	K         int    `json:"k"`
}

// Suggestion says why a rule is advised, and what its metrics cost without it and with it.
type Suggestion struct {
	Reason  string   `json:"reason"`
	YAML    string   `json:"yaml"`
	Metrics []string `json:"metrics"`
	Before  Cost     `json:"before"`
	After   Cost     `json:"after"`
	// Provisional says that After has been counted for less than two minutes, and may still grow.
	Provisional bool `json:"provisional,omitempty"`
}

// LeftAlone is a metric that keeps its pods apart for the sake of a query.
type LeftAlone struct {
	Metric string `json:"metric"`
	Reason string `json:"reason"`
}

// Survey is what is known of one tenant's metrics.
type Survey struct {
	WatchedSeconds float64 `json:"watched_seconds"`
	// SpanSeconds is the time from the earliest point to the latest, by the senders' clocks.
	SpanSeconds float64 `json:"span_seconds"`
	// RelativeError is what a count of streams stays within, 19 times in 20. It is 0 if all are exact.
	RelativeError float64 `json:"relative_error"`
	// UnwatchedPoints came when there was no memory to count them.
	UnwatchedPoints uint64 `json:"unwatched_points"`
	// Metrics has the costliest first.
	Metrics []MetricFacts `json:"metrics"`
}

// MetricFacts describes the histograms and counters of one name, or else its streams of other types.
type MetricFacts struct {
	Name  string       `json:"name"`
	Forms []MetricForm `json:"forms"`
	Cost
	// After is what is left of it under the advice. Only an Advice has it.
	After      Cost             `json:"after"`
	Attributes []AttributeFacts `json:"attributes"`
	// Candidates has the reductions whose result has been counted. Only histograms and counters have any.
	Candidates []Candidate `json:"candidates"`
	// LacksInstance says that some stream has no service.instance.id, so a rule would add one.
	LacksInstance bool `json:"lacks_instance,omitempty"`
	// MixedBounds says that its explicit histograms differ in their bounds.
	MixedBounds bool `json:"mixed_bounds,omitempty"`
	// PodsDiffer says that histograms which across_pods would merge differ in their bounds or their kind.
	PodsDiffer bool `json:"pods_differ,omitempty"`
	// Incomplete says that it has too many attributes or forms to list, or names that are too long.
	Incomplete bool `json:"incomplete,omitempty"`
}

// MetricForm is one way in which senders send a metric.
type MetricForm struct {
	Type  MetricType `json:"type"`
	Unit  string     `json:"unit"`
	Delta bool       `json:"delta,omitempty"`
}

// MetricType is the type of a metric.
type MetricType string

// The types.
const (
	ExplicitHistogram    MetricType = "explicit_histogram"
	ExponentialHistogram MetricType = "exponential_histogram"
	Counter              MetricType = "counter"
	UpDownCounter        MetricType = "up_down_counter"
	Gauge                MetricType = "gauge"
	Summary              MetricType = "summary"
)

// AddsUp reports whether the type's points are amounts, whose sum over pods means the same.
func (t MetricType) AddsUp() bool {
	return t == ExplicitHistogram || t == ExponentialHistogram || t == Counter
}

// AttributeFacts describes one attribute of a metric.
type AttributeFacts struct {
	Name string `json:"name"`
	// Level is resource, scope or point.
	Level string `json:"level"`
	// NamesPod says that across_pods drops it.
	NamesPod bool `json:"names_pod,omitempty"`
	// Values is counted for histograms and counters, unless the attribute names a pod.
	Values       int64 `json:"values,omitempty"`
	NeverRepeats bool  `json:"never_repeats,omitempty"`
	// HeadShare is the share of the weight that the 100 heaviest values have, if there are many.
	HeadShare float64 `json:"head_share,omitempty"`
}

// Candidate is a reduction, and what is left of a metric after it.
type Candidate struct {
	Reduction
	Cost
	Provisional bool `json:"provisional,omitempty"`
}
