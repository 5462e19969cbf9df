package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/otel/attribute"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
	"github.com/otelsketch/otelsketch/internal/testkit/dataset"
	"github.com/otelsketch/otelsketch/internal/testkit/exact"
)

func TestDemoCaptureCountsEveryObservationOnce(t *testing.T) {
	t.Parallel()
	capture := dataset.Text(t, "oteldemo_metrics.otlp.jsonl")
	for _, temporality := range []string{"cumulative", "delta"} {
		t.Run(temporality, func(t *testing.T) {
			t.Parallel()
			c, out := start(t, harness.Pipelines, shortWindows, sketch(`
first_point: count
temporality: `+temporality+`
merge: [{metrics: ["*"], group_by: [service.name]}]`))
			var in backend.Points
			for request := range strings.Lines(capture) {
				metrics, err := new(pmetric.JSONUnmarshaler).UnmarshalMetrics([]byte(request))
				require.NoError(t, err)
				in = append(in, backend.Flatten(metrics, "")...)
				status, answer := c.PostMetrics(request)
				require.Equal(t, http.StatusOK, status, answer)
			}
			c.Stop()

			metric := func(p backend.Point) string { return fmt.Sprint(p.Label("service.name"), " ", p.Name, " ", p.Unit) }
			ofType := func(kind pmetric.MetricType) func(backend.Point) bool {
				return func(p backend.Point) bool { return p.Type == kind }
			}
			sent, merged := in.Filter(ofType(pmetric.MetricTypeHistogram)), out.Points().Filter(ofType(pmetric.MetricTypeExponentialHistogram))
			require.Len(t, sent, 844)
			assert.Equal(t, sent.Total(), merged.Total())
			for name, want := range sent.Group(metric) {
				got := merged.Group(metric)[name]
				assert.Equal(t, want.Total(), got.Total(), name)
				assert.InDelta(t, want.Sum(), got.Sum(), want.Sum()*1e-9, name)
			}

			// Python reports gc_count, which falls, as a counter: it has no right total.
			counters := func(p backend.Point) bool { return p.Monotonic && !strings.HasSuffix(p.Name, ".gc_count") }
			mergedCounters := out.Points().Filter(counters).Group(metric)
			for name, want := range in.Filter(counters).Group(metric) {
				assert.InDelta(t, want.Total(), mergedCounters[name].Total(), want.Total()*1e-9, name)
			}
			t.Logf("%.0f observations; %d histogram series became %d", merged.Total(), len(sent.Series()), len(merged.Series()))
		})
	}
}

func TestRealLatenciesAreWithinOnePercent(t *testing.T) {
	t.Parallel()
	quantiles := []float64{0, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 0.999, 1}
	for _, set := range [][2]string{
		{"boutique_spans", "duration_ms"},
		{"jmeter_http", "duration_ms"},
		{"llmperf", "duration_ms"},
		{"llmperf", "ttft_ms"},
		{"azure_llm_conv", "context_tokens"},
		{"azure_llm_conv", "generated_tokens"},
		{"apache_access", "bytes"},
	} {
		t.Run(set[0]+"."+set[1], func(t *testing.T) {
			t.Parallel()
			values := dataset.Numbers(t, dataset.Column(t, set[0], set[1]))
			c, out := start(t, harness.Pipelines, oneWindow, sketch(
				`merge: [{metrics: [measured], group_by: [service.name], quantiles: `+strings.ReplaceAll(fmt.Sprint(quantiles), " ", ",")+`}]`))
			pods := make([]*fleet.Pod, 40)
			for i := range pods {
				pods[i] = harness.Pod(t, c.Sender("shop", i), fleet.Format{Delta: i%2 == 0})
			}
			for part := range slices.Chunk(values, len(values)/3+1) {
				for i, value := range part {
					pods[i%len(pods)].Record(t.Context(), "measured", "", value)
				}
				harness.Export(t, pods...)
			}
			c.Stop()

			merged := out.Points().Named("measured").Disjoint()
			require.Len(t, merged, 1)
			assert.Equal(t, float64(len(values)), merged.Total())
			assert.InEpsilon(t, exact.Sum(values), merged.Sum(), 1e-9)
			inGauges := worstError(values, quantiles, out.Points().Named("measured.quantile").Quantile)
			inBuckets := worstError(values, quantiles, merged.BucketQuantile)
			assert.LessOrEqual(t, inGauges, 0.01)
			assert.LessOrEqual(t, inBuckets, 0.01)
			t.Logf("worst error: %.2f%% in the gauges, %.2f%% in the buckets", 100*inGauges, 100*inBuckets)
		})
	}
}

func TestRealKeysGiveTheTrueTopTen(t *testing.T) {
	t.Parallel()
	for _, set := range [][2]string{{"web07_keys", "key"}, {"apache_access", "client"}, {"apache_access", "url"}} {
		t.Run(set[0]+"."+set[1], func(t *testing.T) {
			t.Parallel()
			keys := dataset.Column(t, set[0], set[1])
			c, out := start(t, harness.Pipelines, oneWindow, sketch(`
merge: [{metrics: [requests], group_by: []}]
top_k: [{name: top, metrics: [requests], attributes: [key]}]`))
			pod := harness.Pod(t, c.Sender("web", 0), fleet.Format{Delta: true})
			truth := map[string]float64{}
			for part := range slices.Chunk(keys, 500) {
				for _, key := range part {
					pod.Add(t.Context(), "requests", 1, attribute.String("key", key))
					truth[key]++
				}
				harness.Export(t, pod)
			}
			c.Stop()

			listed := out.Points().Named("top").TotalBy("key")
			assert.ElementsMatch(t, exact.Top(truth, 10), slices.Collect(maps.Keys(listed)))
			assertRanking(t, out.Points(), "top", "key", truth)
			assert.Equal(t, float64(len(keys)), out.Points().Named("requests").Total())
			worst := 0.0
			for key, weight := range listed {
				worst = max(worst, exact.Error(truth[key], weight))
			}
			t.Logf("%d distinct keys; worst error of a listed weight %.2f%%", len(truth), 100*worst)
		})
	}
}
