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

// Type returns the kind as rules know it.
func (k Kind) Type() rule.Types {
	return [Kinds]rule.Types{rule.Histograms, rule.Counters, rule.UpDownCounters, rule.UpDownCounters, rule.Gauges}[k]
}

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
	// Merge is the last merge rule that the points go to, if any. Copies are those before it, which all have a name.
	Merge  *rule.Merge
	Copies []Copy
	// Watchers are the rules that read the metric without taking it.
	Watchers []*rule.Selector
	// Input identifies the metric as it came, and Output as it goes out.
	Input, Output attr.ID
}

// Copy is what a Metric would have if another rule were its Merge.
type Copy struct {
	Merge  *rule.Merge
	Unit   string
	Factor float64
	Output attr.ID
}

// SetMerges sets Merge and Copies from all the merge rules that the points go to.
func (m *Metric) SetMerges(all []Copy) {
	if n := len(all) - 1; n >= 0 {
		m.Merge, m.Unit, m.Factor, m.Output, m.Copies = all[n].Merge, all[n].Unit, all[n].Factor, all[n].Output, all[:n]
	}
}

// Selectors yields the metric's rules, each with the number of its route.
func (m *Metric) Selectors(yield func(int, *rule.Selector) bool) {
	for i, watcher := range m.Watchers {
		if !yield(i, watcher) {
			return
		}
	}
	for i := range m.Copies {
		if !yield(len(m.Watchers)+i, &m.Copies[i].Merge.Selector) {
			return
		}
	}
	if m.Merge != nil {
		yield(len(m.Watchers)+len(m.Copies), &m.Merge.Selector)
	}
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
func (m *Metric) Consumed() bool { return !m.Raw && m.Merge != nil && m.Merge.Consumes() }

// Run is the points of one metric in one scope.
type Run struct {
	Metric
	Points []Point
	// Routes holds the route of each rule in Watchers and in Copies, then that of Merge.
	Routes []Route
	// HasOverflow says that some point is an SDK's overflow.
	HasOverflow bool
}

// Copy returns the run as the rule of Copies[i] alone sees it.
func (r *Run) Copy(i int) Run {
	alone := *r
	alone.SetMerges(r.Copies[i : i+1])
	alone.Watchers, alone.Routes = nil, r.Routes[len(r.Watchers)+i:][:1]
	return alone
}

// Route says where a run's points go under one rule.
type Route struct {
	Parent attr.Parent
	// Targets runs parallel to the points.
	Targets []attr.Target
}
