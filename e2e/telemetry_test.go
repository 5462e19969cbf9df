package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

// The collector's Prometheus endpoint leaves out scopes, and fails as a whole if two series are alike.
func TestOwnMetricsTellComponentsApart(t *testing.T) {
	t.Parallel()
	c, _ := start(t, harness.Pipelines, `
processors:
  sketch: {merge: [{metrics: [a]}], sampling: {percentage: 10}, limits: {max_series: 1, max_traces: 2}}
  sketch/second: {merge: [{metrics: [b]}], sampling: {percentage: 5}, limits: {max_series: 3, max_traces: 4}}
connectors:
  sketch: {merge: [{metrics: ["*"]}], limits: {max_series: 5}}
service:
  pipelines:
    metrics/again: {receivers: [otlp], processors: [sketch], exporters: [otlp_http]}
    metrics/second: {receivers: [sketch], processors: [sketch/second], exporters: [otlp_http]}
    traces/second: {receivers: [otlp], processors: [sketch/second], exporters: [sketch]}
    logs/second: {receivers: [otlp], exporters: [sketch]}`)
	c.Stop()
	address := harness.FreeAddress(t)
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	c.Restart(fmt.Sprintf("service: {telemetry: {metrics: {level: normal, readers: [{pull: {exporter: {prometheus: {host: %s, port: %s}}}}]}}}", host, port))

	response, err := http.Get("http://" + address + "/metrics")
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%.500s", page)

	var capacities []string
	for line := range strings.Lines(string(page)) {
		rest, ok := strings.CutPrefix(strings.TrimSpace(line), "otelcol_sketch_limit_capacity")
		if ok && (strings.Contains(rest, `"max_series"`) || strings.Contains(rest, `"max_traces"`)) {
			capacities = append(capacities, rest)
		}
	}
	assert.ElementsMatch(t, []string{
		`{component="processor/sketch",limit="max_series"} 1`,
		`{component="processor/sketch",limit="max_traces"} 2`,
		`{component="processor/sketch/second",limit="max_series"} 3`,
		`{component="processor/sketch/second",limit="max_traces"} 4`,
		`{component="connector/sketch:traces",limit="max_series"} 5`,
		`{component="connector/sketch:logs",limit="max_series"} 5`,
	}, capacities)
}
