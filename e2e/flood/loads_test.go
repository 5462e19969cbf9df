package flood

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// request is a body for one of the OTLP paths, and the delta observations in it.
type request struct {
	path   string
	body   []byte
	deltas uint64
}

// load is one way to fill memory. Each of its requests needs state that none before it did.
type load struct {
	name string
	// sketch has the processor's options beside the common ones.
	sketch string
	// exporter has options in place of the example's.
	exporter string
	// deadBackend makes the backend refuse the flooding tenant until the flood is over.
	deadBackend bool
	next        func(n int, started time.Time) request
}

const (
	byAll     = "merge: [{metrics: ['*'], drop: [service.instance.id], gauges: sum}]"
	byRoute   = "merge: [{metrics: ['*'], group_by: [service.name, http.route], gauges: sum}]"
	perPoints = 500
)

func loads() []load {
	series := func(n int, _ time.Time) request {
		return histograms(n, perPoints, 150, time.Time{}, numbered("http.route"))
	}
	return []load{
		{name: "series", sketch: byAll, next: series},
		{name: "streams", sketch: byRoute, next: func(n int, started time.Time) request {
			return histograms(n, 4*perPoints, 20, started, numbered("user.id"))
		}},
		{name: "wide histograms", sketch: byAll, next: func(n int, started time.Time) request {
			return histograms(n, perPoints/5, 2000, started, numbered("http.route"))
		}},
		{name: "60 kB values", sketch: byAll, next: func(n int, _ time.Time) request {
			return histograms(n, 16, 5, time.Time{}, func(to pcommon.Map, _ int) { to.PutStr("db.query.text", noise(60_000)) })
		}},
		{
			name: "keep_top", sketch: "merge: [{metrics: ['*'], group_by: [service.name, http.route], keep_top: {attribute: customer.id, k: 10000}}]",
			next: func(n int, _ time.Time) request {
				return histograms(n, perPoints, 150, time.Time{}, func(to pcommon.Map, i int) {
					to.PutInt("customer.id", int64(i%20_000))
					to.PutInt("http.route", int64(i/20_000))
				})
			},
		},
		{
			name: "rankings", sketch: "merge: [{metrics: ['*'], group_by: [service.name, http.route]}]\n" +
				"top_k: [{name: top, metrics: ['*'], attributes: [customer.id], group_by: [shop.id], k: 10}]",
			next: func(n int, _ time.Time) request {
				return histograms(n, perPoints, 1, time.Time{}, func(to pcommon.Map, i int) {
					to.PutInt("customer.id", int64(i))
					to.PutInt("shop.id", int64(i/50))
				})
			},
		},
		{name: "gauges", sketch: byRoute, next: gauges},
		{name: "waiting spans", sketch: byRoute + "\nsampling: {percentage: 10, wait: 15s}", next: keylessSpans},
		{name: "dead backend", sketch: byAll, deadBackend: true, next: series},
		{
			name: "dead backend, with the other examples' queue", sketch: byAll, deadBackend: true, next: series,
			exporter: "retry_on_failure: {enabled: true}, sending_queue: {wait_for_result: false, num_consumers: 10, queue_size: 16777216}",
		},
	}
}

func numbered(key string) func(pcommon.Map, int) {
	return func(to pcommon.Map, i int) { to.PutStr(key, fmt.Sprint("/", i)) }
}

func noise(bytes int) string {
	raw := make([]byte, 0, bytes)
	for len(raw) < bytes/4*3 {
		raw = binary.LittleEndian.AppendUint64(raw, rand.Uint64())
	}
	return base64.StdEncoding.EncodeToString(raw)
}

func newMetric(pod int, name string) (pmetric.Metrics, pmetric.Metric) {
	md := pmetric.NewMetrics()
	rm := md.ResourceMetrics().AppendEmpty()
	rm.Resource().Attributes().PutStr("service.name", "shop")
	rm.Resource().Attributes().PutStr("service.instance.id", fmt.Sprint(pod))
	m := rm.ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	m.SetName(name)
	return md, m
}

func ofMetrics(md pmetric.Metrics, deltas uint64) request {
	body, _ := (&pmetric.ProtoMarshaler{}).MarshalMetrics(md) // It cannot fail.
	return request{"/v1/metrics", body, deltas}
}

// histograms returns the export of pod n, which is cumulative if it has a start.
func histograms(n, points, buckets int, start time.Time, label func(pcommon.Map, int)) request {
	counts, total := make([]uint64, buckets), uint64(0)
	for i := range counts {
		counts[i] = 1 + rand.Uint64N(20)
		total += counts[i]
	}
	name, temporality, deltas, now := "totals", pmetric.AggregationTemporalityCumulative, uint64(0), time.Now()
	if start.IsZero() {
		name, temporality, deltas, start = deltaMetric, pmetric.AggregationTemporalityDelta, total*uint64(points), now.Add(-time.Second)
	}
	md, m := newMetric(n, name)
	m.SetEmptyExponentialHistogram().SetAggregationTemporality(temporality)
	for i := range points {
		dp := m.ExponentialHistogram().DataPoints().AppendEmpty()
		label(dp.Attributes(), n*points+i)
		dp.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
		dp.SetTimestamp(pcommon.NewTimestampFromTime(now))
		dp.SetScale(6)
		dp.SetCount(total)
		dp.Positive().BucketCounts().FromRaw(counts)
	}
	return ofMetrics(md, deltas)
}

func gauges(n int, _ time.Time) request {
	md, m := newMetric(n, "queue")
	points := m.SetEmptyGauge().DataPoints()
	for i := range 4 * perPoints {
		dp := points.AppendEmpty()
		dp.Attributes().PutInt("partition", int64(i))
		dp.Attributes().PutInt("http.route", int64(i%20))
		dp.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
		dp.SetIntValue(int64(i))
	}
	return ofMetrics(md, 0)
}

func keylessSpans(int, time.Time) request {
	td := ptrace.NewTraces()
	spans := td.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for range perPoints {
		span := spans.AppendEmpty()
		var id [16]byte
		binary.LittleEndian.PutUint64(id[8:], rand.Uint64())
		span.SetTraceID(id)
		span.SetSpanID(pcommon.SpanID(id[8:]))
		span.Attributes().PutStr("db.query.text", noise(1000))
	}
	body, _ := (&ptrace.ProtoMarshaler{}).MarshalTraces(td) // It cannot fail.
	return request{"/v1/traces", body, 0}
}

// probe returns a counter of a new pod with one route.
func probe(route string, started time.Time, total int64) request {
	md, m := newMetric(-1, probeMetric)
	m.SetEmptySum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	m.Sum().SetIsMonotonic(true)
	dp := m.Sum().DataPoints().AppendEmpty()
	dp.Attributes().PutStr("http.route", route)
	dp.SetStartTimestamp(pcommon.NewTimestampFromTime(started))
	dp.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	dp.SetIntValue(total)
	return ofMetrics(md, 0)
}
