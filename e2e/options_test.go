package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
	"github.com/otelsketch/otelsketch/internal/testkit/exact"
)

// mergeOnce has four pods report the values between them, and returns the output of a rule with the given options.
func mergeOnce(t *testing.T, options string, format fleet.Format, values []float64) backend.Points {
	t.Helper()
	c, out := start(t, harness.Pipelines, oneWindow, sketch("merge: [{metrics: ["+duration+"], group_by: [service.name], "+options+"}]"))
	for n, part := range slices.Collect(slices.Chunk(values, len(values)/4)) {
		report(t, harness.Pod(t, c.Sender("shop", n), format), part)
	}
	c.Stop()
	return out.Points().Disjoint()
}

func TestExplicitHistogramIsExactOnSharedBounds(t *testing.T) {
	t.Parallel()
	values, bounds := latencies(1, 4000), fleet.HTTPBounds()
	merged := mergeOnce(t, "outputs: [explicit_histogram]", fleet.Format{Bounds: bounds}, values)

	require.Len(t, merged, 1)
	assert.Equal(t, bounds, merged[0].Explicit.ExplicitBounds().AsRaw())
	assert.Equal(t, exact.Buckets(bounds, values), merged[0].Explicit.BucketCounts().AsRaw())
	assert.Equal(t, slices.Min(values), merged[0].Explicit.Min())
	assert.Equal(t, slices.Max(values), merged[0].Explicit.Max())
}

func TestSummaryHoldsTheQuantilesCountAndSum(t *testing.T) {
	t.Parallel()
	values := latencies(2, 4000)
	summary := mergeOnce(t, "outputs: [summary], quantiles: [0.25, 0.999]", fleet.Format{}, values).Named(duration + ".summary")

	require.Len(t, summary, 1)
	assert.Equal(t, 4000.0, summary.Total())
	assert.InEpsilon(t, exact.Sum(values), summary.Sum(), 1e-9)
	got := map[float64]float64{}
	for _, at := range summary[0].Summary.QuantileValues().All() {
		got[at.Quantile()] = at.Value()
	}
	assert.LessOrEqual(t, worstError(values, []float64{0.25, 0.999}, func(q float64) float64 { return got[q] }), 0.01)
}

func TestQuantileBoundsAreTheSourceBucket(t *testing.T) {
	t.Parallel()
	values, bounds := latencies(3, 4000), fleet.HTTPBounds()
	points := mergeOnce(t, "outputs: [quantiles, quantile_bounds]", fleet.Format{Bounds: bounds}, values)

	for _, q := range defaultQuantiles() {
		bucket, _ := slices.BinarySearch(bounds, exact.Quantile(values, q))
		lower, upper := points.Named(duration+".quantile.lower_bound").Quantile(q), points.Named(duration+".quantile.upper_bound").Quantile(q)
		for _, inside := range []float64{exact.Quantile(values, q), points.Named(duration + ".quantile").Quantile(q)} {
			assert.True(t, lower <= inside && inside <= upper, "q%v: %v is outside [%v, %v]", q, inside, lower, upper)
		}
		assert.InEpsilon(t, bounds[bucket-1], lower, 0.011, "q%v", q)
		assert.InEpsilon(t, bounds[bucket], upper, 0.011, "q%v", q)
	}
}

func TestMaxBucketsShrinksTheHistogramButNotTheQuantiles(t *testing.T) {
	t.Parallel()
	values := latencies(4, 4000)
	points := mergeOnce(t, "max_buckets: 40", fleet.Format{}, values)

	merged := points.Named(duration)
	require.Len(t, merged, 1)
	assert.InDelta(t, 30, merged[0].Exponential.Positive().BucketCounts().Len(), 10, "as fine as fits")
	assert.Equal(t, 4000.0, merged.Total())
	assert.LessOrEqual(t, worstError(values, defaultQuantiles(), points.Named(duration+".quantile").Quantile), 0.01)
}

func TestKeepInputForwardsTheSourcesBesideTheSketch(t *testing.T) {
	t.Parallel()
	points := mergeOnce(t, "keep_input: true", fleet.Format{}, latencies(5, 400))

	assert.Equal(t, map[string]float64{"shop-0": 100, "shop-1": 100, "shop-2": 100, "shop-3": 100}, points.Named(duration).TotalBy("k8s.pod.name"))
	assert.Equal(t, map[string]float64{"": 400}, points.Named(duration+".sketch").TotalBy("k8s.pod.name"))
}

func TestUnitMergesMillisecondsWithSeconds(t *testing.T) {
	t.Parallel()
	c, out := start(t, harness.Pipelines, oneWindow, sketch("merge: [{metrics: ["+duration+"], group_by: [service.name], unit: s}]"))
	values := latencies(6, 4000)
	report(t, harness.Pod(t, c.Sender("shop", 0), fleet.Format{}), values[:2000])
	older := harness.Pod(t, c.Sender("shop", 1), fleet.Format{})
	for _, seconds := range values[2000:] {
		older.Record(t.Context(), duration, "ms", 1000*seconds)
	}
	harness.Export(t, older)
	c.Stop()

	merged := out.Points().Named(duration).Disjoint()
	require.Len(t, merged, 1)
	assert.Equal(t, "s", merged[0].Unit)
	assert.Equal(t, 4000.0, merged.Total())
	assert.InEpsilon(t, exact.Sum(values), merged.Sum(), 1e-9)
	assert.LessOrEqual(t, worstError(values, defaultQuantiles(), out.Points().Named(duration+".quantile").Quantile), 0.01)
}

func TestTheSlowestExemplarSurvives(t *testing.T) {
	t.Parallel()
	c, out := start(t, harness.Pipelines, oneWindow, mergeByService)
	service := harness.Service(t, c.Sender("shop", 0))
	values, traces := latencies(7, 50), map[float64]string{}
	for n, seconds := range values {
		pod := harness.Pod(t, c.Sender("shop", n), fleet.Format{})
		ctx, span := service.Start(t.Context(), "request")
		pod.Record(ctx, duration, "s", seconds)
		traces[seconds] = span.SpanContext().TraceID().String()
		harness.Export(t, pod)
	}
	c.Stop()

	merged := out.Points().Named(duration).Disjoint()
	require.Len(t, merged, 1)
	var kept []float64
	for _, exemplar := range merged[0].Exponential.Exemplars().All() {
		kept = append(kept, exemplar.DoubleValue())
		assert.Equal(t, fmt.Sprint("shop-", slices.Index(values, exemplar.DoubleValue())), exemplar.FilteredAttributes().AsRaw()["k8s.pod.name"])
		assert.Equal(t, traces[exemplar.DoubleValue()], exemplar.TraceID().String())
	}
	assert.Contains(t, kept, slices.Max(values))
	assert.Less(t, len(kept), 10)
}

// sendCustomers has a pod report requests from a long tail of customers, and returns how many each made.
func sendCustomers(t *testing.T, c *harness.Collector, exports int) map[string]float64 {
	t.Helper()
	customers := rand.NewZipf(rand.New(rand.NewPCG(3, 4)), 1.1, 1, 1_000_000)
	pod := harness.Pod(t, c.Sender("shop", 0), fleet.Format{Delta: true, Bounds: fleet.HTTPBounds()})
	truth := map[string]float64{}
	for seed := range uint64(exports) {
		for _, seconds := range latencies(seed, 2000) {
			id := fmt.Sprint("customer-", customers.Uint64())
			pod.Record(t.Context(), duration, "s", seconds, customer(id))
			truth[id]++
		}
		harness.Export(t, pod)
	}
	return truth
}

func TestKeepTopGivesSeriesToTheHeaviestAndKeepsTheTotal(t *testing.T) {
	t.Parallel()
	c, out := start(t, example(t, "top-customers.yaml"), oneWindow)
	truth := sendCustomers(t, c, 50)
	c.Stop()

	merged := out.Points().Named(duration)
	assert.Equal(t, 100_000.0, merged.Total())
	assert.Len(t, merged.Series(), 101)
	kept := merged.TotalBy("customer.id")
	assert.Positive(t, kept["_other"])
	found, hundredth := 0, truth[exact.Top(truth, 100)[99]]
	for id, count := range kept {
		if id != "_other" {
			assert.LessOrEqual(t, count, truth[id], id)
		}
		if truth[id] >= hundredth {
			found++
		}
	}
	assert.GreaterOrEqual(t, found, 98)
	assertRanking(t, out.Points(), "top.customers.by_requests", "customer.id", truth)
	t.Logf("%d of the 100 series belong to the true top 100 of %d customers", found, len(truth))
}

func TestRankingBoundsHoldAtAnyCountMinSize(t *testing.T) {
	t.Parallel()
	c, out := start(t, harness.Pipelines, mergeByService, shortWindows, sketch(`
top_k:
  - {name: by_error, metrics: ["*"], attributes: [customer.id], count_min: {error: 0.001, probability: 0.01}}
  - {name: tiny, metrics: ["*"], attributes: [customer.id], count_min: {width: 8, depth: 1}}`))
	truth := sendCustomers(t, c, 10)
	c.Stop()

	assertRanking(t, out.Points(), "by_error", "customer.id", truth)
	assertRanking(t, out.Points(), "tiny", "customer.id", truth)
	assert.Equal(t, exact.Top(truth, 3), exact.Top(out.Points().Named("by_error").TotalBy("customer.id"), 3))
}

func TestUnmergeablePointCostsNothingElseInItsRequest(t *testing.T) {
	t.Parallel()
	const request = `{"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": "` + duration + `", "histogram": {
		"aggregationTemporality": 1, "dataPoints": [
		{"timeUnixNano": 1, "count": 5, "explicitBounds": [1, 2], "bucketCounts": [1, 3, 1]},
		{"timeUnixNano": 1, "count": 3, "explicitBounds": [2, 1], "bucketCounts": [1, 1, 1],
		 "attributes": [{"key": "shape", "value": {"stringValue": "unsorted"}}]}]}}]}]}]}`
	for mode, want := range map[string]map[string]float64{
		"refuse": {"": 5},
		"pass":   {"": 5, "unsorted": 3},
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			c, out := start(t, harness.Pipelines, mergeByService, sketch("unmergeable: "+mode))
			status, answer := c.PostMetrics(request)
			c.Stop()

			assert.Equal(t, http.StatusOK, status, "a request that was accepted in part is a success: %s", answer)
			assert.Contains(t, c.Log(), "bounds")
			assert.Equal(t, want, out.Points().Named(duration).TotalBy("shape"))
		})
	}
}
