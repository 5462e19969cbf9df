package e2e

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
	"github.com/otelsketch/otelsketch/internal/testkit/exact"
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
