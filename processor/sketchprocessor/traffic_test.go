package sketchprocessor

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/testkit"
)

var errBusy = errors.New("the queue is full")

// reading is one point of a pod. Its metric's name gives its type: "sizes" is an
// explicit histogram, "times" an exponential one, "gauge" a gauge, and any other a counter.
type reading struct {
	metric, pod, customer string
	// start makes the point cumulative.
	start time.Time
	count uint64
}

// export makes a request of readings taken now, with a resource for each.
func export(readings ...reading) pmetric.Metrics {
	md := pmetric.NewMetrics()
	for _, r := range readings {
		rm := md.ResourceMetrics().AppendEmpty()
		rm.Resource().Attributes().PutStr("service.name", "shop")
		if r.pod != "" {
			rm.Resource().Attributes().PutStr("service.instance.id", r.pod)
		}
		r.appendTo(rm.ScopeMetrics().AppendEmpty().Metrics().AppendEmpty())
	}
	return md
}

func (r reading) appendTo(m pmetric.Metric) {
	temporality, start := pmetric.AggregationTemporalityCumulative, r.start
	if start.IsZero() {
		temporality, start = pmetric.AggregationTemporalityDelta, time.Now().Add(-time.Second)
	}
	var dp dataPoint
	m.SetName(r.metric)
	switch r.metric {
	case "sizes":
		m.SetEmptyHistogram().SetAggregationTemporality(temporality)
		h := m.Histogram().DataPoints().AppendEmpty()
		h.SetCount(r.count)
		h.SetSum(float64(5 * r.count))
		h.ExplicitBounds().FromRaw([]float64{1, 5, 10})
		h.BucketCounts().FromRaw([]uint64{0, r.count - r.count/2, r.count / 2, 0})
		dp = h
	case "times":
		m.SetEmptyExponentialHistogram().SetAggregationTemporality(temporality)
		h := m.ExponentialHistogram().DataPoints().AppendEmpty()
		h.SetCount(r.count)
		h.SetSum(float64(r.count))
		h.SetScale(6)
		h.Positive().SetOffset(-1)
		h.Positive().BucketCounts().FromRaw([]uint64{r.count - r.count/2, r.count / 2})
		dp = h
	case "gauge":
		n := m.SetEmptyGauge().DataPoints().AppendEmpty()
		n.SetIntValue(int64(r.count))
		dp = n
	default:
		m.SetEmptySum().SetAggregationTemporality(temporality)
		m.Sum().SetIsMonotonic(true)
		n := m.Sum().DataPoints().AppendEmpty()
		n.SetIntValue(int64(r.count))
		dp = n
	}
	dp.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
	dp.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	if r.customer != "" {
		dp.Attributes().PutStr("customer", r.customer)
	}
}

type dataPoint interface {
	Attributes() pcommon.Map
	StartTimestamp() pcommon.Timestamp
	Timestamp() pcommon.Timestamp
	SetStartTimestamp(pcommon.Timestamp)
	SetTimestamp(pcommon.Timestamp)
}

// elapse lets time pass, and any flush finish.
func elapse(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// backend adds up counters and histograms as a strict backend would: it fails
// the test on a gap or overlap between deltas, and on a cumulative series that falls.
type backend struct {
	t      *testing.T
	series map[seriesKey]*storedSeries
	// repeats allows a delta point to come again unchanged, as it may after a crash.
	repeats bool
}

type seriesKey struct{ tenant, metric, resource, attributes string }

type storedSeries struct {
	start, end pcommon.Timestamp
	// past is the total of earlier deltas, or of earlier incarnations of a cumulative series.
	past, value uint64
	points      int
}

func newBackend(t *testing.T) *backend { return &backend{t: t, series: map[seriesKey]*storedSeries{}} }

func (b *backend) take(sink *testkit.Sink) *backend { return b.addAll(sink.Take()) }

func (b *backend) addAll(requests []testkit.Request) *backend {
	for _, request := range requests {
		for _, rm := range request.Metrics.ResourceMetrics().All() {
			for _, sm := range rm.ScopeMetrics().All() {
				for _, m := range sm.Metrics().All() {
					b.addMetric(seriesKey{tenant: request.Tenant, metric: m.Name(), resource: fmt.Sprint(rm.Resource().Attributes().AsRaw())}, m)
				}
			}
		}
	}
	return b
}

func (b *backend) addMetric(key seriesKey, m pmetric.Metric) {
	switch m.Type() {
	case pmetric.MetricTypeSum:
		for _, dp := range m.Sum().DataPoints().All() {
			b.add(key, dp, m.Sum().AggregationTemporality(), uint64(dp.IntValue()))
		}
	case pmetric.MetricTypeExponentialHistogram:
		for _, dp := range m.ExponentialHistogram().DataPoints().All() {
			b.add(key, dp, m.ExponentialHistogram().AggregationTemporality(), dp.Count())
		}
	case pmetric.MetricTypeHistogram:
		for _, dp := range m.Histogram().DataPoints().All() {
			b.add(key, dp, m.Histogram().AggregationTemporality(), dp.Count())
		}
	default:
	}
}

func (b *backend) add(key seriesKey, dp dataPoint, temporality pmetric.AggregationTemporality, value uint64) {
	key.attributes = fmt.Sprint(dp.Attributes().AsRaw())
	s := b.series[key]
	switch {
	case s == nil:
		s = &storedSeries{}
		b.series[key] = s
	case b.repeats && dp.Timestamp() <= s.end:
		return
	case temporality == pmetric.AggregationTemporalityDelta:
		require.Equal(b.t, s.end, dp.StartTimestamp(), "%v: deltas must be contiguous", key)
		s.past += s.value
	case dp.StartTimestamp() != s.start:
		require.GreaterOrEqual(b.t, dp.StartTimestamp(), s.end, "%v: a new incarnation overlaps the last", key)
		s.past += s.value
	default:
		require.GreaterOrEqual(b.t, value, s.value, "%v fell", key)
	}
	require.Greater(b.t, dp.Timestamp(), s.end, "%v went back in time", key)
	s.start, s.end, s.value, s.points = dp.StartTimestamp(), dp.Timestamp(), value, s.points+1
}

// by sums the series that have any total by some part of their key.
func (b *backend) by(part func(seriesKey) string) map[string]uint64 {
	totals := map[string]uint64{}
	for key, s := range b.series {
		if s.past+s.value > 0 {
			totals[part(key)] += s.past + s.value
		}
	}
	return totals
}

// totals sums by metric, after the tenant and a slash where there is one.
func (b *backend) totals() map[string]uint64 {
	return b.by(func(key seriesKey) string { return tenantMetric(key.tenant, key.metric) })
}

func tenantMetric(tenant, metric string) string {
	if tenant == "" {
		return metric
	}
	return tenant + "/" + metric
}

func (b *backend) byAttributes() map[string]uint64 {
	return b.by(func(key seriesKey) string { return key.attributes })
}

func (b *backend) startTimes() map[seriesKey]pcommon.Timestamp {
	starts := map[seriesKey]pcommon.Timestamp{}
	for key, s := range b.series {
		starts[key] = s.start
	}
	return starts
}
