package sampling

import (
	"context"
	"errors"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otelsketch/otelsketch/internal/platform/memory"
)

func as(tenant string) context.Context {
	return client.NewContext(context.Background(), client.Info{Metadata: client.NewMetadata(map[string][]string{"x-scope-orgid": {tenant}})})
}

// floods are the ways to fill a sampler's memory. Each needs the options beside it.
var floods = map[string]struct {
	load    workload
	section options
	down    bool
}{
	"waiting spans":     {load: workload{traceSize: 1}},
	"bare spans":        {load: workload{traceSize: 1, bare: true}},
	"remembered traces": {load: workload{traceSize: 1, keyEvery: 1, bare: true}},
	"sessions":          {load: workload{traceSize: 1, keyEvery: 1, bare: true}, section: options{"add_key": true}},
	"look-back":         {load: workload{traceSize: 50, keyEvery: 50, noisy: true}, section: options{"rescue": options{}}},
	"a dead backend":    {load: workload{traceSize: 1}, section: options{"missing_key": "keep"}, down: true},
}

// flooded returns a pipeline that keeps nothing by its hash, and sends the tenant "small" to sink.
func flooded(t *testing.T, name string, limits Limits, budget int64, sink consumer.Traces) (_ *Pipeline[ptrace.Traces], flood func()) {
	f := floods[name]
	section := options{"percentage": 0, "always_keep": []string{"kept"}}
	maps.Copy(section, f.section)
	next, err := consumer.NewTraces(func(ctx context.Context, data ptrace.Traces) error {
		if client.FromContext(ctx).Metadata.Get("x-scope-orgid")[0] == "small" {
			return sink.ConsumeTraces(ctx, data)
		} else if f.down {
			return errors.New("busy")
		}
		return nil
	})
	require.NoError(t, err)
	pipeline := started(t, newSamplerWithin(t, section, limits, budget).Traces(next))
	return pipeline, func() {
		for range 300 {
			if err := pipeline.Consume(as("large"), f.load.spans(250)); err != nil {
				require.ErrorIs(t, err, errNoRoom)
			}
			time.Sleep(10 * time.Millisecond)
			synctest.Wait()
			require.LessOrEqual(t, pipeline.sampler.ledger.Used(), budget, name)
		}
	}
}

func TestOneTenantsFloodCostsAnotherNothing(t *testing.T) {
	for name := range floods {
		for limit, c := range map[string]struct {
			limits Limits
			budget int64
		}{"own limits": {Limits{MaxHeldMiB: 4, MaxTraces: 5000}, 1 << 30}, "budget": {DefaultLimits(), 4 << 20}} {
			synctest.Test(t, func(t *testing.T) {
				sink := new(consumertest.TracesSink)
				pipeline, flood := flooded(t, name, c.limits, c.budget, sink)
				send := func(first int, key string, status ptrace.StatusCode) {
					data := (&workload{traceSize: 1, made: first}).spans(100)
					for _, span := range data.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
						span.Attributes().PutStr("session.id", key)
						span.Status().SetCode(status)
					}
					require.NoError(t, pipeline.Consume(as("small"), data))
				}
				send(0, "", 0)
				send(100, "kept", 0)
				send(200, "fails", 0)
				flood()
				send(0, "kept", 0)
				send(100, "", 0)
				send(300, "fails", ptrace.StatusCodeError)
				time.Sleep(time.Second)

				want := 400
				if pipeline.sampler.policy.rescues {
					want += 200
				}
				assert.Equal(t, want, sink.SpanCount(), "%s, at the %s", name, limit)
				status, hits := pipeline.sampler.Status(), int64(0)
				for _, l := range status.Limits {
					hits += l.Hits
				}
				assert.True(t, hits > 0 || status.Rescue != nil && status.Rescue.CutItems > 0, "%s did not reach the %s", name, limit)
			})
		}
	}
}

func TestTheLedgerIsCloseToTheLiveHeap(t *testing.T) {
	const budget = 4 << 20
	for name := range floods {
		synctest.Test(t, func(t *testing.T) {
			pipeline, flood := flooded(t, name, DefaultLimits(), budget, consumertest.NewNop())
			before := liveBytes()
			flood()
			live, ledger := liveBytes()-before, pipeline.sampler.ledger
			t.Logf("%s: accounted %d, live %d", name, ledger.Used(), live)
			assert.InEpsilon(t, live, ledger.Used(), 0.15, name)
			assert.Greater(t, live, int64(budget/2), name)

			_ = pipeline.Shutdown(canceled()) // What is held is lost on purpose.
			assert.Zero(t, ledger.Used())
		})
	}
}

func TestSamplingGivesBackWhatAnotherComponentNeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pipeline, flood := flooded(t, "waiting spans", DefaultLimits(), 8<<20, consumertest.NewNop())
		flood()
		s := pipeline.sampler
		require.Greater(t, s.HeldBytes(), int64(5<<20))
		s.ledger.NewLedger().Of("other").Add(memory.Series, 3<<20)
		time.Sleep(time.Second)
		assert.Less(t, s.ledger.Used(), int64(8<<20))
		assert.Greater(t, s.HeldBytes(), int64(3<<20))
	})
}
