package sketchextension

import (
	"fmt"
	"net/http"
	"net/url"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/processor"

	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor"
)

// BenchmarkAPI times each path. stall-ms is the longest that a one-point request took meanwhile.
func BenchmarkAPI(b *testing.B) {
	for _, size := range []struct {
		name    string
		series  int
		loading time.Duration
	}{{"100 streams", 10, time.Second}, {"a million streams", 100_000, 10 * time.Second}} {
		b.Run(size.name, func(b *testing.B) {
			r := loadedRig(b, size.series, size.loading)
			series, ranking := r.firstID("series"), r.firstID("rankings")
			named := get[page[listed]](r, "series").Items[0]
			var attributes []string
			for _, a := range named.Attributes {
				attributes = append(attributes, a.Key+"="+a.Value)
			}
			for _, c := range []struct{ name, path string }{
				{"components", "components"},
				{"status", "status"},
				{"tenants", "tenants"},
				{"series", "series"},
				{"series filtered", "series?filter=route=/api/7+c123"},
				{"series last page", fmt.Sprint("series?offset=", size.series-10)},
				{"distribution", "distribution?quantile=0.999&under=300ms&id=" + series},
				{"distribution by name", "distribution?" + url.Values{"name": {named.Name}, "unit": {named.Unit}, "attributes": {strings.Join(attributes, " ")}}.Encode()},
				{"rankings", "rankings"},
				{"ranking", "ranking?value=c1&id=" + ranking},
				{"ranking merged", "ranking?merged=true&id=" + ranking},
				{"advice", "advice"},
			} {
				b.Run(c.name, func(b *testing.B) {
					r.timeRequest(b, c.path, func() error { return r.processor.ConsumeMetrics(b.Context(), histograms(0, 0, 1)) })
				})
			}
		})
	}
}

func BenchmarkSamplingAPI(b *testing.B) {
	for _, sessions := range []int{100, 1_000_000} {
		b.Run(fmt.Sprint(sessions, " sessions"), func(b *testing.B) {
			r, factory := newRig(b, ""), sketchprocessor.NewFactory()
			cfg, err := testkit.Config(factory, "sampling: {percentage: 10, max_session_items: 1000, rescue: {errors: true}}")
			require.NoError(b, err)
			set := processor.Settings{ID: component.NewID(factory.Type()), TelemetrySettings: componenttest.NewNopTelemetrySettings()}
			logs, err := factory.CreateLogs(b.Context(), set, cfg, consumertest.NewNop())
			require.NoError(b, err)
			require.NoError(b, logs.Start(b.Context(), r))
			defer func() { require.NoError(b, logs.Shutdown(b.Context())) }()
			send := func(first, n int) error {
				ld := plog.NewLogs()
				records := ld.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
				for i := range n {
					records.AppendEmpty().Attributes().PutStr("session.id", fmt.Sprint("s", first+i))
				}
				return logs.ConsumeLogs(b.Context(), ld)
			}
			for first := 0; first < sessions; first += 100 {
				require.NoError(b, send(first, 100))
			}
			for _, path := range []string{"sampling", "session?key=s7"} {
				b.Run(path, func(b *testing.B) { r.timeRequest(b, path, func() error { return send(0, 1) }) })
			}
		})
	}
}

// loadedRig returns once a window has closed on ten pods that each have the given number of series.
func loadedRig(b *testing.B, series int, loading time.Duration) *rig {
	r := newRig(b, "")
	r.Next = consumertest.NewNop()
	// Windows end at multiples of the interval from 1970, so one ends after the loading, and the next in decades.
	end := time.Now().Add(loading).Truncate(time.Second).Add(time.Second)
	r.startProcessor(fmt.Sprintf(`{interval: %ds, advise: true, first_point: count,
  limits: {memory_mib: 4096, max_series: 200000, max_streams: 2000000, stream_ttl: 1000000h, series_ttl: 1000000h},
  merge: [{metrics: ["*"], across_pods: true}], top_k: [{name: top, metrics: ["*"], attributes: [customer.id], group_by: [http.route]}]}`, end.Unix()))
	for pod := range 10 {
		for first := 0; first < series; first += 1000 {
			r.send(histograms(pod, first, min(1000, series)))
		}
	}
	require.True(b, time.Now().Before(end), "the window closed while it was loading: use an idle machine")
	time.Sleep(time.Until(end))
	require.Eventually(b, func() bool {
		var listing page[listed]
		return try(r, &listing, "series") && listing.Total == series
	}, time.Minute, 100*time.Millisecond)
	return r
}

// histograms returns n cumulative streams of a pod, from its first.
func histograms(pod, first, n int) pmetric.Metrics {
	md, m := newMetric(fmt.Sprint("latency.", first/1000))
	m.SetUnit("s")
	resource := md.ResourceMetrics().At(0).Resource().Attributes()
	resource.PutStr("service.name", "checkout")
	resource.PutStr("service.instance.id", fmt.Sprint("pod-", pod))
	m.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	for i := first; i < first+n; i++ {
		dp, count := m.Histogram().DataPoints().AppendEmpty(), uint64(1+i*7919%1000)
		dp.ExplicitBounds().FromRaw([]float64{0.1, 1})
		dp.BucketCounts().FromRaw([]uint64{count, count, 0})
		dp.SetCount(2 * count)
		dp.SetStartTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(-time.Millisecond)))
		stamp(dp, labels{"http.route": fmt.Sprint("/api/", i%100), "code": 200, "customer.id": fmt.Sprint("c", i)})
	}
	return md
}

// timeRequest asks for a path again and again, while it probes the pipeline each millisecond.
func (r *rig) timeRequest(b *testing.B, path string, probe func() error) {
	var (
		prober sync.WaitGroup
		done   atomic.Bool
		stall  time.Duration
	)
	runtime.GC()
	prober.Go(func() {
		for ; !done.Load(); time.Sleep(time.Millisecond) {
			start := time.Now()
			assert.NoError(b, probe())
			stall = max(stall, time.Since(start))
		}
	})
	b.ReportAllocs()
	for b.Loop() {
		assert.Equal(b, http.StatusOK, r.ask(path).Code)
	}
	done.Store(true)
	prober.Wait()
	b.ReportMetric(stall.Seconds()*1000, "stall-ms")
}
