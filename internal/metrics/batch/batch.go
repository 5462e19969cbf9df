// Package batch is the flat form of what one request adds. It refers to no
// pdata, so the request can be forwarded before its batch is committed.
package batch

import (
	"cmp"
	"math"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/topk"
)

// Batch is one request.
type Batch struct {
	Tenant   tenant.ID
	TenantID attr.ID
	Senders  []Sender
	// Runs holds the runs of all senders, in order.
	Runs     []Run
	Rankings []Ranking
	// Refused counts the points that are lost, of which the sender is told.
	Refused refusal.Tally
	// Rejections counts every point that a rule could not use, lost or not.
	Rejections map[Rejection]Count
}

// Rejection is a reason why one rule could not use a point.
type Rejection struct {
	RuleIndex int
	Reason    refusal.Reason
}

// Count is a number of points, and the name of the first one's metric.
type Count struct {
	Points uint64
	Metric string
}

// Reject records that a point of m cannot be used. It is lost unless it is forwarded.
func (b *Batch) Reject(m *Metric, reason refusal.Reason, forwarded bool) {
	if !forwarded {
		b.Refused.Add(reason, m.Name)
	}
	if b.Rejections == nil {
		b.Rejections = map[Rejection]Count{}
	}
	rejection := Rejection{m.RuleIndex(), reason}
	count := b.Rejections[rejection]
	b.Rejections[rejection] = Count{count.Points + 1, cmp.Or(count.Metric, m.Name)}
}

// Sender is one resource of a request, such as a pod.
type Sender struct {
	// ID covers the tenant and all the resource's attributes.
	ID attr.ID
	// Service is its service.name, for messages.
	Service string
	// Fingerprint covers its deltas, spans or log records, and is zero if it has none.
	Fingerprint attr.ID
	// Unique says that only a repeat of the request can have the same fingerprint.
	Unique bool
	// Time is that of the first point, or zero if the sender is not to be watched.
	Time int64
	Runs []Run
}

// SetDuplicate marks the sender's deltas as duplicates. Its other points are safe to repeat.
func (s *Sender) SetDuplicate() {
	for i := range s.Runs {
		if run := &s.Runs[i]; !run.HasStreams() {
			for j := range run.Points {
				run.Points[j].Outcome = Duplicate
			}
		}
	}
}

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
}

// Route says where a run's points go under one rule.
type Route struct {
	Parent attr.Parent
	// Targets runs parallel to the points.
	Targets []attr.Target
}

// Outcome is what has become of a point.
type Outcome uint8

// The outcomes.
const (
	// Counted points add to the output.
	Counted Outcome = iota
	// Baseline points only start a cumulative stream.
	Baseline
	// Stale points are no newer than one already counted.
	Stale
	// Duplicate points are from a request already counted.
	Duplicate
	// NoValue points say that their stream has no value.
	NoValue
	Refused
	Outcomes
)

// String returns the outcome's label in the component's own metrics.
func (o Outcome) String() string {
	return [...]string{"counted", "baseline", "stale", "duplicate", "no_value", "refused"}[o]
}

// Point is one data point, or one value of a span or log record.
type Point struct {
	// Stream covers the sender, the scope, the metric and all the point's attributes.
	Stream      attr.ID
	Start, Time int64
	Outcome     Outcome
	// Number is the value, or for a histogram the count and sum as they came.
	Number    Number
	Weight    uint64
	Exemplars []Exemplar
	Histogram *histogram.Point
}

// Content returns a digest of a delta point's start and value.
func (p *Point) Content() uint64 {
	const odd = 0x9e3779b97f4a7c15
	return ((uint64(p.Start)*odd+uint64(p.Number.Int))*odd + math.Float64bits(p.Number.Float)) * odd
}

// Amount returns the observations of a histogram point, or the value of any other.
func (m *Metric) Amount(p *Point) float64 {
	switch {
	case m.Kind != Histogram:
		return p.Number.Value()
	case m.Raw:
		return float64(p.Weight)
	default:
		return float64(p.Histogram.Count)
	}
}

// Weight returns what a point adds to a ranking, in the output's unit.
func (m *Metric) Weight(p *Point, bySum bool) float64 {
	switch {
	case m.Kind != Histogram:
		return p.Number.Value() * m.Factor
	case !bySum:
		return m.Amount(p)
	case m.Raw:
		return p.Number.Value() * float64(p.Weight) * m.Factor
	default:
		return p.Histogram.Total() * m.Factor
	}
}

// Exemplar is one sample observation, in the source's unit.
type Exemplar struct {
	Value   float64
	Time    int64
	TraceID pcommon.TraceID
	SpanID  pcommon.SpanID
	Labels  []byte
}

// Ranking is one whole ranking of an earlier tier.
type Ranking struct {
	Rule *rule.TopK
	// Fingerprint is the same only in a repeat of the ranking.
	Fingerprint        attr.ID
	Duplicate          bool
	Points             int
	Unit               string
	Parent             attr.Parent
	Target             attr.Target
	Items              []topk.Item
	UnlistedMax, Total float64
}
