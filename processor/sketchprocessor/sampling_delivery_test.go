package sketchprocessor_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/testdata"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/otelsketch/otelsketch/processor/sketchprocessor"
)

var errProbeBusy = errors.New("the queue is full")

// probeBulk returns keyless items of 10 kB, one for each trace from first on.
func probeBulk(first, n int, tenant string) (probes []probe) {
	for trace := first; trace < first+n; trace++ {
		probes = append(probes, probe{name: fmt.Sprintf("%05d", trace), trace: trace, tenant: tenant, attributes: map[string]any{"bulk": strings.Repeat("x", 10_000)}})
	}
	return probes
}

// samplingPipelines returns traces instances of one processor id, one for each consumer.
func samplingPipelines(t *testing.T, yaml string, nexts ...consumer.Traces) (instances []processor.Traces) {
	cfg, err := samplingConfig(yaml)
	require.NoError(t, err)
	factory := sketchprocessor.NewFactory()
	set := processortest.NewNopSettings(factory.Type())
	for _, next := range nexts {
		instance, err := factory.CreateTraces(t.Context(), set, cfg, next)
		require.NoError(t, err)
		require.NoError(t, instance.Start(t.Context(), componenttest.NewNopHost()))
		t.Cleanup(func() { require.NoError(t, instance.Shutdown(context.Background())) })
		instances = append(instances, instance)
	}
	return instances
}

func TestSamplingReleasesSpansAsTheyCame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		want := testdata.GenerateTraces(4)
		want.ResourceSpans().At(0).ScopeSpans().At(0).CopyTo(want.ResourceSpans().At(0).ScopeSpans().AppendEmpty())
		want.ResourceSpans().At(0).CopyTo(want.ResourceSpans().AppendEmpty())
		for i, resource := range want.ResourceSpans().All() {
			resource.SetSchemaUrl(fmt.Sprint("https://example.com/resource/", i))
			resource.Resource().SetDroppedAttributesCount(uint32(i))
			for j, scope := range resource.ScopeSpans().All() {
				scope.SetSchemaUrl(fmt.Sprint("https://example.com/scope/", j))
				scope.Scope().SetName(fmt.Sprint("library ", i, j))
				scope.Scope().Attributes().PutInt("n", int64(j))
				for _, span := range scope.Spans().All() {
					span.SetTraceID(probeTraceID(1))
					span.TraceState().FromRaw("")
				}
			}
		}
		sent := probeSpans(probe{trace: 2}, probe{key: probeOut}) // Their resources must not be left behind, empty.
		for _, resource := range want.ResourceSpans().All() {
			resource.CopyTo(sent.ResourceSpans().AppendEmpty())
		}

		sink := new(consumertest.TracesSink)
		instance := samplingPipelines(t, "sampling: {percentage: 10, always_keep: [debugged]}", sink)[0]
		require.NoError(t, instance.ConsumeTraces(t.Context(), sent))
		sent.ResourceSpans().RemoveIf(func(ptrace.ResourceSpans) bool { return true }) // Nothing of it may be in use.
		require.NoError(t, instance.ConsumeTraces(t.Context(), probeSpans(
			probe{trace: 1, key: "debugged", attributes: map[string]any{"sampling.priority": 0}}, probe{trace: 2, key: probeOut})))
		synctest.Wait()

		require.Len(t, sink.AllTraces(), 1)
		var json ptrace.JSONMarshaler
		wantJSON, err := json.MarshalTraces(want)
		require.NoError(t, err)
		gotJSON, err := json.MarshalTraces(sink.AllTraces()[0])
		require.NoError(t, err)
		assert.JSONEq(t, string(wantJSON), string(gotJSON))

		sink.Reset()
		require.NoError(t, instance.ConsumeTraces(t.Context(), probeSpans(probe{key: probeOut}, probe{key: probeIn})))
		require.NoError(t, instance.ConsumeTraces(t.Context(), probeSpans(probe{trace: 3}, probe{key: probeIn})))
		for _, data := range sink.AllTraces() {
			assert.Equal(t, 1, data.ResourceSpans().Len())
		}
		assert.Equal(t, 2, sink.SpanCount())
	})
}

func TestSamplingReleasesInBoundedRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink := new(consumertest.TracesSink)
		instance := samplingPipelines(t, "sampling: {percentage: 10, missing_key: keep}", sink)[0]
		probes := probeBulk(1, 300, "")
		probes[50].attributes = map[string]any{"bulk": strings.Repeat("x", 3<<20)}
		require.NoError(t, instance.ConsumeTraces(t.Context(), probeSpans(probes...)))
		require.NoError(t, instance.Shutdown(t.Context()))
		assert.Equal(t, 300, sink.SpanCount())
		for _, data := range sink.AllTraces() {
			if data.SpanCount() > 1 {
				assert.LessOrEqual(t, new(ptrace.ProtoMarshaler).TracesSize(data), 1<<20)
			}
		}
	})
}

func TestSamplingHoldsItemsOfAnyDepth(t *testing.T) {
	deep := map[string]any{}
	for range 11_000 {
		deep = map[string]any{"in": deep}
	}
	samplingSignals(t, samplingTenth, func(t *testing.T, r *samplingRig) {
		r.send(probe{name: "before", trace: 1}, probe{name: "deep", trace: 1, attributes: deep}, probe{name: "deep resource", trace: 1, resource: deep}, probe{name: "after", trace: 1})
		r.send(probe{name: "root", trace: 1, key: probeIn})
		assert.Equal(t, []string{"after", "before", "deep", "deep resource", "root"}, r.takeNames())
		assert.Zero(t, r.metric("sampling_lost_items"))
		assert.Zero(t, r.metric("sampling_held_size"))
	})
}

func TestSamplingARetriedRequestCountsOnce(t *testing.T) {
	decided := []probe{
		{name: "kept", trace: 1, key: probeIn},
		{name: "halved", trace: 1, state: "ot=th:8"},
		{name: "dropped", trace: 2, key: probeOut},
		{name: "foreign", trace: 1, state: "ot=th:0;rv:00000000000001"},
		{name: "marked", trace: 4, state: probeRecord(probeIn)},
	}
	for name, probes := range map[string][]probe{"all decided": decided, "one waits": append(slices.Clip(decided), probe{name: "waits", trace: 3})} {
		for _, sameObject := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", same object ", sameObject), func(t *testing.T) {
				samplingSignals(t, "sampling: {percentage: 5}", func(t *testing.T, r *samplingRig) {
					undisturbed := newSamplingRig(t, r.signal, "sampling: {percentage: 5}")
					undisturbed.send(probes...)

					r.refuseWith(errProbeBusy)
					send := r.request(r.signal, probes...)
					for range 3 {
						require.ErrorIs(t, send(), errProbeBusy)
						if !sameObject {
							send = r.request(r.signal, probes...)
						}
					}
					assert.Zero(t, r.metric("sampling_held_items"))
					r.refuseWith(nil)
					require.NoError(t, send())

					root := probe{name: "root", trace: 3, key: probeIn}
					r.send(root)
					undisturbed.send(root)
					want := undisturbed.takeStates()
					assert.Len(t, want, len(probes))
					assert.Equal(t, want, r.takeStates())
					assert.Equal(t, len(want), r.metric("sampling_decisions", "outcome=kept"))
				})
			})
		}
	}
}

func TestSamplingAsksForWaitingItemsBesideAPartialRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSamplingRig(t, "logs", samplingTenth)
		r.refuseWith(consumererror.NewLogs(errProbeBusy, probeLogs(probe{name: "refused", key: probeIn})))
		err := r.request("logs", probe{name: "taken", key: probeIn}, probe{name: "refused", key: probeIn}, probe{name: "waits", trace: 1})()
		part, ok := errors.AsType[consumererror.Logs](err)
		require.True(t, ok)

		r.refuseWith(nil)
		again := plog.NewLogs()
		part.Data().CopyTo(again)
		require.NoError(t, r.logs.ConsumeLogs(t.Context(), again))
		r.send(probe{name: "root", trace: 1, key: probeIn})
		assert.Equal(t, []string{"refused", "root", "waits"}, r.takeNames())
	})
}

func TestSamplingAfterAPermanentRefusal(t *testing.T) {
	samplingSignals(t, samplingTenth, func(t *testing.T, r *samplingRig) {
		r.refuseWith(consumererror.NewPermanent(errProbeBusy))
		err := r.request(r.signal, probe{key: probeIn}, probe{name: "waits", trace: 1}, probe{name: "lost", trace: 2})()
		require.True(t, consumererror.IsPermanent(err))
		require.Error(t, r.request(r.signal, probe{trace: 2, key: probeIn})())
		assert.Equal(t, 1, r.metric("sampling_lost_items", "signal="+r.signal))

		r.refuseWith(nil)
		r.send(probe{name: "root", trace: 1, key: probeIn})
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"root", "waits"}, r.takeNames(), "nobody will send the waiting item again")
	})
}

func TestSamplingOutlastsAnOutageWithinItsLimit(t *testing.T) {
	samplingSignals(t, "sampling: {percentage: 10, missing_key: keep}\nlimits: {max_held_mib: 2}", func(t *testing.T, r *samplingRig) {
		r.refuseIf(func(tenant string) error {
			if tenant == "down" {
				return errProbeBusy
			}
			return nil
		})
		var accepted []string
		refused := 0
		for i := range 200 {
			probes := probeBulk(1+i*4, 4, "down")
			if err := r.request(r.signal, probes...)(); err != nil {
				require.False(t, consumererror.IsPermanent(err))
				refused++
			} else {
				accepted = append(accepted, probes[0].name, probes[1].name, probes[2].name, probes[3].name)
			}
			require.LessOrEqual(t, r.metric("sampling_held_size"), 2<<20)
			time.Sleep(time.Second)
		}
		assert.Greater(t, refused, 100)
		assert.Equal(t, len(accepted), r.metric("sampling_held_items", "waiting_for=next_consumer"))

		r.send(probe{name: "child", trace: 9000, tenant: "up"})
		r.send(probe{name: "root", trace: 9000, key: probeIn, tenant: "up"})
		assert.Equal(t, []string{"child", "root"}, r.takeNames(), "one tenant's outage is not another's")

		r.refuseWith(nil)
		time.Sleep(2 * time.Second)
		assert.Equal(t, accepted, r.takeNames())
		assert.Zero(t, r.metric("sampling_held_size"))
		assert.Zero(t, r.metric("sampling_held_items"))
	})
}

func TestSamplingDecidesTheOldestEarlyAtItsLimit(t *testing.T) {
	samplingSignals(t, "sampling: {percentage: 10, missing_key: keep}\nlimits: {max_held_mib: 1}", func(t *testing.T, r *samplingRig) {
		probes := probeBulk(1, 300, "")
		for chunk := range slices.Chunk(probes, 5) {
			r.send(chunk...)
			require.LessOrEqual(t, r.metric("sampling_held_size"), 1<<20)
		}
		early := r.takeNames()
		assert.InDelta(t, 212, len(early), 8, "about 90 fit")
		for i, name := range early {
			require.Equal(t, probes[i].name, name)
		}
		assert.Equal(t, len(early), r.decidedBy("early"))
		assert.Equal(t, len(early), r.metric("limit_hits", "limit=max_held_mib"))
		assert.Equal(t, 1, r.metric("limit_usage", "limit=max_held_mib"))
		assert.Equal(t, 1, r.metric("limit_capacity", "limit=max_held_mib"))
		assert.Equal(t, 1, r.warned("Raise limits::max_held_mib"))

		r.send(probeBulk(301, 500, "")...) // One request that is larger than the limit.
		time.Sleep(time.Minute)
		assert.Len(t, r.take(), 800-len(early))
	})
}

func TestSamplingForgetsTheOldestTracesAtItsLimit(t *testing.T) {
	samplingSignals(t, "sampling: {percentage: 10, missing_key: drop}\nlimits: {max_traces: 3}", func(t *testing.T, r *samplingRig) {
		for trace := 1; trace <= 5; trace++ {
			r.send(probe{trace: trace, key: probeIn})
		}
		r.take()
		r.send(probe{name: "forgotten", trace: 2}, probe{name: "remembered", trace: 3})
		assert.Equal(t, []string{"remembered"}, r.takeNames())
		assert.Equal(t, 2, r.metric("limit_hits", "limit=max_traces"))
		assert.Equal(t, 3, r.metric("limit_usage", "limit=max_traces"))
		assert.Equal(t, 1, r.warned("Raise limits::max_traces"))

		time.Sleep(2 * time.Minute)
		hits := r.metric("limit_hits", "limit=max_traces")
		r.send(probe{trace: 6, key: probeIn})
		assert.Equal(t, hits, r.metric("limit_hits", "limit=max_traces"), "old traces make room quietly")
		assert.Equal(t, 1, r.metric("limit_usage", "limit=max_traces"))
	})
}

func TestSamplingKeepsTenantsApart(t *testing.T) {
	samplingSignals(t, "sampling: {percentage: 10, missing_key: keep}\nmetadata_cardinality_limit: 2", func(t *testing.T, r *samplingRig) {
		for _, tenant := range []string{"a", "b", ""} {
			r.send(probe{name: "child " + tenant, trace: 1, tenant: tenant})
		}
		r.send(probe{name: "root", trace: 1, key: probeIn, tenant: "a"})
		r.send(probe{name: "root", trace: 1, key: probeOut, tenant: "b"})
		record := probeRecord(probeIn)
		assert.Equal(t, []probe{{name: "child a", trace: 1, state: record, tenant: "a"}, {name: "root", trace: 1, key: probeIn, state: record, tenant: "a"}}, r.take())

		r.send(probe{name: "keyed", trace: 1, key: probeIn, tenant: "c"}, probe{name: "keyless", trace: 2})
		assert.Equal(t, []probe{{name: "keyed", trace: 1, key: probeIn, state: record, tenant: "c"}, {name: "keyless", trace: 2, tenant: "c"}}, r.take(), "past the limit nothing waits")
		assert.Equal(t, 1, r.metric("limit_hits", "limit=sampling_tenants"))
		assert.Equal(t, 1, r.warned("Raise metadata_cardinality_limit"))

		time.Sleep(time.Hour)
		assert.Equal(t, []probe{{name: "child ", trace: 1}}, r.take())
		assert.Zero(t, r.metric("limit_usage", "limit=sampling_tenants"))
	})
}

func TestSamplingShutdownDecidesOnlyItsOwnItems(t *testing.T) {
	samplingSignals(t, samplingTenth, func(t *testing.T, r *samplingRig) {
		other := map[string]string{"traces": "logs", "logs": "traces"}[r.signal]
		r.sendAs(other, probe{name: "other, before", trace: probeTrace(false)})
		r.send(probe{name: "lucky", trace: probeTrace(true)}, probe{name: "unlucky", trace: probeTrace(false)}, probe{name: "root", trace: 1, key: probeIn})
		r.sendAs(other, probe{name: "other, after", trace: probeTrace(false)})
		require.NoError(t, r.instance().Shutdown(t.Context()))
		assert.Equal(t, []string{"lucky", "root"}, r.takeNames())
		assert.Equal(t, 2, r.decidedBy("early"))

		r.sendAs(other, probe{name: "child", trace: 1}, probe{name: "other root", trace: probeTrace(false), key: probeIn})
		assert.Equal(t, []string{"child", "other root", "other, after", "other, before"}, r.takeNames())
	})
}

func TestSamplingShutdownDuringAnOutage(t *testing.T) {
	const yaml = "sampling: {percentage: 10, missing_key: keep}"
	samplingSignals(t, yaml, func(t *testing.T, r *samplingRig) {
		r.send(probeBulk(1, 400, "")...)
		tries := 0
		r.refuseIf(func(string) error {
			if tries++; tries%3 != 0 {
				return errProbeBusy
			}
			return nil
		})
		require.NoError(t, r.instance().Shutdown(t.Context()))
		assert.Len(t, r.takeStates(), 400)
	})
	samplingSignals(t, yaml, func(t *testing.T, r *samplingRig) {
		r.send(probeBulk(1, 400, "")...)
		r.refuseWith(errProbeBusy)
		require.ErrorContains(t, r.instance().Shutdown(t.Context()), "400 held items are lost")
		assert.Equal(t, 400, r.metric("sampling_lost_items"))
		assert.Zero(t, r.metric("sampling_held_size"))
	})
}

func TestSamplingShutdownEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck, err := consumer.NewTraces(func(ctx context.Context, _ ptrace.Traces) error {
			<-ctx.Done()
			return ctx.Err()
		})
		require.NoError(t, err)
		instance := samplingPipelines(t, samplingTenth, stuck)[0]
		require.NoError(t, instance.ConsumeTraces(t.Context(), probeSpans(probe{trace: probeTrace(true)})))
		time.Sleep(time.Minute)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		require.ErrorContains(t, instance.Shutdown(ctx), "1 held items are lost")
		assert.Equal(t, time.Second, time.Since(began))
	})
}

func TestSamplingInTwoPipelinesOfOneSignal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backends, clients := new(consumertest.TracesSink), new(consumertest.TracesSink)
		instances := samplingPipelines(t, samplingTenth, backends, clients)
		stranger := samplingPipelines(t, samplingTenth, backends)[0]
		require.NoError(t, stranger.ConsumeTraces(t.Context(), probeSpans(probe{trace: 1})))
		require.NoError(t, instances[0].ConsumeTraces(t.Context(), probeSpans(probe{trace: 1}, probe{trace: 1})))
		require.NoError(t, instances[1].ConsumeTraces(t.Context(), probeSpans(probe{trace: 1, key: probeIn})))
		synctest.Wait()
		assert.Equal(t, 2, backends.SpanCount())
		assert.Equal(t, 1, clients.SpanCount())
	})
}

func TestSamplingReportsItsPartOfTheMemoryBudget(t *testing.T) {
	for rules, limit := range map[string]string{"": "memory_mib", "merge: [{metrics: [a]}]": "sampling_memory_mib"} {
		samplingSignals(t, samplingTenth+"\nlimits: {memory_mib: 16}\n"+rules, func(t *testing.T, r *samplingRig) {
			for first := 1; first < 2000; first += 50 {
				r.send(probeBulk(first, 50, "")...)
			}
			assert.Equal(t, r.metric("sampling_held_size"), r.metric("memory_usage", "kind=waiting"))
			assert.InDelta(t, 15<<20, r.metric("memory_usage"), 1<<20)
			assert.Equal(t, 16, r.metric("limit_capacity", "limit="+limit))
			assert.Equal(t, r.decidedBy("early"), r.metric("limit_hits", "limit="+limit))
			assert.Positive(t, r.decidedBy("early"))
		})
	}
}
