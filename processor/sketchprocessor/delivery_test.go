package sketchprocessor

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
)

const mergeByCustomer = `
merge: [{metrics: [calls, sizes, times, "m*"], group_by: [service.name, customer]}]
`

type totals = map[string]uint64

// running is a processor and what surrounds it.
type running struct {
	*testkit.Rig
	processor.Metrics
	t *testing.T
}

func start(t *testing.T, yaml string) running { return restart(t, yaml, nil) }

// restart starts a processor on stored values, a second before any pod can start.
func restart(t *testing.T, yaml string, stored map[string][]byte) running {
	rig := testkit.NewRig(t)
	rig.Storage = testkit.NewStorage(stored)
	r := running{rig, rig.Processor(NewFactory(), yaml), t}
	elapse(time.Second)
	return r
}

func (r running) send(readings ...reading) {
	require.NoError(r.t, r.ConsumeMetrics(r.t.Context(), export(readings...)))
}

func (r running) finish() *backend {
	require.NoError(r.t, r.Stop())
	return newBackend(r.t).take(r.Sink)
}

func (r running) warnings(snippet string) int { return r.Logs.FilterMessageSnippet(snippet).Len() }

func clone(md pmetric.Metrics) pmetric.Metrics {
	copied := pmetric.NewMetrics()
	md.CopyTo(copied)
	return copied
}

func TestARetriedRequestCountsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, mergeByCustomer+"top_k: [{name: top, metrics: [calls], attributes: [customer]}]")
		born := time.Now()
		elapse(time.Second)
		request := export(reading{metric: "calls", customer: "a", count: 3}, reading{metric: "times", start: born, count: 4}, reading{metric: "gauge"})

		r.Sink.Fail(errBusy)
		for range 3 {
			require.ErrorIs(t, r.ConsumeMetrics(t.Context(), clone(request)), errBusy)
		}
		r.Sink.Fail(nil)
		require.NoError(t, r.ConsumeMetrics(t.Context(), clone(request)))
		assert.Equal(t, int64(2), r.Own()["input_points{counted}"])
		assert.Equal(t, totals{"calls": 3, "times": 4}, r.finish().totals())
	})
}

func TestARequestWhoseRestIsRefusedForGoodStillCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, mergeByCustomer)
		r.Sink.Fail(consumererror.NewPermanent(errBusy))
		r.send(reading{metric: "calls", count: 3}, reading{metric: "gauge"})
		assert.Equal(t, 1, r.warnings("refused for good the metrics that no rule takes"))
		err := r.ConsumeMetrics(t.Context(), export(reading{metric: "gauge"}))
		assert.True(t, consumererror.IsPermanent(err), "nothing of this one was accepted")
		r.Sink.Fail(nil)
		assert.Equal(t, totals{"calls": 3}, r.finish().totals())
	})
}

func TestARepeatedDeltaRequest(t *testing.T) {
	named, anonymous := reading{metric: "sizes", pod: "p", count: 2}, reading{metric: "sizes", count: 2}
	other := func(change func(*reading)) reading {
		r := named
		change(&r)
		return r
	}
	for name, test := range map[string]struct {
		first, second []reading
		want          uint64
	}{
		"counts once":                        {[]reading{named}, []reading{named}, 2},
		"counts once when it is regrouped":   {[]reading{named}, []reading{other(func(r *reading) { r.pod = "q" }), named}, 4},
		"keeps equal points of one request":  {[]reading{named, named}, []reading{named, named}, 4},
		"could be another sender's":          {[]reading{anonymous}, []reading{anonymous}, 4},
		"is new with another value":          {[]reading{named}, []reading{other(func(r *reading) { r.count = 3 })}, 5},
		"is new with another unkept feature": {[]reading{named}, []reading{other(func(r *reading) { r.customer = "b" })}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := start(t, "merge: [{metrics: [sizes], group_by: []}]")
				second := export(test.second...)
				r.send(test.first...)
				elapse(5 * time.Minute)
				require.NoError(t, r.ConsumeMetrics(t.Context(), second))
				assert.Equal(t, totals{"sizes": test.want}, r.finish().totals())
			})
		})
	}
}

func TestRequestsInFlightTogetherCountEachIncreaseOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, mergeByCustomer)
		born := time.Now()
		var requests []pmetric.Metrics
		for count := range uint64(50) {
			elapse(time.Second)
			requests = append(requests, export(reading{metric: "times", pod: "p", start: born, count: count + 1}, reading{metric: "gauge"}))
		}
		var senders sync.WaitGroup
		for _, request := range requests {
			senders.Go(func() { assert.NoError(t, r.ConsumeMetrics(t.Context(), request)) })
		}
		senders.Wait()
		assert.Equal(t, totals{"times": 50}, r.finish().totals())
	})
}

func TestARefusedFlushGoesOutLaterOnce(t *testing.T) {
	for _, temporality := range []string{"delta", "cumulative"} {
		t.Run(temporality, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := start(t, mergeByCustomer+"temporality: "+temporality)
				r.Sink.Fail(errBusy)
				for range 10 {
					r.send(reading{metric: "times", count: 2})
					elapse(time.Minute)
				}
				assert.Positive(t, r.Own()["limit_usage{backlog_bytes}"])
				assert.LessOrEqual(t, r.warnings("refused our output"), 11)

				r.Sink.Fail(nil)
				elapse(2 * time.Second)
				got := newBackend(t).take(r.Sink)
				assert.Equal(t, totals{"times": 20}, got.totals())
				for _, s := range got.series {
					assert.Equal(t, map[string]int{"delta": 10, "cumulative": 11}[temporality], s.points, "one for each window, after a cumulative series' zero")
				}
				assert.Zero(t, r.Own()["limit_usage{backlog_bytes}"])
			})
		})
	}
}

func TestAFullBacklogMakesWindowsLongerAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, mergeByCustomer+"temporality: delta")
		r.Sink.Fail(errBusy)
		const customers, windows, bytesEach = 100, 16, 60_000
		for range windows {
			for customer := range customers {
				r.send(reading{metric: "calls", customer: noise(customer, bytesEach), count: 1})
			}
			elapse(time.Minute)
		}
		own := r.Own()
		assert.Less(t, own["limit_usage{backlog_bytes}"], int64(64<<20+2*customers*bytesEach))
		assert.Positive(t, own["limit_hits{backlog_bytes}"])

		r.Sink.Answer(func(request testkit.Request) error {
			assert.Less(t, (&pmetric.ProtoMarshaler{}).MetricsSize(request.Metrics), 2<<20)
			return nil
		})
		assert.Equal(t, totals{"calls": customers * windows}, r.finish().totals())
	})
}

func TestAFlushRefusedForGoodIsCountedAndDoesNotBlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, mergeByCustomer)
		r.Sink.Fail(consumererror.NewPermanent(errBusy))
		r.send(reading{metric: "calls", count: 2})
		elapse(time.Minute)
		assert.Equal(t, int64(1), r.Own()["output_points{dropped}"])
		r.Sink.Fail(nil)
		assert.Equal(t, totals{"calls": 2}, r.finish().totals())
	})
}

func TestShutdownReportsWhatCouldNotBeSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, mergeByCustomer)
		r.send(reading{metric: "calls", count: 2})
		r.Sink.Fail(errBusy)
		require.ErrorContains(t, r.Stop(), "2 items are lost", "its zero and its value")
	})
}

func TestShutdownOutlastsAShortRefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, mergeByCustomer)
		r.send(reading{metric: "calls", count: 2})
		r.Sink.Fail(errBusy)
		time.AfterFunc(2500*time.Millisecond, func() { r.Sink.Fail(nil) })
		assert.Equal(t, totals{"calls": 2}, r.finish().totals())
	})
}

func create(t *testing.T, factory processor.Factory, yaml string, next consumer.Metrics) processor.Metrics {
	cfg, err := testkit.Config(factory, yaml)
	require.NoError(t, err)
	set := processortest.NewNopSettings(factory.Type())
	set.ID = component.NewID(factory.Type())
	p, err := factory.CreateMetrics(t.Context(), set, cfg, next)
	require.NoError(t, err)
	return p
}

func TestABlockedExporterStallsNeitherIngestNorShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		blocked, err := consumer.NewMetrics(func(ctx context.Context, _ pmetric.Metrics) error {
			<-ctx.Done()
			return ctx.Err()
		})
		require.NoError(t, err)
		p := create(t, NewFactory(), mergeByCustomer, blocked)
		require.NoError(t, p.Start(t.Context(), testkit.NewRig(t)))
		for range 3 {
			require.NoError(t, p.ConsumeMetrics(t.Context(), export(reading{metric: "calls", count: 2})))
			elapse(time.Minute)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		require.ErrorContains(t, p.Shutdown(ctx), "lost")
		assert.Equal(t, time.Second, time.Since(began))
	})
}

func TestTenantsStayApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, mergeByCustomer+"top_k: [{name: top, metrics: [calls], attributes: [customer]}]")
		born := time.Now()
		elapse(time.Second)
		for tenant, count := range map[string]uint64{"red": 1, "blue": 10} {
			request := export(reading{metric: "calls", pod: "p", customer: tenant, count: 5}, reading{metric: "times", pod: "p", start: born, count: count})
			require.NoError(t, r.ConsumeMetrics(testkit.AsTenant(t.Context(), tenant), request))
		}
		r.send(reading{metric: "times", pod: "p", start: born, count: 100})

		// One tenant's outage holds up no other's output.
		r.Sink.Answer(func(request testkit.Request) error {
			text, err := (&pmetric.JSONMarshaler{}).MarshalMetrics(request.Metrics)
			assert.Equal(t, request.Tenant == "red", strings.Contains(string(text), `"red"`))
			if request.Tenant == "blue" {
				return errors.Join(err, errBusy)
			}
			return err
		})
		elapse(90 * time.Second)
		got := newBackend(t).take(r.Sink)
		assert.Equal(t, totals{"red/calls": 5, "red/times": 1, "times": 100}, got.totals())

		r.Sink.Fail(nil)
		require.NoError(t, r.Stop())
		assert.Equal(t, totals{"red/calls": 5, "red/times": 1, "blue/calls": 5, "blue/times": 10, "times": 100}, got.take(r.Sink).totals())
		assert.Len(t, got.by(func(key seriesKey) string { return key.resource }), 3, "each tenant has a writer identity of its own")
	})
}

func TestOneIDInTwoPipelines(t *testing.T) {
	t.Run("works, as two writers", func(t *testing.T) {
		factory, rig := NewFactory(), testkit.NewRig(t)
		pair := []processor.Metrics{create(t, factory, mergeByCustomer, rig.Sink), create(t, factory, mergeByCustomer, rig.Sink)}
		for _, p := range pair {
			require.NoError(t, p.Start(t.Context(), rig))
		}
		for _, p := range pair {
			require.NoError(t, p.ConsumeMetrics(t.Context(), export(reading{metric: "calls", count: 2})))
			require.NoError(t, p.Shutdown(t.Context()))
		}
		got := newBackend(t).take(rig.Sink)
		assert.Equal(t, totals{"calls": 4}, got.totals())
		assert.Len(t, got.series, 2)
	})
	for _, option := range []string{"storage: file_storage", "instance_id: fixed"} {
		t.Run("fails with "+option, func(t *testing.T) {
			factory, rig := NewFactory(), testkit.NewRig(t)
			next := func() processor.Metrics { return create(t, factory, mergeByCustomer+option, rig.Sink) }
			first, second, reloaded := next(), next(), next()
			require.NoError(t, first.Start(t.Context(), rig))
			require.ErrorContains(t, second.Start(t.Context(), rig), "define a processor for each")
			require.NoError(t, second.Shutdown(t.Context()))
			require.NoError(t, first.Shutdown(t.Context()))
			require.NoError(t, reloaded.Start(t.Context(), rig))
			require.NoError(t, reloaded.Shutdown(t.Context()))
		})
	}
}

func TestARequestAndItsRetryCountOnceWhenABatcherHasJoinedThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, mergeByCustomer)
		joined := scenario.Request(t, scenario.Points(t, `delta calls (service.instance.id=a) {customer=x} -5..0 value=2
delta calls (service.instance.id=a) {customer=y} -5..0 value=3`)...)
		joined.ResourceMetrics().At(0).CopyTo(joined.ResourceMetrics().AppendEmpty())
		require.NoError(t, r.ConsumeMetrics(t.Context(), joined))
		assert.Equal(t, totals{"calls": 5}, r.finish().totals())
	})
}
