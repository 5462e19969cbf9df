package deploy

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

// inBackground runs work, and returns a function that waits for it to succeed.
func inBackground(t *testing.T, work func() error) (wait func()) {
	done := make(chan error, 1)
	go func() { done <- work() }()
	return func() {
		t.Helper()
		require.NoError(t, <-done)
	}
}

func TestReplicasAreExactThroughARollingRestart(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	pods, shop := newMetricFleet(c), newShoppers(c)
	stop := make(chan struct{})
	browsing := inBackground(t, func() error { return shop.browse(stop) })

	pods.exportTimes(5)
	for _, r := range c.replicas {
		require.Positive(t, r.metric("otelcol_sketch_input_points"), "each replica owns some services")
		// SIGTERM comes in the middle of an export, while the balancer still sends to the replica.
		exporting := inBackground(t, func() error { return pods.export(10 * time.Millisecond) })
		time.Sleep(300 * time.Millisecond)
		r.stop()
		exporting()
		// These wait in the other replicas' queues, and reach the owner in any order.
		require.NoError(t, errors.Join(pods.export(0), pods.export(0)))
		r.start()
		pods.arrive()
		pods.exportTimes(1)
	}
	close(stop)
	browsing()

	// These sessions fail only now, so all their past must have met in one replica, and outlived its restart.
	for n := range 12 {
		require.NoError(t, shop.visit(n, fleet.Failure{Service: "payments", Logged: n%2 == 0}))
	}
	require.NoError(t, shop.Flush(t.Context()))
	shop.arrive(c.out)
	pods.requireExact()
	shop.requireWhole(c.out)
	assert.Equal(t, float64(len(pods.streams)*pods.exports*perExport), c.out.Points().Named("top.customers.total").Total())
	assert.Len(t, c.out.Points().Named(marker), len(pods.streams)*pods.exports)
	for _, point := range c.out.Points() {
		require.NotContains(t, point.Resource, "otelsketch.route")
	}
}

func TestScalingCountsNothingTwiceAndLosesOneExportOfWhatMoves(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	pods, shop := newMetricFleet(c), newShoppers(c)
	work := func() {
		for n := range sessions {
			require.NoError(t, shop.visit(n, fleet.Failure{}))
		}
		require.NoError(t, shop.Flush(t.Context()))
		pods.exportTimes(5)
		shop.arrive(c.out)
	}

	work()
	c.add()
	pods.exportTimes(1)
	changes := []int{pods.exports}
	c.setOwners(4)
	work()
	changes = append(changes, pods.exports)
	c.setOwners(2)
	work()
	c.shrink(2)
	work()
	c.shrink(0)

	shop.requireWhole(c.out)
	moved := 0
	for _, s := range pods.streams {
		counts, writers := pods.outcome(s)
		want := slices.Repeat([]uint64{perExport}, pods.exports)
		if writers > 1 && !s.delta {
			moved++
			for _, first := range changes {
				if counts[first] == 0 {
					want[first] = 0
				}
			}
		}
		assert.Equal(t, want, counts, "%+v in %d series", s, writers)
	}
	assert.Positive(t, moved)
}

func TestAnAgentSendsOverGRPCAndRecordsOutsideAnyTraceAreSpread(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2)
	agent := harness.Start(t, built, c.out, fmt.Sprintf(`
exporters:
  otlp_grpc: {endpoint: "%s:4317", tls: {insecure: true}, headers: {x-scope-orgid: green}, sending_queue: {enabled: false}}
service: {pipelines: {logs: {receivers: [otlp], exporters: [otlp_grpc]}}}`, c.replicas[0].ip))
	service := harness.Service(t, agent.Sender("cron", 0))
	const records = 50
	for range records {
		service.Log(t.Context(), "tick")
		require.NoError(t, service.Flush(t.Context()))
		time.Sleep(time.Millisecond)
	}
	harness.Await(t, "the records", records, func() int { return len(c.out.Items()) })
	for _, item := range c.out.Items() {
		require.Equal(t, backend.Item{Tenant: "green", IsLog: true, Service: "cron", Name: "tick", Attributes: backend.Labels{}}, item)
	}
	for _, r := range c.replicas {
		assert.Positive(t, r.metric("otelcol_receiver_accepted_log_records", `receiver="otlp/owner"`))
	}
}
