package e2e

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

const (
	mergeByService = "processors: {sketch: {merge: [{metrics: [" + duration + "], group_by: [service.name]}]}}"
	withStorage    = "{processors: {sketch: {storage: file_storage}}, service: {extensions: [file_storage]}}"
)

func awaitRefusals(t *testing.T, out *backend.Backend, more int) {
	t.Helper()
	want := out.Refusals() + more
	harness.Await(t, "refused requests", want, func() int { return min(want, out.Refusals()) })
}

// signals returns the two ways to shut components down.
func signals() map[string]func(*testing.T, *harness.Collector) {
	return map[string]func(*testing.T, *harness.Collector){
		"SIGTERM": func(_ *testing.T, c *harness.Collector) { c.Stop() },
		"SIGHUP":  func(t *testing.T, c *harness.Collector) { require.NoError(t, c.Reload()) },
	}
}

// assertOneLife checks that the points are one cumulative series that never starts again or falls.
func assertOneLife(t *testing.T, points backend.Points) {
	t.Helper()
	require.Len(t, points.Series(), 1)
	for i, p := range points[1:] {
		assert.Equal(t, points[i].Start, p.Start)
		assert.GreaterOrEqual(t, p.Value, points[i].Value)
	}
}

func TestFlushesRefusedForAWhileGoOutLaterOnce(t *testing.T) {
	t.Parallel()
	c, out := start(t, harness.Pipelines, mergeByService, shortWindows, sketch("temporality: delta"))
	pod := harness.Pod(t, c.Sender("shop", 0), fleet.Format{})
	report(t, pod, latencies(0, 100))
	awaitTotal(t, out, 100)

	out.SetDown(true)
	for seed := range uint64(4) {
		report(t, pod, latencies(seed, 100))
		awaitRefusals(t, out, 1)
	}
	out.SetDown(false)
	awaitTotal(t, out, 500)
	report(t, pod, latencies(0, 100))
	c.Stop()

	windows := out.Points().Named(duration)
	assert.Equal(t, 600.0, windows.Total())
	require.Len(t, windows.Series(), 1)
	require.True(t, slices.IsSortedFunc(windows, func(a, b backend.Point) int { return cmp.Compare(a.Time, b.Time) }), "windows arrive in order")
	for i, window := range windows[1:] {
		assert.Equal(t, windows[i].Time, window.Start, "each window starts where the last one ended")
	}
}

func TestReleasedSpansRefusedForAWhileGoOutLaterOnce(t *testing.T) {
	t.Parallel()
	c, out := start(t, harness.Pipelines, sketch("sampling: {percentage: 10, wait: 100ms, missing_key: keep}"))
	out.SetDown(true)
	service := harness.Service(t, c.Sender("shop", 0))
	for range 50 {
		_, span := service.Start(t.Context(), "no key")
		span.End()
	}
	require.NoError(t, service.Flush(t.Context()))
	awaitRefusals(t, out, 2)
	out.SetDown(false)
	harness.Await(t, "spans", 50, func() int { return len(out.Items()) })
	c.Stop()
	assert.Len(t, out.Items(), 50)
}

func TestOpenWindowAndHeldItemsGoOutOnSignals(t *testing.T) {
	t.Parallel()
	for name, signal := range signals() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, out := start(t, harness.Pipelines, mergeByService, oneWindow, sketch("sampling: {percentage: 10, missing_key: keep}"), patientWait)
			report(t, harness.Pod(t, c.Sender("shop", 0), fleet.Format{}), latencies(0, 100))
			service := harness.Service(t, c.Sender("shop", 0))
			ctx, span := service.Start(t.Context(), "no key")
			service.Log(ctx, "no key")
			span.End()
			require.NoError(t, service.Flush(t.Context()))
			require.Empty(t, out.Points())
			require.Empty(t, out.Items())

			signal(t, c)
			assert.Equal(t, 100.0, out.Points().Named(duration).Total())
			assert.Len(t, out.Items(), 2)
		})
	}
}

func TestCumulativeOutputCarriesOnWithStorage(t *testing.T) {
	t.Parallel()
	for name, restart := range map[string]func(*testing.T, *harness.Collector){
		"restart": func(_ *testing.T, c *harness.Collector) { c.Stop(); c.Restart() },
		"reload":  func(t *testing.T, c *harness.Collector) { require.NoError(t, c.Reload()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, out := start(t, harness.Pipelines, mergeByService, shortWindows, withStorage, storageIn(t))
			cumulative, delta := harness.Pod(t, c.Sender("shop", 0), fleet.Format{}), harness.Pod(t, c.Sender("shop", 1), fleet.Format{Delta: true})
			for seed := range uint64(3) {
				if seed > 0 {
					restart(t, c)
				}
				report(t, cumulative, latencies(seed, 100))
				report(t, delta, latencies(seed, 10))
			}
			c.Stop()

			merged := out.Points().Named(duration)
			assert.Equal(t, 330.0, merged.Total())
			assertOneLife(t, merged)
		})
	}
}

func TestKillWithStorageLosesOnlyTheOpenWindowOfDeltas(t *testing.T) {
	t.Parallel()
	c, out := start(t, harness.Pipelines, mergeByService, shortWindows, withStorage, storageIn(t))
	cumulative, delta := harness.Pod(t, c.Sender("cumulative", 0), fleet.Format{}), harness.Pod(t, c.Sender("delta", 0), fleet.Format{Delta: true})
	send := func(n int) {
		report(t, cumulative, latencies(0, n))
		report(t, delta, latencies(0, n))
	}

	send(100)
	awaitTotal(t, out, 200)
	// Once a later window has gone out, the one that had these is closed and saved.
	seen := len(out.Points().Named(duration))
	harness.Await(t, "a later window", true, func() bool { return len(out.Points().Named(duration)) > seen })
	c.Kill()

	c.Restart(oneWindow)
	send(20)
	c.Kill()

	c.Restart()
	send(3)
	c.Stop()

	merged := out.Points().Named(duration)
	assert.Equal(t, map[string]float64{"cumulative": 123, "delta": 103}, merged.TotalBy("service.name"))
	for _, series := range merged.By("service.name") {
		assertOneLife(t, series)
	}
}

func TestTenantsStayApartAcrossARestart(t *testing.T) {
	t.Parallel()
	c, out := start(t, example(t, "tenants-storage.yaml"), shortWindows, storageIn(t),
		sketch("top_k: [{name: top, metrics: ["+duration+"], attributes: [customer.id]}]"))
	sizes := map[string]int{"acme": 100, "globex": 7, "": 30}
	pods := map[string]*fleet.Pod{}
	for tenant := range sizes {
		sender := c.Sender("shop", 0)
		sender.Tenant = tenant
		pods[tenant] = harness.Pod(t, sender, fleet.Format{})
	}
	for run := range 2 {
		if run > 0 {
			c.Restart()
		}
		for tenant, pod := range pods {
			report(t, pod, latencies(0, sizes[tenant]), customer("same"))
		}
		c.Stop()
	}

	byTenant := out.Points().Group(func(p backend.Point) string { return p.Tenant })
	require.Len(t, byTenant, len(sizes))
	for tenant, size := range sizes {
		assert.Equal(t, float64(2*size), byTenant[tenant].Named(duration).Total(), tenant)
		assert.Len(t, byTenant[tenant].Named(duration).Series(), 1, tenant)
		assertRanking(t, byTenant[tenant], "top", "customer.id", map[string]float64{"same": float64(2 * size)})
	}
}

func TestHeldSpansKeepTheirTenant(t *testing.T) {
	t.Parallel()
	c, out := start(t, example(t, "tenants-storage.yaml"), storageIn(t), harness.Pipelines, patientWait,
		sketch("sampling: {percentage: 0, always_keep: [wanted], missing_key: drop}"))
	for _, tenant := range []string{"acme", "globex"} {
		sender := c.Sender("shop", 0)
		sender.Tenant = tenant
		service := harness.Service(t, sender)
		ctx, root := service.Start(t.Context(), tenant, trace.WithAttributes(attribute.String(fleet.SessionKey, "wanted")))
		_, child := service.Start(ctx, tenant)
		child.End()
		service.Log(ctx, tenant)
		require.NoError(t, service.Flush(t.Context()))
		root.End()
		require.NoError(t, service.Flush(t.Context()))
	}
	c.Stop()

	require.Len(t, out.Items(), 6)
	for _, item := range out.Items() {
		assert.Equal(t, item.Name, item.Tenant)
	}
}
