package e2e

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
	"github.com/otelsketch/otelsketch/internal/testkit/exact"
	"github.com/otelsketch/otelsketch/sampler"
	"github.com/otelsketch/otelsketch/sampler/sdksampler"
)

// patientWait keeps a stalled machine from making a key late.
const patientWait = "processors: {sketch: {sampling: {wait: 10m}}}"

func TestSessionsAreWholeWithTheKeyOnTheRootOnly(t *testing.T) {
	t.Parallel()
	const sessions, visitsEach, share = 2000, 2, 0.1
	for name, sampledService := range map[string]string{"collector alone": "", "SDK sampler in the app": "app", "SDK sampler in the middle": "checkout"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, out := start(t, example(t, "sessions.yaml"), patientWait)
			early, err := sdksampler.New(sdksampler.Config{Percentage: 100 * share})
			require.NoError(t, err)
			visits := harness.Browse(t, fleet.ShopConfig{Addresses: []string{c.HTTP}, Samplers: map[string]sdktrace.Sampler{sampledService: early}}, sessions, visitsEach)
			c.Stop()

			outcome := visits.Outcome(out.Items())
			assertSessions(t, visits, outcome, 100*share)
			samplingError := 3 * math.Sqrt((1-share)/(share*sessions))
			assert.InEpsilon(t, share*sessions, len(outcome.Kept), samplingError)
			assert.InEpsilon(t, len(visits)*fleet.SpansPerVisit, outcome.Spans, samplingError)
			assert.InEpsilon(t, len(visits)*fleet.LogsPerVisit, outcome.Logs, samplingError)
			assert.InEpsilon(t, float64(len(outcome.Whole)*visitsEach*fleet.SpansPerVisit)/share, outcome.Spans, 1e-6, "each span stands for ten")
			t.Logf("kept %d of %d sessions, %d whole; estimated %.0f of %d spans and %.0f of %d logs", len(outcome.Kept), sessions, len(outcome.Whole),
				outcome.Spans, len(visits)*fleet.SpansPerVisit, outcome.Logs, len(visits)*fleet.LogsPerVisit)
		})
	}
}

func TestSeparateCollectorsKeepTheSameSessions(t *testing.T) {
	t.Parallel()
	for n := range 2 {
		c, out := start(t, example(t, "sessions.yaml"))
		service := harness.Service(t, c.Sender("web", n))
		var want, spans, logs []string
		for i := range 3000 {
			session := fmt.Sprint(i)
			// One collector sees the key as a number, the other as text.
			key := []attribute.KeyValue{attribute.Int(fleet.SessionKey, i), attribute.String(fleet.SessionKey, session)}[n]
			_, span := service.Start(t.Context(), session, trace.WithAttributes(key))
			span.End()
			service.Log(t.Context(), session, key)
			if exact.Kept(session, 10) {
				want = append(want, session)
			}
		}
		require.NoError(t, service.Flush(t.Context()))
		c.Stop()

		for _, item := range out.Items() {
			if item.IsLog {
				logs = append(logs, item.Name)
			} else {
				spans = append(spans, item.Name)
			}
		}
		assert.ElementsMatch(t, want, spans)
		assert.ElementsMatch(t, want, logs)
	}
}

func TestOverridesSwitchEveryCollectorAtTheSameInstant(t *testing.T) {
	t.Parallel()
	const (
		incident = `{from: "2030-05-01T10:00:00Z", until: "2030-05-01T12:00:00Z", percentage: 60, version: 1}`
		amended  = `{from: "2030-05-01T11:00:00Z", until: "2030-05-01T13:00:00Z", percentage: 30, version: 2}`
	)
	at := func(hour int) time.Time { return time.Date(2030, time.May, 1, hour, 0, 0, 0, time.UTC) }
	percentages := map[time.Time]float64{
		at(10).Add(-1): 10, at(10): 60,
		at(11).Add(-1): 60, at(11): 30,
		at(12).Add(-1): 30, at(12): 30,
		at(13).Add(-1): 30, at(13): 10,
	}
	for _, overrides := range []string{incident + "," + amended, amended + "," + incident} {
		c, out := start(t, harness.Pipelines, sketch(`sampling: {percentage: 10, overrides: [`+overrides+`]}`))
		service := harness.Service(t, c.Sender("web", 0))
		want, got := map[string]float64{}, map[string]float64{}
		for instant, percentage := range percentages {
			for i := range 200 {
				session := fmt.Sprint("session-", i)
				name := session + " at " + instant.Format(time.RFC3339Nano)
				_, span := service.Start(t.Context(), name, trace.WithTimestamp(instant), trace.WithAttributes(attribute.String(fleet.SessionKey, session)))
				span.End(trace.WithTimestamp(instant.Add(time.Second)))
				if exact.Kept(session, percentage) {
					want[name] = 100 / percentage
				}
			}
		}
		require.NoError(t, service.Flush(t.Context()))
		c.Stop()

		for _, item := range out.Items() {
			got[item.Name] += item.AdjustedCount()
		}
		assert.InDeltaMapValues(t, want, got, 1e-6)
	}
}

// failingShop has every seventh session fail, at any of its steps, in any service, by a span or by a record.
// Between the arrival of a step's backend spans and that of its roots, it calls disturb.
func failingShop(t *testing.T, addresses []string, disturb func(step int)) (visits fleet.Visits, want []string) {
	const sessions, steps = 420, 3
	shop, err := fleet.OpenShop(t.Context(), fleet.ShopConfig{Addresses: addresses})
	require.NoError(t, err)
	visits = fleet.Visits{}
	for step := range steps {
		for i := range sessions {
			var failure fleet.Failure
			session, n := fmt.Sprint("session-", i), i/7
			if i%7 == 0 && n%steps == step {
				failure = fleet.Failure{Service: []string{"app", "checkout", "payments"}[n/3%3], Logged: n/9%2 == 0}
			}
			traceID, err := shop.VisitWith(t.Context(), session, failure)
			require.NoError(t, err)
			if visits[traceID] = session; step == 0 && (i%7 == 0 || exact.Kept(session, 10)) {
				want = append(want, session)
			}
		}
		require.NoError(t, shop.FlushBackends(t.Context()))
		disturb(step)
		require.NoError(t, shop.Flush(t.Context()))
	}
	require.NoError(t, shop.Close(t.Context()))
	return visits, want
}

func assertRescued(t *testing.T, visits fleet.Visits, want []string, items []backend.Item) {
	t.Helper()
	outcome, errors := visits.Outcome(items), 0.0
	assert.ElementsMatch(t, want, outcome.Kept, "kept")
	assert.ElementsMatch(t, want, outcome.Whole, "whole")
	for _, item := range items {
		require.NotContains(t, item.Attributes, "routing.key")
		if item.Failed {
			errors += item.AdjustedCount()
		}
	}
	assert.Equal(t, 60.0, errors)
}

func TestFailedSessionsAreWholeOnOneCollectorAcrossReloads(t *testing.T) {
	t.Parallel()
	for name, extra := range map[string]string{"as it is": "{}", "with pooled pdata": harness.Gates("pdata.useProtoPooling")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Otherwise each reload would send a tenth of the waiting traces, in case it were the end.
			c, out := start(t, example(t, "sessions-rescue.yaml"), patientWait, sketch("sampling: {missing_key: drop, rescue: {slower_than: 1h, look_back: 1h}}"), extra)
			visits, want := failingShop(t, []string{c.HTTP}, func(step int) {
				if step > 0 {
					require.NoError(t, c.Reload())
				}
			})
			c.Stop()
			assertRescued(t, visits, want, out.Items())
			for _, item := range out.Items() {
				// A failed trace that is waiting at a reload has to go, with or without its key.
				if key := item.Attributes[fleet.SessionKey]; key != "" || item.IsHistory() || item.Attributes["otelsketch.rescued_by"] == "" {
					require.Equal(t, visits[item.TraceID], key)
				}
			}
		})
	}
}

func TestFailedSessionsAreWholeOnThreeCollectorsAcrossReloads(t *testing.T) {
	t.Parallel()
	tier := func(size int, next []*harness.Collector, configs func() []string) (collectors []*harness.Collector, backends []*backend.Backend) {
		var hostnames []string
		for _, c := range next {
			hostnames = append(hostnames, strconv.Quote(c.GRPC))
		}
		for range size {
			all := configs()
			if next != nil {
				all = append(all, "exporters: {load_balancing: {protocol: {otlp: {timeout: 1m}}, resolver: {static: {hostnames: ["+strings.Join(hostnames, ",")+"]}}}}")
			}
			c, out := start(t, all...)
			collectors, backends = append(collectors, c), append(backends, out)
		}
		return collectors, backends
	}
	last, backends := tier(3, nil, func() []string {
		return []string{example(t, "tiers/sessions-rescue.yaml"), sketch("sampling: {rescue: {slower_than: 1h, look_back: 1h}}")}
	})
	keys, _ := tier(2, last, func() []string { return []string{example(t, "tiers/sessions-keys.yaml"), patientWait, storageIn(t)} })
	agents, _ := tier(1, keys, func() []string { return []string{example(t, "tiers/sessions-agent.yaml")} })

	visits, want := failingShop(t, []string{agents[0].HTTP}, func(step int) {
		time.Sleep(time.Second) // So that the reloads find items waiting, and not still in an exporter's batch.
		for _, c := range [][]*harness.Collector{nil, keys, last}[step] {
			require.NoError(t, c.Reload())
		}
	})
	items := func() []backend.Item {
		return slices.Concat(backends[0].Items(), backends[1].Items(), backends[2].Items())
	}
	// An exporter that is shut down gives up on a request that it is waiting to retry.
	harness.Await(t, "the items at the backends", true, func() bool { return len(items()) >= len(want)*3*(fleet.SpansPerVisit+fleet.LogsPerVisit) })
	for _, c := range slices.Concat(agents, keys, last) {
		c.Stop()
	}
	assertRescued(t, visits, want, items())
	for _, out := range backends {
		require.NotEmpty(t, out.Items(), "each has work")
	}
	for _, item := range items() {
		require.Equal(t, visits[item.TraceID], item.Attributes[fleet.SessionKey])
	}
}

func TestATraceWithAPlaceholderKeyIsRoutedByItsID(t *testing.T) {
	t.Parallel()
	c, out := start(t, example(t, "tiers/sessions-keys.yaml"), storageIn(t), sketch("sampling: {wait: 0s}"),
		"service: {pipelines: {traces: {exporters: [otlp_http]}, logs: {exporters: [otlp_http]}}}")
	service := harness.Service(t, c.Sender("web", 0))
	keys := append(sampler.DefaultPlaceholders(), "NULL", "", "nonesuch")
	for _, key := range keys {
		ctx, span := service.Start(t.Context(), "step", trace.WithAttributes(attribute.String(fleet.SessionKey, key)))
		service.Log(ctx, "step", attribute.String(fleet.SessionKey, key))
		span.End()
	}
	require.NoError(t, service.Flush(t.Context()))
	c.Stop()

	require.Len(t, out.Items(), 2*len(keys))
	for _, item := range out.Items() {
		want := item.TraceID
		if item.Attributes[fleet.SessionKey] == "nonesuch" {
			want = "nonesuch"
		}
		assert.Equal(t, want, item.Attributes["routing.key"], item.Attributes[fleet.SessionKey])
	}
}

func TestWaitingItemsAndTheLookBackSurviveSIGKILL(t *testing.T) {
	t.Parallel()
	c, out := start(t, harness.Pipelines, storageIn(t), "service: {extensions: [file_storage]}",
		sketch("storage: file_storage\nsampling: {percentage: 10, wait: 10m, rescue: {look_back: 1h}}"))
	visits, want := failingShop(t, []string{c.HTTP}, func(step int) {
		if step == 2 {
			time.Sleep(6 * time.Second)
			c.Kill()
			c.Restart()
		}
	})
	harness.Await(t, "the items at the backend", true, func() bool { return len(out.Items()) >= len(want)*3*(fleet.SpansPerVisit+fleet.LogsPerVisit) })
	c.Stop()
	assertRescued(t, visits, want, out.Items())
}
