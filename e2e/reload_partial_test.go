package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

func TestAShutdownSendsWaitingItemsAndEndsGaugesAfterAReloadOfReceiversOnly(t *testing.T) {
	t.Parallel()
	c, out := start(t, harness.Pipelines, oneWindow, harness.Gates("service.partialReload"),
		sketch("merge: [{metrics: [queue], gauges: sum}]"),
		sketch("sampling: {keys: [absent], percentage: 10, wait: 10m, missing_key: keep}"))
	require.NoError(t, syscall.Kill(c.PID(), syscall.SIGHUP))
	harness.Await(t, "the partial reload", true, func() bool { return strings.Contains(c.Log(), "partial receiver reload") })

	const visits = 20
	harness.Browse(t, fleet.ShopConfig{Addresses: []string{c.HTTP}}, visits, 1)
	c.PostMetrics(`{"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": "queue", "gauge": {"dataPoints": [{"asInt": "5"}]}}]}]}]}`)
	c.Stop()
	gauge := out.Points()
	require.Len(t, gauge, 2)
	require.True(t, gauge[1].Ended)
	require.Len(t, out.Items(), visits*(fleet.SpansPerVisit+fleet.LogsPerVisit))
}
