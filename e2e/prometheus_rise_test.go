package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

// everyKindOfTotal has a scrape or two in each half of a window.
const everyKindOfTotal = `
processors:
  sketch:
    interval: 4s
    merge:
      - {metrics: [classic], group_by: [service.name], outputs: [explicit_histogram], bounds: [1, 2, 3, 4]}
      - {metrics: ["*"], group_by: [service.name], outputs: [exponential_histogram]}
service:
  pipelines:
    metrics: {receivers: [otlp], processors: [sketch], exporters: [%s]}
`

// startWithPrometheus runs a collector that a real Prometheus scrapes, or that writes to one.
func startWithPrometheus(t *testing.T, scraped bool) (*harness.Collector, prometheus) {
	t.Helper()
	target := harness.FreeAddress(t)
	server := startPrometheus(t, target)
	if scraped {
		c, _ := start(t, fmt.Sprintf(everyKindOfTotal, "prometheus"), fmt.Sprintf("exporters: {prometheus: {endpoint: %q}}", target))
		server.awaitScrape(t, "up", 1)
		return c, server
	}
	server.awaitScrape(t, "up", 0)
	return harness.Start(t, testCollector, harness.Backend(t), fmt.Sprintf(everyKindOfTotal, "prometheus_remote_write"),
		fmt.Sprintf("exporters: {prometheus_remote_write: {endpoint: %q}}", "http://"+string(server)+"/api/v1/write")), server
}

func TestPrometheusSeesTheFirstRiseAndTakesEveryExemplar(t *testing.T) {
	t.Parallel()
	for way, scraped := range map[string]bool{"scrape": true, "remote write": false} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			c, server := startWithPrometheus(t, scraped)
			service, pod := harness.Service(t, c.Sender("shop", 0)), harness.Pod(t, c.Sender("shop", 0), fleet.Format{Bounds: []float64{1, 2, 3, 4}})
			var traces []string
			// The order of time is neither that of the values nor its reverse.
			for _, value := range []float64{2.5, 0.5, 3.5, 1.5} {
				ctx, span := service.Start(t.Context(), "request")
				pod.Record(ctx, "classic", "", value)
				pod.Record(ctx, "native", "", value)
				traces = append(traces, span.SpanContext().TraceID().String())
			}
			ctx, span := service.Start(t.Context(), "request")
			pod.Add(ctx, "errors", 1)
			harness.Export(t, pod)

			for _, rise := range []string{"increase(errors_total[1m])", `increase(classic_bucket{le=~"1|1.0"}[1m])`, "histogram_count(increase(native[1m]))"} {
				server.awaitScrape(t, "("+rise+" >= bool 1)", 1)
			}
			want := map[string][]string{"errors_total": {span.SpanContext().TraceID().String()}, "classic_bucket": traces, "native": traces}
			if scraped {
				delete(want, "native") // Prometheus 2 reads no exemplars from a scraped native histogram.
			}
			for series, traces := range want {
				harness.Await(t, "exemplars of "+series, len(traces), func() int { return len(server.exemplarTraces(t, series)) })
				assert.ElementsMatch(t, traces, server.exemplarTraces(t, series), series)
			}
		})
	}
}

// exemplarTraces returns the trace of each exemplar that some series have stored.
func (p prometheus) exemplarTraces(t *testing.T, series string) (traces []string) {
	t.Helper()
	response, err := http.Get("http://" + string(p) + "/api/v1/query_exemplars?" + url.Values{"query": {series}}.Encode())
	require.NoError(t, err)
	defer response.Body.Close()
	var answer struct {
		Data []struct {
			Exemplars []struct{ Labels map[string]string }
		}
	}
	require.NoError(t, json.NewDecoder(response.Body).Decode(&answer))
	for _, found := range answer.Data {
		for _, exemplar := range found.Exemplars {
			traces = append(traces, exemplar.Labels["trace_id"])
		}
	}
	return traces
}
