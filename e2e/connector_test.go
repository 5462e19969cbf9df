package e2e

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
	"github.com/otelsketch/otelsketch/internal/testkit/collector"
	"github.com/otelsketch/otelsketch/internal/testkit/dataset"
	"github.com/otelsketch/otelsketch/internal/testkit/exact"
)

const besideSpanMetrics = `
connectors:
  sketch:
    interval: ` + collector.OneWindow + `
    merge: [{metrics: [span.duration], group_by: [span.name]}]
  span_metrics/default: {namespace: default, metrics_flush_interval: 500ms, histogram: {unit: s}}
  span_metrics/exponential: {namespace: exponential, metrics_flush_interval: 500ms, histogram: {unit: s, exponential: {max_size: 160}}}
service:
  pipelines:
    traces: {receivers: [otlp], exporters: [sketch, span_metrics/default, span_metrics/exponential]}
    metrics: {receivers: [sketch, span_metrics/default, span_metrics/exponential], exporters: [otlp_http]}
`

func TestConnectorIsWithinOnePercentForEveryOperation(t *testing.T) {
	t.Parallel()
	operations, milliseconds := dataset.Column(t, "boutique_spans", "operation"), dataset.Numbers(t, dataset.Column(t, "boutique_spans", "duration_ms"))
	out := harness.Backend(t)
	c := harness.Start(t, testCollector, out, besideSpanMetrics)
	service := harness.Service(t, c.Sender("boutique", 0))
	truth := map[string][]float64{}
	for i, operation := range operations {
		began, took := time.Now(), time.Duration(milliseconds[i]*float64(time.Millisecond))
		_, span := service.Start(t.Context(), operation, trace.WithTimestamp(began))
		span.End(trace.WithTimestamp(began.Add(took)))
		truth[operation] = append(truth[operation], took.Seconds())
		if i%5000 == 0 || i == len(operations)-1 {
			require.NoError(t, service.Flush(t.Context()))
		}
	}
	for _, name := range []string{"default.duration", "exponential.duration"} {
		harness.Await(t, name, float64(len(operations)), func() float64 { return out.Points().Named(name).Total() })
	}
	c.Stop()

	errors := map[string][]float64{}
	byOperation := out.Points().By("span.name")
	for operation, values := range truth {
		points := byOperation[operation]
		assert.Equal(t, float64(len(values)), points.Named("span.duration").Total(), operation)
		coarse := points.Named("default.duration").Disjoint()[0].Explicit
		for method, estimate := range map[string]func(float64) float64{
			"sketch, gauges":            points.Named("span.duration.quantile").Quantile,
			"sketch, buckets":           points.Named("span.duration").BucketQuantile,
			"span_metrics, exponential": points.Named("exponential.duration").BucketQuantile,
			"span_metrics, default": func(q float64) float64 {
				return exact.Interpolate(coarse.ExplicitBounds().AsRaw(), coarse.BucketCounts().AsRaw(), q)
			},
		} {
			for _, q := range defaultQuantiles() {
				errors[method] = append(errors[method], exact.Error(exact.Quantile(values, q), estimate(q)))
			}
		}
	}
	assert.LessOrEqual(t, slices.Max(errors["sketch, gauges"]), 0.01)
	assert.LessOrEqual(t, slices.Max(errors["sketch, buckets"]), 0.01)
	for method, all := range errors {
		t.Logf("%s: median error %.2f%%, worst %.2f%%, over %d operations", method, 100*exact.Quantile(all, 0.5), 100*slices.Max(all), len(truth))
	}
}

func TestConnectorBeforeTheSamplerCountsEverything(t *testing.T) {
	t.Parallel()
	const calls, tokens = 3000, "gen_ai.usage.output_tokens"
	c, out := start(t, example(t, "connector.yaml"), "connectors: {sketch/measure: {interval: "+collector.OneWindow+"}}")
	service := harness.Service(t, c.Sender("chat", 0))
	var used []float64
	byCustomer, kept := map[string]float64{}, 0
	for i, size := range latencies(0, calls) {
		session, id, count := fmt.Sprint("session-", i), fmt.Sprint("customer-", i%97), math.Ceil(size*4000)
		ctx, span := service.Start(t.Context(), "complete",
			trace.WithAttributes(attribute.String(fleet.SessionKey, session), customer(id), attribute.Int(tokens, int(count))))
		service.Log(ctx, "completed")
		span.End()
		used = append(used, count)
		byCustomer[id] += count
		if exact.Kept(session, 10) {
			kept++
		}
	}
	require.NoError(t, service.Flush(t.Context()))
	c.Stop()

	points := out.Points()
	for _, name := range []string{"span.duration", "log.records", tokens} {
		assert.Equal(t, float64(calls), points.Named(name).Total(), name)
	}
	assert.Equal(t, exact.Sum(used), points.Named(tokens).Sum())
	assert.LessOrEqual(t, worstError(used, defaultQuantiles(), points.Named(tokens+".quantile").Quantile), 0.01)
	assertRanking(t, points, "top.customers.by_tokens", "customer.id", byCustomer)
	assert.Len(t, out.Items(), 2*kept)
}

func TestConnectorAfterTheSamplerWeightsByAdjustedCount(t *testing.T) {
	t.Parallel()
	c, out := start(t, sketch("sampling: {percentage: 25}"), patientWait, `
connectors:
  sketch:
    merge: [{metrics: [span.duration, log.records], group_by: []}]
service:
  pipelines:
    traces: {receivers: [otlp], processors: [sketch], exporters: [sketch, otlp_http]}
    logs: {receivers: [otlp], processors: [sketch], exporters: [sketch, otlp_http]}
    metrics: {receivers: [sketch], exporters: [otlp_http]}`)
	visits := harness.Browse(t, fleet.ShopConfig{Addresses: []string{c.HTTP}}, 400, 1)
	c.Stop()

	outcome := visits.Outcome(out.Items())
	assertSessions(t, visits, outcome, 25)
	assert.Equal(t, float64(4*len(outcome.Whole)*fleet.SpansPerVisit), out.Points().Named("span.duration").Total())
	assert.Equal(t, float64(4*len(outcome.Whole)*fleet.LogsPerVisit), out.Points().Named("log.records").Total())
}
