package sampling

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

type options = map[string]any

func newSampler(tb testing.TB, section options, limits Limits) *Sampler {
	return newSamplerWithin(tb, section, limits, 8<<30)
}

func newSamplerWithin(tb testing.TB, section options, limits Limits, budget int64) *Sampler {
	var cfg Config
	require.NoError(tb, confmap.NewFromStringMap(section).Unmarshal(&cfg))
	require.NoError(tb, cfg.Check())
	return New(Settings{Config: &cfg, Limits: limits, Tenants: tenant.DefaultConfig(), TenantTTL: time.Hour, Budget: memory.NewBudget(budget), Logger: zap.NewNop()})
}

func started[D any](tb testing.TB, pipeline *Pipeline[D]) *Pipeline[D] {
	require.NoError(tb, pipeline.Start(tb.Context(), componenttest.NewNopHost()))
	tb.Cleanup(func() { _ = pipeline.Shutdown(canceled()) }) // What is held is lost on purpose.
	return pipeline
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The second one empties the pools.
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAsk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from := time.Now().Add(time.Hour)
		s := newSampler(t, options{"percentage": 25, "always_keep": []string{"abc"}, "overrides": []any{options{"from": from, "until": from.Add(time.Hour), "percentage": 12.5}}}, DefaultLimits())
		keptFrom := s.Ask("a").KeptFrom
		assert.InDelta(t, 100-100.0*0xd24ec4f1/(1<<32), keptFrom, 1e-6)
		assert.Equal(t, inspect.SessionAnswer{Key: "a", Kept: true, KeptFrom: keptFrom, Percentage: 25}, s.Ask("a"))
		time.Sleep(time.Hour)
		assert.Equal(t, inspect.SessionAnswer{Key: "a", KeptFrom: keptFrom, Percentage: 12.5}, s.Ask("a"))
		assert.True(t, s.Ask("abc").Kept && s.Ask("abc").Always)
	})
}

func TestOnlyKeptItemsAllocate(t *testing.T) {
	// perItem returns the allocations that a second thousand items add to a request.
	perItem := func(consume func(size int) func()) float64 {
		const runs = 3
		measure := func(size int) float64 {
			var requests []func()
			for range runs + 1 {
				requests = append(requests, consume(size))
			}
			return testing.AllocsPerRun(runs, func() {
				requests[0]()
				requests = requests[1:]
			})
		}
		return (measure(2000) - measure(1000)) / 1000
	}
	for _, wait := range []string{"0s", "30s"} {
		for percentage, want := range map[float64][2]float64{0: {0, 0}, 99.999: {1, 5}} {
			s := newSampler(t, options{"percentage": percentage, "wait": wait}, Limits{MaxHeldMiB: 1, MaxTraces: 1000})
			spans, logs := s.Traces(consumertest.NewNop()), s.Logs(consumertest.NewNop())
			started(t, spans)
			started(t, logs)
			load := workload{traceSize: 1, keyEvery: 1}
			assert.InDelta(t, want[0], perItem(func(size int) func() {
				data := load.spans(size)
				return func() { require.NoError(t, spans.Consume(t.Context(), data)) }
			}), 0.05)
			assert.InDelta(t, want[1], perItem(func(size int) func() {
				data := load.logs(size)
				return func() { require.NoError(t, logs.Consume(t.Context(), data)) }
			}), 0.05)
		}
	}
}

func TestTheLimitBoundsRealMemory(t *testing.T) {
	const limit = 4 << 20
	for name, c := range map[string]struct {
		requestSize int
		bare        bool
		refusal     error
		stuck       bool
	}{
		"usual spans":            {requestSize: 500},
		"bare spans":             {requestSize: 500, bare: true},
		"one span a request":     {requestSize: 1},
		"next consumer fails":    {requestSize: 500, refusal: errors.New("busy")},
		"next consumer is stuck": {requestSize: 500, stuck: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newSampler(t, options{"percentage": 10, "missing_key": "keep"}, Limits{MaxHeldMiB: limit >> 20, MaxTraces: 100})
			next, err := consumer.NewTraces(func(ctx context.Context, data ptrace.Traces) error {
				if c.stuck {
					<-ctx.Done()
					runtime.KeepAlive(data)
				}
				return c.refusal
			})
			require.NoError(t, err)
			pipeline, ctx := started(t, s.Traces(next)), t.Context()
			if c.stuck {
				ctx = canceled()
			}
			load := workload{traceSize: 1, bare: c.bare}
			before := liveBytes()
			for s.Status().Limits[0].Hits < 10_000 {
				if err := pipeline.Consume(ctx, load.spans(c.requestSize)); err != nil {
					require.ErrorIs(t, err, errNoRoom)
				}
			}
			synctest.Wait()
			used, live := s.HeldBytes(), liveBytes()-before
			t.Logf("%s: accounted %d, live %d", name, used, live)
			assert.Less(t, live, int64(limit), name)
			assert.Greater(t, live, int64(limit*2/3), "the limit is not wasted")
			runtime.KeepAlive(pipeline)
		})
	}
}

func TestTheLimitBoundsTheRealMemoryOfTheLookBackAndSessions(t *testing.T) {
	const limit = 4 << 20
	for name, load := range map[string]workload{"a session for each span": {traceSize: 1, keyEvery: 1}, "long traces": {traceSize: 50, keyEvery: 50}} {
		synctest.Test(t, func(t *testing.T) {
			s := newSampler(t, options{"percentage": 0, "rescue": options{}}, Limits{MaxHeldMiB: limit >> 20, MaxTraces: 100})
			pipeline := started(t, s.Traces(consumertest.NewNop()))
			before := liveBytes()
			for s.Status().Rescue.CutItems < 20_000 {
				require.NoError(t, pipeline.Consume(t.Context(), load.spans(500)))
			}
			live := liveBytes() - before
			t.Logf("%s: accounted %d, live %d", name, s.HeldBytes(), live)
			assert.Less(t, live, int64(limit), name)
			assert.Greater(t, live, int64(limit*2/3), "%s: the limit is not wasted", name)
		})
	}
}

func TestKeptTraceIsWhatWentOut(t *testing.T) {
	for _, section := range []options{
		{"percentage": 30},
		{"percentage": 30, "wait": "0s"},
		{"percentage": 30, "missing_key": "drop"},
		{"percentage": 30, "rescue": options{}, "budget": 5},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, sink := newSampler(t, section, DefaultLimits()), new(consumertest.TracesSink)
			s.settings.ForExemplars = true
			load := workload{traceSize: 1, keyEvery: 2}
			data := load.spans(400)
			var ids []pcommon.TraceID
			for i, span := range data.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
				if ids = append(ids, span.TraceID()); i%25 == 0 {
					span.Status().SetCode(ptrace.StatusCodeError)
				}
			}
			require.NoError(t, started(t, s.Traces(sink)).Consume(t.Context(), data))
			time.Sleep(time.Minute)
			out := map[pcommon.TraceID]bool{}
			for _, data := range sink.AllTraces() {
				for _, span := range data.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
					out[span.TraceID()] = true
				}
			}
			require.NotEmpty(t, out)
			for _, id := range ids {
				require.Equal(t, out[id], s.KeptTrace("", id), section)
				require.False(t, s.KeptTrace("other", id))
			}
		})
	}
}

func BenchmarkKeyedSpans(b *testing.B) {
	for _, wait := range []string{"0s", "30s"} {
		b.Run("wait "+wait, func(b *testing.B) {
			load := workload{traceSize: 1, keyEvery: 1}
			benchmarkPipeline(b, newSampler(b, options{"percentage": 10, "wait": wait}, DefaultLimits()).Traces(consumertest.NewNop()), load.spans)
		})
	}
}

func BenchmarkKeyedLogs(b *testing.B) {
	load := workload{traceSize: 1, keyEvery: 1}
	benchmarkPipeline[plog.Logs](b, newSampler(b, options{"percentage": 10, "wait": "0s"}, DefaultLimits()).Logs(consumertest.NewNop()), load.logs)
}

func BenchmarkKeyOnTheRootOnly(b *testing.B) {
	load := workload{traceSize: 5, keyEvery: 5, rootLag: 2000}
	benchmarkPipeline[ptrace.Traces](b, newSampler(b, options{"percentage": 10}, DefaultLimits()).Traces(consumertest.NewNop()), load.spans)
}

// benchmarkPipeline times requests of 1,000 items, each built just before its call.
func benchmarkPipeline[D any](b *testing.B, pipeline *Pipeline[D], request func(int) D) {
	const size = 1000
	started(b, pipeline)
	var spent time.Duration
	for b.Loop() {
		data := request(size)
		began := time.Now()
		err := pipeline.Consume(b.Context(), data)
		pipeline.deliver(b.Context())
		spent += time.Since(began)
		require.NoError(b, err)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(spent)/float64(b.N*size), "ns/item")
}

// BenchmarkAWholeWait holds what 20,000 keyless spans a second come to in 30 s.
func BenchmarkAWholeWait(b *testing.B) {
	const spans = 20_000 * 30
	for _, traceSize := range []int{1, 10} {
		b.Run(fmt.Sprint(traceSize, " a trace"), func(b *testing.B) {
			for b.Loop() {
				before, load := liveBytes(), workload{traceSize: traceSize}
				s := newSampler(b, options{"percentage": 10}, DefaultLimits())
				pipeline := started(b, s.Traces(consumertest.NewNop()))
				for range spans / 500 {
					require.NoError(b, pipeline.Consume(context.Background(), load.spans(500)))
				}
				live, stats := liveBytes()-before, s.Status()
				require.EqualValues(b, spans, stats.Spans.Waiting, "some were decided early")
				b.ReportMetric(float64(live)/(1<<20), "live-MiB")
				b.ReportMetric(float64(s.HeldBytes())/(1<<20), "counted-MiB")
				b.ReportMetric(float64(new(ptrace.ProtoMarshaler).TracesSize(load.spans(500)))/500, "OTLP-B/span")
			}
		})
	}
}

func canceled() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}
