// Package e2e tests the built collector from outside. Run it with `make test-e2e`, which builds the binaries first.
package e2e

import (
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
	"github.com/otelsketch/otelsketch/internal/testkit/collector"
	"github.com/otelsketch/otelsketch/internal/testkit/exact"
)

const (
	distribution  = "../bin/otelcol-sketch"
	testCollector = "../bin/otelcol-test"

	duration = "http.server.request.duration"

	oneWindow    = "processors: {sketch: {interval: " + collector.OneWindow + "}}"
	shortWindows = "processors: {sketch: {interval: 200ms}}"
)

// start runs the distribution with a new backend.
func start(t *testing.T, configs ...string) (*harness.Collector, *backend.Backend) {
	t.Helper()
	out := harness.Backend(t)
	return harness.Start(t, distribution, out, configs...), out
}

// sketch returns a config for the processor, given its options as YAML with no indent.
func sketch(options string) string {
	return "processors:\n  sketch:" + strings.ReplaceAll("\n"+options, "\n", "\n    ")
}

// storageIn keeps the state of file_storage in a new folder.
func storageIn(t *testing.T) string {
	return "extensions: {file_storage: {directory: " + strconv.Quote(t.TempDir()) + "}}"
}

func example(t *testing.T, name string) string {
	t.Helper()
	config, err := os.ReadFile(filepath.Join("../examples", name))
	require.NoError(t, err)
	return string(config)
}

// latencies returns log-normal durations around 80 ms, in seconds.
func latencies(seed uint64, n int) []float64 {
	random := rand.New(rand.NewPCG(seed, 0))
	values := make([]float64, n)
	for i := range values {
		values[i] = 0.08 * math.Exp(random.NormFloat64())
	}
	return values
}

// report records durations and exports them.
func report(t *testing.T, pod *fleet.Pod, seconds []float64, attributes ...attribute.KeyValue) {
	t.Helper()
	for _, value := range seconds {
		pod.Record(t.Context(), duration, "s", value, attributes...)
	}
	harness.Export(t, pod)
}

func customer(id string) attribute.KeyValue { return attribute.String("customer.id", id) }

// awaitTotal waits until the backend has counted so many durations.
func awaitTotal(t *testing.T, out *backend.Backend, total int) {
	t.Helper()
	harness.Await(t, "the total at the backend", float64(total), func() float64 { return out.Points().Named(duration).Total() })
}

func defaultQuantiles() []float64 { return []float64{0.5, 0.9, 0.95, 0.99} }

// worstError returns the largest relative error of estimate over the quantiles.
func worstError(values, quantiles []float64, estimate func(q float64) float64) (worst float64) {
	for _, q := range quantiles {
		worst = max(worst, exact.Error(exact.Quantile(values, q), estimate(q)))
	}
	return worst
}

// assertRanking checks a ranking's bounds, added up over its windows, against the true weights.
func assertRanking(t *testing.T, points backend.Points, name, label string, truth map[string]float64) {
	t.Helper()
	upper, lower := points.Named(name).TotalBy(label), points.Named(name+".lower_bound").TotalBy(label)
	listed := points.Named(name).By(label)
	unlisted := points.Named(name + ".unlisted_max")
	total := 0.0
	for value, weight := range truth {
		total += weight
		atMost := upper[value]
		for _, window := range unlisted {
			if !slices.ContainsFunc(listed[value], func(p backend.Point) bool { return p.Time == window.Time }) {
				atMost += window.Value
			}
		}
		require.LessOrEqual(t, lower[value], weight, value)
		require.GreaterOrEqual(t, atMost, weight, value)
	}
	assert.Equal(t, total, points.Named(name+".total").Total())
}

// assertSessions checks that exactly the sessions which the hash picks arrived, whole.
func assertSessions(t *testing.T, visits fleet.Visits, outcome fleet.Outcome, percentage float64) {
	t.Helper()
	var want []string
	for _, session := range slices.Compact(slices.Sorted(maps.Values(visits))) {
		if exact.Kept(session, percentage) {
			want = append(want, session)
		}
	}
	require.NotEmpty(t, want)
	assert.ElementsMatch(t, want, outcome.Kept, "kept")
	assert.ElementsMatch(t, want, outcome.Whole, "whole")
}
