package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

func TestAShutdownSendsWaitingItemsAfterAReloadOfReceiversOnly(t *testing.T) {
	t.Parallel()
	c, out := start(t, harness.Pipelines, sketch("sampling: {keys: [absent], percentage: 10, wait: 10m, missing_key: keep}"), harness.Gates("service.partialReload"))
	require.NoError(t, syscall.Kill(c.PID(), syscall.SIGHUP))
	harness.Await(t, "the partial reload", true, func() bool { return strings.Contains(c.Log(), "partial receiver reload") })

	const visits = 20
	harness.Browse(t, fleet.ShopConfig{Addresses: []string{c.HTTP}}, visits, 1)
	c.Stop()
	require.Len(t, out.Items(), visits*(fleet.SpansPerVisit+fleet.LogsPerVisit))
}
