package scenario

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// Request builds one request. Neighbouring points share their resource, scope and metric where they can.
func Request(tb testing.TB, points ...Point) pmetric.Metrics {
	md := pmetric.NewMetrics()
	var (
		rm   pmetric.ResourceMetrics
		sm   pmetric.ScopeMetrics
		m    pmetric.Metric
		last builder
	)
	for i, p := range points {
		b := builder{Point: p, tb: tb, unread: maps.Clone(p.Fields)}
		fresh := i == 0 || !slices.Equal(p.Resource, last.Resource)
		if fresh {
			rm = md.ResourceMetrics().AppendEmpty()
			b.attributes(rm.Resource().Attributes(), p.Resource)
		}
		if fresh = fresh || !slices.Equal(p.Scope, last.Scope); fresh {
			sm = rm.ScopeMetrics().AppendEmpty()
			b.scope(sm.Scope())
		}
		if fresh || p.Name != last.Name || p.Unit != last.Unit || p.Kind != last.Kind || b.metricType() != last.metricType() {
			m = sm.Metrics().AppendEmpty()
			b.describe(m)
		}
		b.addTo(m)
		if len(b.unread) > 0 {
			tb.Fatalf("%v means nothing in %v", b.unread, p)
		}
		last = b
	}
	return md
}

// builder writes one point.
type builder struct {
	Point
	tb     testing.TB
	unread map[string]string
}

func (b *builder) check(err error) {
	if err != nil {
		b.tb.Fatalf("%v in %v", err, b.Point)
	}
}

func (b *builder) field(key string) (string, bool) {
	delete(b.unread, key)
	text, ok := b.Fields[key]
	return text, ok
}

func (b *builder) flag(key string) bool {
	text, _ := b.field(key)
	return text == "true"
}

func (b *builder) numbers(text string) []float64 {
	var numbers []float64
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ':' }) {
		v, err := strconv.ParseFloat(item, 64)
		b.check(err)
		numbers = append(numbers, v)
	}
	return numbers
}

func (b *builder) list(key string) []float64 {
	text, _ := b.field(key)
	return b.numbers(text)
}

func (b *builder) optional(key string, set func(float64)) {
	for _, v := range b.list(key) {
		set(v)
	}
}

func (b *builder) attributes(dst pcommon.Map, list []string) {
	for _, attribute := range list {
		key, value, _ := strings.Cut(attribute, "=")
		b.check(setValue(dst.PutEmpty(key), value))
	}
}

func (b *builder) scope(dst pcommon.InstrumentationScope) {
	for _, attribute := range b.Scope {
		switch key, value, _ := strings.Cut(attribute, "="); key {
		case "name":
			dst.SetName(value)
		case "version":
			dst.SetVersion(value)
		default:
			b.attributes(dst.Attributes(), []string{attribute})
		}
	}
}

func (b *builder) metricType() pmetric.MetricType {
	switch {
	case b.Kind == "gauge":
		return pmetric.MetricTypeGauge
	case b.Kind == "summary":
		return pmetric.MetricTypeSummary
	case b.Fields["value"] != "":
		return pmetric.MetricTypeSum
	case b.Fields["scale"] != "":
		return pmetric.MetricTypeExponentialHistogram
	default:
		return pmetric.MetricTypeHistogram
	}
}

func (b *builder) describe(m pmetric.Metric) {
	m.SetName(b.Name)
	m.SetUnit(b.Unit)
	temporality := pmetric.AggregationTemporalityCumulative
	if b.Kind == "delta" {
		temporality = pmetric.AggregationTemporalityDelta
	}
	switch b.metricType() {
	case pmetric.MetricTypeGauge:
		m.SetEmptyGauge()
	case pmetric.MetricTypeSummary:
		m.SetEmptySummary()
	case pmetric.MetricTypeSum:
		m.SetEmptySum().SetAggregationTemporality(temporality)
	case pmetric.MetricTypeExponentialHistogram:
		m.SetEmptyExponentialHistogram().SetAggregationTemporality(temporality)
	default:
		m.SetEmptyHistogram().SetAggregationTemporality(temporality)
	}
}

func (b *builder) addTo(m pmetric.Metric) {
	switch m.Type() {
	case pmetric.MetricTypeGauge:
		b.number(m.Gauge().DataPoints().AppendEmpty())
	case pmetric.MetricTypeSum:
		m.Sum().SetIsMonotonic(!b.flag("updown"))
		b.number(m.Sum().DataPoints().AppendEmpty())
	case pmetric.MetricTypeSummary:
		dp := m.Summary().DataPoints().AppendEmpty()
		b.header(dp)
		b.optional("count", func(v float64) { dp.SetCount(uint64(v)) })
		b.optional("sum", dp.SetSum)
	case pmetric.MetricTypeExponentialHistogram:
		dp := m.ExponentialHistogram().DataPoints().AppendEmpty()
		b.optional("scale", func(v float64) { dp.SetScale(int32(v)) })
		b.optional("zero", func(v float64) { dp.SetZeroCount(uint64(v)) })
		b.optional("zero_threshold", dp.SetZeroThreshold)
		b.histogram(dp, dp.ZeroCount()+b.side(dp.Positive(), "positive")+b.side(dp.Negative(), "negative"))
	default:
		dp := m.Histogram().DataPoints().AppendEmpty()
		dp.ExplicitBounds().FromRaw(b.list("bounds"))
		b.histogram(dp, fill(dp.BucketCounts(), b.list("counts")))
	}
}

// dataPoint is what points of all types have.
type dataPoint interface {
	Attributes() pcommon.Map
	StartTimestamp() pcommon.Timestamp
	SetStartTimestamp(pcommon.Timestamp)
	Timestamp() pcommon.Timestamp
	SetTimestamp(pcommon.Timestamp)
	Flags() pmetric.DataPointFlags
	SetFlags(pmetric.DataPointFlags)
}

// histogramPoint is what the two kinds of histogram point have.
type histogramPoint interface {
	dataPoint
	Exemplars() pmetric.ExemplarSlice
	Count() uint64
	SetCount(uint64)
	HasSum() bool
	Sum() float64
	SetSum(float64)
	HasMin() bool
	Min() float64
	SetMin(float64)
	HasMax() bool
	Max() float64
	SetMax(float64)
}

func (b *builder) header(dp dataPoint) {
	b.attributes(dp.Attributes(), b.Attributes)
	dp.SetTimestamp(Timestamp(Now()))
	b.optional("start", func(v float64) { dp.SetStartTimestamp(Timestamp(v)) })
	b.optional("time", func(v float64) { dp.SetTimestamp(Timestamp(v)) })
	dp.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(b.flag("ended")))
}

func (b *builder) number(dp pmetric.NumberDataPoint) {
	b.header(dp)
	b.exemplars(dp.Exemplars())
	text, _ := b.field("value")
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		dp.SetIntValue(whole)
	} else {
		b.optional("value", dp.SetDoubleValue)
	}
}

func (b *builder) histogram(dp histogramPoint, total uint64) {
	b.header(dp)
	b.exemplars(dp.Exemplars())
	dp.SetCount(total)
	b.optional("count", func(v float64) { dp.SetCount(uint64(v)) })
	b.optional("sum", dp.SetSum)
	b.optional("min", dp.SetMin)
	b.optional("max", dp.SetMax)
}

func (b *builder) side(dst pmetric.ExponentialHistogramDataPointBuckets, key string) uint64 {
	list := b.list(key)
	if len(list) == 0 {
		return 0
	}
	dst.SetOffset(int32(list[0]))
	return fill(dst.BucketCounts(), list[1:])
}

func fill(dst pcommon.UInt64Slice, counts []float64) (total uint64) {
	for _, n := range counts {
		dst.Append(uint64(n))
		total += uint64(n)
	}
	return total
}

func (b *builder) exemplars(dst pmetric.ExemplarSlice) {
	for pair := range slices.Chunk(b.list("exemplars"), 2) {
		e := dst.AppendEmpty()
		e.SetDoubleValue(pair[0])
		e.SetTimestamp(Timestamp(pair[1]))
	}
}
