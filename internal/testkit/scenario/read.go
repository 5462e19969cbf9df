package scenario

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/testkit"
)

// Read returns the points of some requests. A service.instance.id that is a UUID
// becomes the field "writer".
func Read(tb testing.TB, requests []testkit.Request) []Point {
	r := reader{tb: tb}
	for _, request := range requests {
		for _, rm := range request.Metrics.ResourceMetrics().All() {
			r.readResource(rm.Resource())
			for _, sm := range rm.ScopeMetrics().All() {
				r.readScope(sm.Scope())
				for _, m := range sm.Metrics().All() {
					r.readMetric(m)
				}
			}
		}
	}
	return r.points
}

type reader struct {
	tb     testing.TB
	points []Point
	// shared is what the points of the current metric have in common.
	shared Point
	writer string
}

func listOf(attributes pcommon.Map) (list []string) {
	for key, value := range attributes.All() {
		list = append(list, key+"="+valueText(value))
	}
	return list
}

func (r *reader) readResource(resource pcommon.Resource) {
	r.writer = ""
	r.shared.Resource = slices.DeleteFunc(listOf(resource.Attributes()), func(attribute string) bool {
		id, ok := strings.CutPrefix(attribute, "service.instance.id=")
		if ok = ok && uuid.Validate(id) == nil; ok {
			r.writer = id
		}
		return ok
	})
}

func (r *reader) readScope(scope pcommon.InstrumentationScope) {
	list := append(listOf(scope.Attributes()), "name="+scope.Name(), "version="+scope.Version())
	r.shared.Scope = slices.DeleteFunc(list, func(attribute string) bool { return strings.HasSuffix(attribute, "=") })
}

func (r *reader) readMetric(m pmetric.Metric) {
	r.shared.Name, r.shared.Unit, r.shared.Kind = m.Name(), m.Unit(), strings.ToLower(m.Type().String())
	temporality := func(t pmetric.AggregationTemporality) { r.shared.Kind = strings.ToLower(t.String()) }
	switch m.Type() {
	case pmetric.MetricTypeGauge:
		for _, dp := range m.Gauge().DataPoints().All() {
			r.number(dp)
		}
	case pmetric.MetricTypeSum:
		temporality(m.Sum().AggregationTemporality())
		for _, dp := range m.Sum().DataPoints().All() {
			r.number(dp).set("updown", "true", !m.Sum().IsMonotonic())
		}
	case pmetric.MetricTypeHistogram:
		temporality(m.Histogram().AggregationTemporality())
		for _, dp := range m.Histogram().DataPoints().All() {
			r.explicit(dp)
		}
	case pmetric.MetricTypeExponentialHistogram:
		temporality(m.ExponentialHistogram().AggregationTemporality())
		for _, dp := range m.ExponentialHistogram().DataPoints().All() {
			r.exponential(dp)
		}
	default:
		for _, dp := range m.Summary().DataPoints().All() {
			r.summary(dp)
		}
	}
}

func (p *Point) set(field, value string, present bool) {
	if present && value != "" {
		p.Fields[field] = value
	}
}

func (r *reader) add(dp dataPoint) *Point {
	r.points = append(r.points, r.shared)
	p := &r.points[len(r.points)-1]
	p.Attributes, p.Fields = listOf(dp.Attributes()), map[string]string{}
	p.set("writer", r.writer, true)
	p.set("start", List(secondOf(dp.StartTimestamp())), dp.StartTimestamp() != 0)
	p.set("time", List(secondOf(dp.Timestamp())), true)
	p.set("ended", "true", dp.Flags().NoRecordedValue())
	return p
}

func (r *reader) number(dp pmetric.NumberDataPoint) *Point {
	p := r.add(dp)
	p.set("value", strconv.FormatInt(dp.IntValue(), 10), dp.ValueType() == pmetric.NumberDataPointValueTypeInt)
	p.set("value", List(dp.DoubleValue()), dp.ValueType() == pmetric.NumberDataPointValueTypeDouble)
	p.set("type", strings.ToLower(dp.ValueType().String()), true)
	p.readExemplars(dp.Exemplars())
	return p
}

func (p *Point) readExemplars(exemplars pmetric.ExemplarSlice) {
	var list []string
	for _, e := range exemplars.All() {
		list = append(list, fmt.Sprint(e.DoubleValue(), ":", secondOf(e.Timestamp())))
	}
	p.set("exemplars", strings.Join(list, ","), true)
}

func (r *reader) summary(dp pmetric.SummaryDataPoint) {
	p := r.add(dp)
	p.set("count", List(dp.Count()), true)
	p.set("sum", List(dp.Sum()), true)
	for _, q := range dp.QuantileValues().All() {
		p.set("q"+List(q.Quantile()), List(q.Value()), true)
	}
}

func (r *reader) histogram(dp histogramPoint, buckets []Bucket) *Point {
	p := r.add(dp)
	p.Buckets = slices.DeleteFunc(buckets, func(b Bucket) bool { return b.Count == 0 })
	p.set("count", List(dp.Count()), true)
	p.set("sum", List(dp.Sum()), dp.HasSum())
	p.set("min", List(dp.Min()), dp.HasMin())
	p.set("max", List(dp.Max()), dp.HasMax())
	p.readExemplars(dp.Exemplars())
	if merged := r.writer != ""; merged {
		require.Equal(r.tb, dp.Count(), p.UpTo(math.Inf(1)), "count against the bucket total of %v", p)
	}
	return p
}

func (r *reader) explicit(dp pmetric.HistogramDataPoint) {
	edges := slices.Concat([]float64{math.Inf(-1)}, dp.ExplicitBounds().AsRaw(), []float64{math.Inf(1)})
	var buckets []Bucket
	for i := range min(dp.BucketCounts().Len(), len(edges)-1) {
		buckets = append(buckets, Bucket{edges[i], edges[i+1], dp.BucketCounts().At(i)})
	}
	p := r.histogram(dp, buckets)
	p.set("bounds", List(dp.ExplicitBounds().AsRaw()...), true)
	p.set("counts", List(dp.BucketCounts().AsRaw()...), true)
}

func (r *reader) exponential(dp pmetric.ExponentialHistogramDataPoint) {
	edge := func(side pmetric.ExponentialHistogramDataPointBuckets, i int) float64 {
		return math.Exp2(math.Ldexp(float64(int(side.Offset())+i), -int(dp.Scale())))
	}
	var buckets []Bucket
	for i, n := range dp.Negative().BucketCounts().All() {
		buckets = append(buckets, Bucket{-edge(dp.Negative(), i+1), -edge(dp.Negative(), i), n})
	}
	slices.Reverse(buckets)
	buckets = append(buckets, Bucket{-dp.ZeroThreshold(), dp.ZeroThreshold(), dp.ZeroCount()})
	for i, n := range dp.Positive().BucketCounts().All() {
		buckets = append(buckets, Bucket{edge(dp.Positive(), i), edge(dp.Positive(), i+1), n})
	}

	p := r.histogram(dp, buckets)
	p.set("scale", fmt.Sprint(dp.Scale()), true)
	p.set("zero", List(dp.ZeroCount()), true)
	p.set("zero_threshold", List(dp.ZeroThreshold()), true)
	p.set("buckets", strconv.Itoa(len(buckets)-1), true)
	for name, side := range map[string]pmetric.ExponentialHistogramDataPointBuckets{"positive": dp.Positive(), "negative": dp.Negative()} {
		p.set(name, fmt.Sprint(side.Offset(), ":", List(side.BucketCounts().AsRaw()...)), side.BucketCounts().Len() > 0)
	}
}
