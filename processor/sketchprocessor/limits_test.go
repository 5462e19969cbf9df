package sketchprocessor

import (
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/testkit"
)

const overflowAttributes = "map[otel.metric.overflow:true]"

func TestSeriesPastTheLimitOverflowByMetricAndTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, mergeByCustomer+"limits: {max_series: 2}")
		for _, customer := range []string{"a", "b", "secret", "d", "a"} {
			r.send(reading{metric: "calls", customer: customer, count: 1})
		}
		r.send(reading{metric: "times", customer: "a", count: 10})
		require.NoError(t, r.ConsumeMetrics(testkit.AsTenant(t.Context(), "red"), export(reading{metric: "calls", count: 100})))
		elapse(time.Minute)

		assert.Equal(t, int64(4), r.Own()["limit_hits{max_series}"])
		assert.Equal(t, 1, r.warnings("Raise limits::max_series"))
		assert.NotContains(t, fmt.Sprint(r.Logs.All()), "secret")
		got := r.finish()
		assert.Equal(t, totals{
			"calls map[customer:a]": 2, "calls map[customer:b]": 1,
			"calls " + overflowAttributes: 2, "times " + overflowAttributes: 10, "red/calls map[]": 100,
		}, got.by(func(key seriesKey) string { return tenantMetric(key.tenant, key.metric) + " " + key.attributes }))
	})
}

func TestAnExpiredSeriesMakesRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, mergeByCustomer+"limits: {max_series: 1, series_ttl: 2m}")
		r.send(reading{metric: "calls", customer: "a", count: 1})
		elapse(5 * time.Minute)
		r.send(reading{metric: "calls", customer: "b", count: 2})
		assert.Equal(t, totals{"map[customer:a]": 1, "map[customer:b]": 2}, r.finish().byAttributes())
	})
}

func TestOverflowSeriesHaveALimitToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, mergeByCustomer+"limits: {max_series: 1}")
		var readings []reading
		for i := range maxOverflowSeries + 3 {
			readings = append(readings, reading{metric: fmt.Sprint("m", i), count: 1})
		}
		r.send(readings[:maxOverflowSeries+1]...)
		require.ErrorContains(t, r.ConsumeMetrics(t.Context(), export(readings[maxOverflowSeries+1:]...)), `2 (first in "m10001") because limits::max_series`)
		assert.Len(t, r.finish().totals(), maxOverflowSeries+1)
	})
}

func TestStreamsPastTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, mergeByCustomer+"limits: {max_streams: 2, series_ttl: 1h}")
		born := time.Now()
		of := func(pod string, count uint64) reading {
			return reading{metric: "calls", pod: pod, customer: pod, start: born, count: count}
		}
		elapse(time.Second)
		r.send(of("slow", 1), of("gone", 1))

		elapse(10 * time.Minute)
		err := r.ConsumeMetrics(t.Context(), export(of("new", 1000)))
		require.ErrorContains(t, err, "limits::max_streams")
		assert.True(t, consumererror.IsPermanent(err))
		r.send(of("slow", 2), reading{metric: "calls", customer: "delta", count: 7})

		elapse(10 * time.Minute)
		r.send(of("new", 1001))
		elapse(time.Second)
		r.send(of("new", 1005), of("slow", 3))

		assert.Equal(t, int64(1), r.Own()["refused_points{max_streams}"])
		assert.Equal(t, int64(2), r.Own()["limit_usage{max_streams}"])
		assert.Equal(t, totals{"map[customer:slow]": 3, "map[customer:gone]": 1, "map[customer:new]": 4, "map[customer:delta]": 7}, r.finish().byAttributes())
	})
}

// The record of expired streams is bounded, so youth alone must not vouch for a stream that could have expired.
func TestAStreamOlderThanAShortTTLIsNotNew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, born := start(t, mergeByCustomer+"limits: {stream_ttl: 30s}"), time.Now()
		elapse(30 * time.Second)
		r.send(reading{metric: "calls", pod: "young", start: born, count: 1})
		elapse(time.Second)
		r.send(reading{metric: "calls", pod: "older", start: born, count: 1000})
		assert.Equal(t, totals{"calls": 1}, r.finish().totals())
	})
}

func TestUnmergeablePointsCanPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, "merge: [{metrics: [calls, sizes], group_by: []}]\nunmergeable: pass\nlimits: {max_streams: 1}")
		born := time.Now()
		elapse(time.Second)
		request := export(
			reading{metric: "calls", pod: "first", start: born, count: 1},
			reading{metric: "calls", pod: "second", customer: "a", start: born, count: 2},
			reading{metric: "sizes", pod: "third", customer: "b", count: 4},
		)
		sizes := func(md pmetric.Metrics, resource int) pmetric.HistogramDataPointSlice {
			return md.ResourceMetrics().At(resource).ScopeMetrics().At(0).Metrics().At(0).Histogram().DataPoints()
		}
		sizes(request, 2).At(0).CopyTo(sizes(request, 2).AppendEmpty())
		sizes(request, 2).At(1).BucketCounts().FromRaw([]uint64{4})

		want := clone(request)
		sizes(want, 2).RemoveIf(func(dp pmetric.HistogramDataPoint) bool { return dp.BucketCounts().Len() > 1 })
		want.ResourceMetrics().RemoveIf(func(rm pmetric.ResourceMetrics) bool {
			return rm.Resource().Attributes().AsRaw()["service.instance.id"] == "first"
		})

		require.NoError(t, r.ConsumeMetrics(t.Context(), request))
		assert.Equal(t, asJSON(t, want), asJSON(t, r.Sink.Take()[0].Metrics))
		own := r.Own()
		assert.Equal(t, []int64{1, 1}, []int64{own["refused_points{max_streams}"], own["refused_points{bucket_count}"]})
		assert.Equal(t, totals{"calls": 1, "sizes": 4}, r.finish().totals())
	})
}

func asJSON(t *testing.T, md pmetric.Metrics) string {
	text, err := (&pmetric.JSONMarshaler{}).MarshalMetrics(md)
	require.NoError(t, err)
	return string(text)
}

func TestTenantsPastTheLimitAreRefusedUntilOneGoesIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, mergeByCustomer+"metadata_cardinality_limit: 1")
		send := func(tenant string) error {
			return r.ConsumeMetrics(testkit.AsTenant(t.Context(), tenant), export(reading{metric: "calls", count: 1}, reading{metric: "gauge"}))
		}
		require.NoError(t, send("red"))
		require.NoError(t, send("blue"))
		assert.Equal(t, 1, r.warnings("metadata_cardinality_limit is reached"))
		assert.Len(t, r.Sink.Take(), 2, "what no rule takes goes on")
		elapse(20 * time.Minute)
		require.NoError(t, send("blue"))
		assert.Equal(t, totals{"red/calls": 1, "blue/calls": 1}, r.finish().totals())
	})
}

func TestRankingsPastTheLimitOverflow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, "top_k: [{name: top, metrics: [calls], attributes: [customer], group_by: [service.instance.id]}]\nlimits: {max_series: 10}")
		for _, pod := range []string{"p", "q", "r"} {
			r.send(reading{metric: "calls", pod: pod, customer: "a", count: 2})
		}
		r.Sink.Take()
		elapse(time.Minute)
		got := map[string]float64{}
		for _, rm := range r.Sink.Take()[0].Metrics.ResourceMetrics().All() {
			dp := rm.ScopeMetrics().At(0).Metrics().At(0).Gauge().DataPoints().At(0)
			got[fmt.Sprint(dp.Attributes().AsRaw())] = dp.DoubleValue()
		}
		assert.Equal(t, map[string]float64{"map[customer:a]": 2, "map[customer:a otel.metric.overflow:true]": 4}, got)
		assert.Equal(t, 1, r.warnings("no room for more rankings"))
	})
}

func TestKeepTopTotalsHoldAtItsLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, "merge: [{metrics: ['m*'], group_by: [], keep_top: {attribute: customer, k: 5}}]\nlimits: {max_series: 6}")
		want := totals{}
		for i := range 60 {
			metric := fmt.Sprint("m", i%3)
			r.send(reading{metric: metric, customer: fmt.Sprint(i % 30), count: uint64(1 + i)})
			want[metric] += uint64(1 + i)
			if i%30 == 29 {
				elapse(time.Minute)
			}
		}
		own := r.Own()
		for _, limit := range []string{"keep_top_candidates", "keep_top_places", "max_series"} {
			assert.Positive(t, own["limit_hits{"+limit+"}"], limit)
		}
		assert.Equal(t, want, r.finish().totals())
	})
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestGaugesDoNotPileUpWhileTheBacklogIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, "interval: 1s\ntemporality: delta\nmerge: [{metrics: [calls, gauge], group_by: [customer], gauges: sum, extremes: true}]")
		r.Sink.Fail(errBusy)
		const bytesEach, pods = 60_000, 400
		for customer := range 64<<20/bytesEach + 1 {
			r.send(reading{metric: "calls", customer: noise(customer, bytesEach), count: 1})
		}
		report := func(seconds int, value uint64) {
			for range seconds {
				elapse(time.Second)
				var readings []reading
				for pod := range pods {
					readings = append(readings, reading{metric: "gauge", pod: fmt.Sprint(pod), count: value})
				}
				r.send(readings...)
			}
		}
		report(3, 9)
		report(3, 1)
		early := liveHeap()
		report(140, 5)
		assert.Less(t, liveHeap(), early+1<<19)

		r.Sink.Fail(nil)
		require.NoError(t, r.Stop())
		got := map[string]int64{}
		for _, request := range r.Sink.Take() {
			for _, m := range request.Metrics.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().All() {
				if m.Type() == pmetric.MetricTypeGauge {
					got[m.Name()] += m.Gauge().DataPoints().At(0).IntValue()
				}
			}
		}
		assert.Equal(t, map[string]int64{"gauge": 5 * pods, "gauge.min": pods, "gauge.max": 9 * pods}, got)
	})
}

func TestMemoryLevelsOffUnderChurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, `
merge: [{metrics: ["*"], group_by: [service.name], gauges: sum, keep_top: {attribute: customer, k: 2}}]
top_k: [{name: top, metrics: ["*"], attributes: [customer], group_by: [service.instance.id]}]
limits: {stream_ttl: 5m, series_ttl: 5m}`)
		serial := 0
		churn := func(minutes int) (heap uint64, usage map[string]int64) {
			for range minutes {
				born := time.Now()
				elapse(time.Minute)
				for range 10 {
					serial++
					name := fmt.Sprint(serial)
					require.NoError(t, r.ConsumeMetrics(testkit.AsTenant(t.Context(), name), export(
						reading{metric: "m" + name, pod: name, customer: name, start: born, count: 1},
						reading{metric: "times", pod: name, customer: name, start: born, count: 1},
						reading{metric: "gauge", pod: name, count: 1},
					)))
				}
				r.Sink.Take()
			}
			return liveHeap(), r.Own()
		}
		earlyHeap, early := churn(60)
		lateHeap, late := churn(180)
		for _, limit := range []string{"max_streams", "max_series", "keep_top_places", "rankings", "metadata_cardinality_limit"} {
			key := "limit_usage{" + limit + "}"
			assert.Positive(t, early[key], limit)
			assert.Equal(t, early[key], late[key], limit)
		}
		// Only the set of forgotten streams is still filling: under 100 bytes for each.
		assert.Less(t, lateHeap, earlyHeap+180*20*100+1<<18)
	})
}

// maxOverflowSeries is the figure that the manual gives.
const maxOverflowSeries = 10_000
