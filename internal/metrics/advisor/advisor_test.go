package advisor

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
)

func newAdvisor(tb testing.TB, mib int64) *Advisor {
	ledger := memory.BudgetOf(tb.Name(), mib).NewLedger()
	tb.Cleanup(ledger.Close)
	return New(ledger, option.Names{"prometheus_replica"})
}

// counters returns one pod's export of some counters, each with so many points. fill returns a point's value.
func counters(pod, metrics, points int, temporality pmetric.AggregationTemporality, fill func(point int, attributes pcommon.Map) int64) pmetric.Metrics {
	md := pmetric.NewMetrics()
	rm := md.ResourceMetrics().AppendEmpty()
	for _, key := range []string{"k8s.pod.name", "k8s.pod.uid", "service.instance.id", "host.name"} {
		rm.Resource().Attributes().PutStr(key, fmt.Sprint("pod-", pod))
	}
	for _, key := range []string{"service.name", "service.version", "k8s.namespace.name", "telemetry.sdk.name"} {
		rm.Resource().Attributes().PutStr(key, "shop")
	}
	all := rm.ScopeMetrics().AppendEmpty().Metrics()
	for i := range metrics {
		m := all.AppendEmpty()
		m.SetName(fmt.Sprint("m", i))
		m.SetEmptySum().SetIsMonotonic(true)
		m.Sum().SetAggregationTemporality(temporality)
		for point := range points {
			dp := m.Sum().DataPoints().AppendEmpty()
			dp.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
			dp.SetIntValue(fill(point, dp.Attributes()))
		}
	}
	return md
}

const delta, cumulative = pmetric.AggregationTemporalityDelta, pmetric.AggregationTemporalityCumulative

func routes(point int, attributes pcommon.Map) int64 {
	attributes.PutStr("http.route", fmt.Sprint("/route/", point/4))
	attributes.PutStr("http.request.method", [...]string{"GET", "POST"}[point%2])
	attributes.PutInt("http.response.status_code", int64(200+point/2%2))
	return 10
}

func TestCountsAreExactOrWithinThreePercent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, 3, 4, 100, 3072, 3073, 5000, 20_000, 50_000, 500_000} {
		var (
			s     Streams
			bytes int64
		)
		first := random.Uint64()
		for i := range 2 * n {
			s.Add(first+uint64(i%n), 18, &bytes)
		}
		if n <= 3072 {
			assert.Equal(t, inspect.Cost{Streams: int64(n), BackendSeries: 18 * int64(n)}, s.Cost())
		}
		assert.InEpsilon(t, 18*n, s.Cost().BackendSeries, 0.03, n)
		assert.LessOrEqual(t, bytes, int64(16<<10))
	}
}

func TestWhatMergesAndWhatItCosts(t *testing.T) {
	a := newAdvisor(t, 64)
	a.Observe("", scenario.Request(t, scenario.Points(t, `
		delta wait (pod=a) {status=200} bounds=1,2 counts=1,1,1
		delta wait (pod=b) {status="200" prometheus_replica=x} bounds=1,2 counts=1,1,1
		delta size (pod=a) scale=1 positive=0:1
		delta size (pod=b) scale=1 positive=0:1
		gauge up (pod=a) value=1
		gauge up (pod=b) value=1`)...))
	advice := a.Advice("")
	assert.Equal(t, []inspect.AdvisedRule{{Metrics: []string{"*"}, Reduction: inspect.Reduction{AcrossPods: true}}}, advice.Rules)
	assert.Equal(t, []int64{6, 4, 14, 8}, []int64{advice.SeriesBefore, advice.SeriesAfter, advice.BackendSeriesBefore, advice.BackendSeriesAfter})
	assert.Zero(t, advice.RelativeError)

	a.Observe("", scenario.Request(t, scenario.Points(t, `delta jobs (pod=a) value=1`)...))
	assert.Equal(t, []string{"size", "wait"}, a.Advice("").Rules[0].Metrics, "a metric of one pod is left alone")
}

func TestAttributesGetTheRuleThatSuitsThem(t *testing.T) {
	top := inspect.Reduction{AcrossPods: true, KeepTop: inspect.KeepTop{Attribute: "customer", K: advisedK}}
	customers := func(weight func(int) int64) func(int, int, pcommon.Map) int64 {
		return func(_, point int, attributes pcommon.Map) int64 {
			attributes.PutInt("customer", int64(point))
			return weight(point)
		}
	}
	ids := func(export, point int, attributes pcommon.Map) int64 {
		attributes.PutStr("request.id", fmt.Sprint(export, "/", point))
		attributes.PutStr("trace", fmt.Sprint(point, "/", export))
		attributes.PutInt("route", int64(point%7))
		return 1
	}
	dropIDs := inspect.Reduction{AcrossPods: true, Drop: []string{"request.id", "trace"}}
	for name, c := range map[string]struct {
		temporality pmetric.AggregationTemporality
		points      int
		fill        func(export, point int, attributes pcommon.Map) int64
		want        inspect.Reduction
		after       int64
	}{
		"two ids that go together":     {delta, 1000, ids, dropIDs, 7},
		"ids on amounts":               {delta, 1000, func(e, p int, m pcommon.Map) int64 { return 500 * ids(e, p, m) }, dropIDs, 7},
		"ids that are sent again":      {cumulative, 1000, func(e, p int, m pcommon.Map) int64 { return ids(e%2, p, m) }, dropIDs, 7},
		"a heavy head":                 {cumulative, 1000, customers(func(i int) int64 { return 1e6 / int64(1+i) }), top, 101},
		"a heavy head among very many": {delta, 8000, customers(func(i int) int64 { return 1e7 / int64(1+i) }), top, 101},
		"an even spread":               {delta, 1000, customers(func(int) int64 { return 9 }), inspect.Reduction{AcrossPods: true}, 1000},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a := newAdvisor(t, 64)
				for export := range 12 {
					a.Observe("", counters(export%2, 1, c.points, c.temporality, func(point int, m pcommon.Map) int64 { return c.fill(export, point, m) }))
					time.Sleep(30 * time.Second)
					a.Tick()
				}
				advice := a.Advice("")
				require.Len(t, advice.Rules, 1)
				assert.Equal(t, c.want, advice.Rules[0].Reduction)
				assert.Equal(t, c.after, advice.SeriesAfter)
				assert.False(t, advice.Suggestions[0].Provisional)
				assert.Equal(t, 360.0, advice.WatchedSeconds)
			})
		})
	}
}

func TestOneExportIsEnoughForAdvice(t *testing.T) {
	a := newAdvisor(t, 64)
	a.Observe("", counters(0, 1, 400, delta, func(point int, attributes pcommon.Map) int64 {
		attributes.PutInt("request.id", int64(point))
		return 1
	}))
	advice := a.Advice("")
	assert.Equal(t, int64(1), advice.SeriesAfter)
	assert.True(t, advice.Suggestions[0].Provisional)
}

func heap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAMillionStreamsTakeUnder32MiB(t *testing.T) {
	for _, shape := range [][3]int{{1000, 1, 1000}, {100, 100, 100}, {200, 5000, 1}, {1, 320, 3125}} {
		pods, metrics, points := shape[0], shape[1], shape[2]
		t.Run(fmt.Sprint(shape), func(t *testing.T) {
			md := counters(0, metrics, points, cumulative, routes)
			before, a := heap(), newAdvisor(t, 256)
			for pod := range pods {
				md.ResourceMetrics().At(0).Resource().Attributes().PutInt("k8s.pod.name", int64(pod))
				a.Observe("", md)
			}
			used, counted := heap()-before, a.ledger.Used()
			runtime.KeepAlive(md)
			advice := a.Advice("")
			t.Logf("%.1f MiB, counted as %.1f; %d streams, %d across pods", float64(used)/(1<<20), float64(counted)/(1<<20), advice.SeriesBefore, advice.SeriesAfter)
			assert.Less(t, used, int64(32<<20))
			assert.InDelta(t, used, counted, 0.25*float64(used)+(128<<10))
			assert.InEpsilon(t, 1e6, advice.SeriesBefore, 0.03)
			assert.InEpsilon(t, metrics*points, advice.SeriesAfter, 0.03)
		})
	}
}

func TestItStopsAtItsShareOfMemoryAndSaysSo(t *testing.T) {
	a := newAdvisor(t, 4)
	for pod := range 2 {
		a.Observe("big", counters(pod, 5000, 1, delta, routes))
		a.Observe("small", counters(pod, 1, 1, delta, routes))
	}
	assert.Less(t, a.ledger.Used(), a.ledger.Capacity())
	assert.Positive(t, a.Advice("big").UnwatchedPoints)
	small := a.Advice("small")
	assert.Equal(t, []int64{2, 1, 0}, []int64{small.SeriesBefore, small.SeriesAfter, int64(small.UnwatchedPoints)})
}

func TestALongNameIsNoLackOfMemory(t *testing.T) {
	a, md := newAdvisor(t, 4), counters(0, 1, 1, delta, routes)
	md.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(0).SetName(strings.Repeat("n", maxNameBytes+1))
	a.Observe("", md)
	assert.EqualValues(t, 1, a.Advice("").UnwatchedPoints)
	assert.Zero(t, a.ledger.Limit().Hits)
	a.Observe("", counters(0, 5000, 1, delta, routes))
	assert.Positive(t, a.ledger.Limit().Hits)
}

func TestPodsAndTenantsThatHaveGoneAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAdvisor(t, 64)
		run := func(minutes int, pods ...int) {
			for range minutes {
				for _, pod := range pods {
					a.Observe("x", counters(pod, 1, 1, delta, routes))
				}
				time.Sleep(time.Minute)
				a.Tick()
			}
		}
		run(30, 1, 2)
		run(35, 3)
		assert.Equal(t, int64(3), a.Advice("x").SeriesBefore, "the last period still answers")
		run(10, 3)
		assert.Equal(t, int64(1), a.Advice("x").SeriesBefore)
		assert.Equal(t, []tenant.ID{"x"}, a.Tenants())
		run(120)
		assert.Empty(t, a.Tenants())
		assert.Zero(t, a.ledger.Used())
	})
}

func BenchmarkObserve(b *testing.B) {
	for _, shape := range [][2]int{{1, 100}, {50, 4}} {
		b.Run(fmt.Sprintf("%d metrics of %d points", shape[0], shape[1]), func(b *testing.B) {
			var requests []pmetric.Metrics
			for pod := range 100 {
				requests = append(requests, counters(pod, shape[0], shape[1], cumulative, routes))
			}
			a, i := newAdvisor(b, 256), 0
			b.ReportAllocs()
			for ; b.Loop(); i++ {
				a.Observe("", requests[i%len(requests)])
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(i*shape[0]*shape[1]), "ns/point")
		})
	}
}

func TestAReasonStaysInItsComment(t *testing.T) {
	text := ruleYAML(&inspect.AdvisedRule{Metrics: []string{"a"}}, &inspect.Suggestion{Reason: "No query uses b\r\nc."})
	assert.Contains(t, text, "  # No query uses b c.\n")
}
