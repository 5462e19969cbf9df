package workload

import (
	"math"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// pod is one pod of a fleet at one export.
type pod struct {
	*Fleet
	id int
	// age counts its earlier exports.
	age        int
	start, now pcommon.Timestamp
	counts     []uint64
}

func (f *Fleet) pod(slot, export int) *pod {
	p := &pod{Fleet: f, id: slot, age: export}
	if f.Lifetime > 0 {
		turn := export + slot%f.Lifetime
		p.id, p.age = slot+turn/f.Lifetime*f.Pods, min(export, turn%f.Lifetime)
	}
	first := export
	if p.cumulative() {
		first -= p.age
	}
	p.start = pcommon.NewTimestampFromTime(f.Epoch.Add(max(time.Millisecond, f.exportTime(first-1))))
	p.now = pcommon.NewTimestampFromTime(f.Epoch.Add(f.exportTime(export)))
	return p
}

func (p *pod) cumulative() bool { return p.Temporality == pmetric.AggregationTemporalityCumulative }

func (p *pod) appendMetric(request pmetric.Metrics) pmetric.Metric {
	resource := request.ResourceMetrics().AppendEmpty()
	describePod(resource.Resource().Attributes(), p.Seed, p.id)
	scope := resource.ScopeMetrics().AppendEmpty()
	describeScope(scope.Scope())
	metric := scope.Metrics().AppendEmpty()
	metric.SetName(Metric)
	metric.SetUnit("s")
	switch p.Type {
	case pmetric.MetricTypeExponentialHistogram:
		metric.SetEmptyExponentialHistogram().SetAggregationTemporality(p.Temporality)
	case pmetric.MetricTypeHistogram:
		metric.SetEmptyHistogram().SetAggregationTemporality(p.Temporality)
	case pmetric.MetricTypeSum:
		metric.SetEmptySum().SetAggregationTemporality(p.Temporality)
		metric.Sum().SetIsMonotonic(true)
	default:
		metric.SetEmptyGauge()
	}
	return metric
}

// appendPoint returns the new point's attributes, and what it adds to the true total.
func (p *pod) appendPoint(metric pmetric.Metric, endpoint int) (pcommon.Map, int64) {
	stream := hash(p.Seed, p.id, endpoint)
	switch p.Type {
	case pmetric.MetricTypeExponentialHistogram:
		point := metric.ExponentialHistogram().DataPoints().AppendEmpty()
		return p.stamp(point), p.fillExponential(point, stream)
	case pmetric.MetricTypeHistogram:
		point := metric.Histogram().DataPoints().AppendEmpty()
		return p.stamp(point), p.fillExplicit(point, stream)
	case pmetric.MetricTypeSum:
		point := metric.Sum().DataPoints().AppendEmpty()
		count, increase := p.count(stream, 0, 20)
		point.SetIntValue(int64(count))
		return p.stamp(point), increase
	default:
		point := metric.Gauge().DataPoints().AppendEmpty()
		level := func(age int) int64 { return int64(min(age+1, 1)) * int64(hash(stream, age)%1000) }
		point.SetIntValue(level(p.age))
		return p.stamp(point), level(p.age) - level(p.age-1)
	}
}

type anyPoint interface {
	SetStartTimestamp(pcommon.Timestamp)
	SetTimestamp(pcommon.Timestamp)
	Attributes() pcommon.Map
}

func (p *pod) stamp(point anyPoint) pcommon.Map {
	point.SetStartTimestamp(p.start)
	point.SetTimestamp(p.now)
	return point.Attributes()
}

// count returns what a bucket that gains about rate in each export reports, and its increase.
func (p *pod) count(stream uint64, bucket int, rate uint64) (count uint64, increase int64) {
	jitter := func(age int) uint64 { return (hash(stream, age<<8|bucket) >> 32) * (rate + 1) >> 32 }
	count = rate + jitter(p.age)
	if !p.cumulative() || p.age == 0 {
		return count, int64(count)
	}
	return count + rate*uint64(p.age), int64(count - jitter(p.age-1))
}

func (p *pod) fillExponential(point pmetric.ExponentialHistogramDataPoint, stream uint64) int64 {
	scale, buckets := 3+p.id/Services%4, 40+int(stream%61)
	// Each stream is centred between 31 and 62 ms.
	offset := -5<<scale + int(stream>>8%(1<<scale)) - buckets/2
	base := math.Exp2(1 / float64(int(1)<<scale))
	next := math.Pow(base, float64(offset)-0.5)
	increase := p.fill(point, stream, buckets, 8, func(int) float64 {
		next *= base
		return next
	})
	point.SetScale(int32(scale))
	point.Positive().SetOffset(int32(offset))
	point.Positive().BucketCounts().FromRaw(p.counts)
	return increase
}

func (p *pod) fillExplicit(point pmetric.HistogramDataPoint, stream uint64) int64 {
	// The bounds that the semantic conventions advise.
	bounds := []float64{0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10}
	increase := p.fill(point, stream, len(bounds)+1, 40, func(bucket int) float64 {
		if bucket == len(bounds) {
			return 12
		}
		return 0.8 * bounds[bucket]
	})
	point.ExplicitBounds().FromRaw(bounds)
	point.BucketCounts().FromRaw(p.counts)
	return increase
}

type histogramPoint interface {
	SetCount(uint64)
	SetSum(float64)
	SetMin(float64)
	SetMax(float64)
}

// fill puts a bell of the given height in p.counts, and its statistics in the point.
// It asks for a value inside each bucket once, in order.
func (p *pod) fill(point histogramPoint, stream uint64, buckets int, height float64, inside func(bucket int) float64) (increase int64) {
	var total uint64
	var sum, value float64
	p.counts = p.counts[:0]
	for bucket := range buckets {
		x := 2*float64(bucket)/float64(buckets-1) - 1
		count, more := p.count(stream, bucket, 1+uint64(height*(1-x*x)*(1-x*x)))
		if value = inside(bucket); bucket == 0 {
			point.SetMin(value)
		}
		p.counts = append(p.counts, count)
		total, sum, increase = total+count, sum+value*float64(count), increase+more
	}
	point.SetMax(value)
	point.SetCount(total)
	point.SetSum(sum)
	return increase
}
