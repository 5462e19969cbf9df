package batch

import (
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// Kind says how a metric's points merge.
type Kind uint8

// The kinds. Stored state depends on their values.
const (
	Histogram Kind = iota
	Counter
	// UpDownDelta is an up-down counter sent as deltas, which add up as a counter's do.
	UpDownDelta
	// UpDown is a cumulative up-down counter, which merges as a Gauge does.
	UpDown
	Gauge
	Kinds
)

// IsGauge reports whether the points are readings, and not amounts to add up.
func (k Kind) IsGauge() bool { return k == UpDown || k == Gauge }

// Metric is what all the points of a run have in common.
type Metric struct {
	Name, Description string
	// Unit is the output's. Factor converts the points to it.
	Unit   string
	Factor float64
	Kind   Kind
	// Cumulative points hold totals until the stream tracker has made them increases.
	Cumulative bool
	// Raw points come from spans or log records. Those of a histogram are single
	// values: Number, observed Weight times.
	Raw bool
	// Merge is the rule that takes the metric, if any.
	Merge *rule.Merge
	// Watchers are the rules that read the metric without taking it.
	Watchers []*rule.Selector
	// Input identifies the metric as it came, and Output as it goes out.
	Input, Output attr.ID
}

// RuleIndex returns the index of the rule that takes the metric, or else of the first that watches it.
func (m *Metric) RuleIndex() int {
	if m.Merge != nil {
		return m.Merge.Index
	}
	return m.Watchers[0].Index
}

// HasStreams reports whether the metric's streams must be remembered.
func (m *Metric) HasStreams() bool { return m.Cumulative || m.Kind.IsGauge() }

// Consumed reports whether the metric's points leave their request.
func (m *Metric) Consumed() bool { return !m.Raw && m.Merge != nil && !m.Merge.KeepInput }

// Run is the points of one metric in one scope.
type Run struct {
	Metric
	Points []Point
	// Routes holds the route of each rule in Watchers, then that of Merge.
	Routes []Route
	// HasOverflow says that some point is an SDK's overflow.
	HasOverflow bool
}

// Route says where a run's points go under one rule.
type Route struct {
	Parent attr.Parent
	// Targets runs parallel to the points.
	Targets []attr.Target
}
