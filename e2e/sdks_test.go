package e2e

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

// runSDK runs a program that reports to a new collector. It returns what that observed, what came out, and the collector's log.
func runSDK(t *testing.T, interpreter, script string, args ...string) (observed, counted float64, log string) {
	t.Helper()
	c, out := start(t, harness.Pipelines, oneWindow, sketch("merge: [{metrics: ["+duration+"], group_by: [service.name]}]"))
	printed, err := exec.CommandContext(t.Context(), interpreter, append([]string{"testdata/sdk/" + script, "http://" + c.HTTP + "/v1/metrics"}, args...)...).Output()
	require.NoError(t, err)
	observed, err = strconv.ParseFloat(strings.TrimSpace(string(printed)), 64)
	require.NoError(t, err)
	c.Stop()
	return observed, out.Points().Named(duration).Total(), c.Log()
}

func skipWithout(t *testing.T, what string, probe ...string) {
	t.Helper()
	if exec.CommandContext(t.Context(), probe[0], probe[1:]...).Run() != nil {
		t.Skip(what, "is not installed")
	}
}

func TestPythonWorkers(t *testing.T) {
	t.Parallel()
	skipWithout(t, "the Python SDK", "python3", "-c", "import opentelemetry.sdk, opentelemetry.exporter.otlp.proto.http")
	for _, when := range []string{"own", "before"} {
		t.Run(when, func(t *testing.T) {
			t.Parallel()
			observed, counted, log := runSDK(t, "python3", "workers.py", when)
			assert.Equal(t, observed, counted)
			assert.NotContains(t, log, "\twarn\t")
		})
	}
	t.Run("after", func(t *testing.T) {
		t.Parallel()
		// They share a start time too, so only the busiest counts: half of all.
		observed, counted, log := runSDK(t, "python3", "workers.py", "after")
		assert.GreaterOrEqual(t, counted, observed/2)
		assert.LessOrEqual(t, counted, observed)
		assert.Contains(t, log, "Give each process or worker its own service.instance.id, after any fork")
	})
}

func TestNodeReplicasWithNoInstanceID(t *testing.T) {
	t.Parallel()
	skipWithout(t, "the Node.js SDK", "node", "-e", `require("@opentelemetry/exporter-metrics-otlp-http")`)
	observed, counted, _ := runSDK(t, "node", "replicas.js")
	assert.Equal(t, observed, counted)
}
