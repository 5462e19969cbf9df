package batch

import (
	"math"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/topk"
)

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
	// Labels are its own attributes and then those that the rule removes, the most telling first.
	Labels []byte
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
