package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

func TestGaugesEndAtAStopAndNotAtAReload(t *testing.T) {
	t.Parallel()
	c, out := start(t, harness.Pipelines, oneWindow, sketch("merge: [{metrics: [queue], gauges: sum}]"))
	status, _ := c.PostMetrics(`{"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": "queue", "gauge": {"dataPoints": [{"asInt": "5"}]}}]}]}]}`)
	require.Equal(t, http.StatusOK, status)
	c.Reconfigure("{}")
	c.Stop()
	var ended []bool
	for _, p := range out.Points() {
		ended = append(ended, p.Ended)
	}
	assert.Equal(t, []bool{false, false, true}, ended, "at the reload, at the stop, and the end")
}
