package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
	"github.com/otelsketch/otelsketch/internal/testkit/exact"
)

// prometheus is the address of a real server.
type prometheus string

func startPrometheus(t *testing.T, target string) prometheus {
	t.Helper()
	if _, err := exec.LookPath("prometheus"); err != nil {
		t.Skip("prometheus is not installed")
	}
	address := harness.FreeAddress(t)
	config := harness.WriteFile(t, "prometheus.yml", fmt.Sprintf(
		"scrape_configs: [{job_name: collector, scrape_interval: 1s, honor_labels: true, static_configs: [{targets: [%q]}]}]", target))
	server := exec.CommandContext(t.Context(), "prometheus", "--config.file", config, "--web.listen-address", address,
		"--storage.tsdb.path", t.TempDir(), "--enable-feature=native-histograms,exemplar-storage", "--web.enable-remote-write-receiver", "--log.level=warn")
	server.Stderr = t.Output()
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	return prometheus(address)
}

// query returns the one number that an expression gives, or NaN. An empty time means now.
func (p prometheus) query(expression, at string) float64 {
	response, err := http.Get("http://" + string(p) + "/api/v1/query?" + url.Values{"query": {expression}, "time": {at}}.Encode())
	if err != nil {
		return math.NaN()
	}
	defer response.Body.Close()
	var answer struct {
		Data struct {
			Result []struct{ Value [2]json.Number }
		}
	}
	if json.NewDecoder(response.Body).Decode(&answer) != nil || len(answer.Data.Result) != 1 {
		return math.NaN()
	}
	value, _ := answer.Data.Result[0].Value[1].Float64()
	return value
}

// awaitScrape waits until an expression has a value, and returns the time of a scrape that saw it, in seconds.
func (p prometheus) awaitScrape(t *testing.T, expression string, value int) (at float64) {
	t.Helper()
	harness.Await(t, expression, true, func() bool {
		at = p.query(fmt.Sprintf("timestamp(up) and on() (%s == %d)", expression, value), "")
		return at > 0
	})
	return at
}

func TestPrometheusAnswersRightlyAcrossAPodRestart(t *testing.T) {
	t.Parallel()
	const (
		name   = "http_server_request_duration_seconds"
		labels = `{job="shop", deployment_environment_name="production"}`
	)
	for _, kind := range []struct {
		example string
		format  fleet.Format
		// count is PromQL for the number of observations, given how to select a series.
		count    func(over func(series string) string) string
		series   string
		expected func(values []float64, q float64) (want, tolerance float64)
	}{
		{
			example: "prometheus.yaml", series: name,
			count: func(over func(string) string) string { return "histogram_count(" + over(name) + ")" },
			// Prometheus interpolates inside a bucket, which is 1.1% wide.
			expected: func(values []float64, q float64) (float64, float64) { return exact.Quantile(values, q), 0.011 },
		},
		{
			example: "prometheus-classic.yaml", series: name + "_bucket", format: fleet.Format{Bounds: fleet.HTTPBounds()},
			count: func(over func(string) string) string { return over(name + "_count") },
			expected: func(values []float64, q float64) (float64, float64) {
				return exact.Interpolate(fleet.HTTPBounds(), exact.Buckets(fleet.HTTPBounds(), values), q), 1e-6
			},
		},
	} {
		t.Run(kind.example, func(t *testing.T) {
			t.Parallel()
			target := harness.FreeAddress(t)
			server := startPrometheus(t, target)
			c, _ := start(t, example(t, "backends/"+kind.example), shortWindows, fmt.Sprintf("exporters: {prometheus: {endpoint: %q}}", target))
			total := kind.count(func(series string) string { return series + labels })
			steady, restarting := harness.Pod(t, c.Sender("shop", 0), kind.format), harness.Pod(t, c.Sender("shop", 1), kind.format)

			// These come before the range that is asked about, and would spoil its quantiles.
			// The small ones lift every `_bucket` series off zero, where Prometheus extrapolates differently.
			report(t, steady, slices.Repeat([]float64{3}, 500))
			report(t, restarting, slices.Repeat([]float64{0.001}, 500))
			from := server.awaitScrape(t, total, 1000)
			// With a round number, a quantile's rank falls between two items, and rounding in Prometheus picks either.
			values := latencies(8, 8001)
			report(t, steady, values[:2000])
			report(t, restarting, values[2000:4000])
			server.awaitScrape(t, total, 5000)
			report(t, harness.Pod(t, c.Sender("shop", 1), kind.format), values[4000:5000])
			report(t, steady, values[5000:])
			until := server.awaitScrape(t, total, 9001)

			// A range from one scrape to another, to the millisecond, leaves next to nothing to extrapolate.
			at := strconv.FormatFloat(until, 'f', 3, 64)
			increase := func(series string) string {
				return fmt.Sprintf("increase(%s%s[%.0fms])", series, labels, 1000*(until-from)+1)
			}
			assert.InEpsilon(t, len(values), server.query(kind.count(increase), at), 0.001)
			for _, q := range defaultQuantiles() {
				want, tolerance := kind.expected(values, q)
				got := server.query(fmt.Sprintf("histogram_quantile(%v, %s)", q, increase(kind.series)), at)
				assert.InEpsilon(t, want, got, tolerance, "q%v", q)
				t.Logf("q%v is %.2f%% from exact", q, 100*exact.Error(exact.Quantile(values, q), got))
			}
			t.Logf("increase %.1f of %d", server.query(kind.count(increase), at), len(values))
		})
	}
}

func TestEveryOutputReachesPrometheusUnderANameOfItsOwn(t *testing.T) {
	t.Parallel()
	target := harness.FreeAddress(t)
	server := startPrometheus(t, target)
	c, _ := start(t, example(t, "backends/prometheus.yaml"), fmt.Sprintf("exporters: {prometheus: {endpoint: %q, resource_constant_labels: {included: []}}}", target), sketch(`
interval: 5s
merge:
  - metrics: [`+duration+`]
    group_by: [service.name, deployment.environment.name]
    outputs: [exponential_histogram, quantiles, quantile_bounds, summary]
    quantiles: [0.5]
top_k: [{name: top.customers, metrics: ["*"], attributes: [customer.id], k: 1}]`))
	server.awaitScrape(t, "up", 1) // gauges last one window, so scraping must have begun
	pod := harness.Pod(t, c.Sender("shop", 0), fleet.Format{})
	for range 3 {
		pod.Record(t.Context(), duration, "s", 2, customer("big"))
	}
	report(t, pod, []float64{2}, customer("small"))

	const name = "http_server_request_duration"
	for expression, want := range map[string]int{
		name + `_quantile_seconds{job="shop", quantile="0.5"}`: 2,
		name + "_quantile_lower_bound_seconds":                 2,
		name + "_quantile_upper_bound_seconds":                 2,
		name + "_summary_seconds_count":                        4,
		`top_customers{customer_id="big"}`:                     3,
		`top_customers_lower_bound{customer_id="big"}`:         3,
		"top_customers_total":                                  4,
		"top_customers_unlisted_max":                           1,
	} {
		server.awaitScrape(t, "last_over_time("+expression+"[5m])", want)
	}
	server.awaitScrape(t, "histogram_count("+name+`_seconds) * on (job, instance) target_info{deployment_environment_name="production"}`, 4)
}
