package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"

	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
	"github.com/otelsketch/otelsketch/internal/testkit/exact"
)

// steadyTraffic is a shop and some pods that send round after round.
type steadyTraffic struct {
	shop   *fleet.Shop
	pods   []*fleet.Pod
	visits fleet.Visits
	rounds atomic.Int64
}

func (s *steadyTraffic) round(ctx context.Context) error {
	// Each session has a visit in five rounds running.
	visits, err := s.shop.Browse(ctx, 2*int(s.rounds.Load()), 10, 1)
	maps.Copy(s.visits, visits)
	for _, pod := range s.pods {
		pod.Record(ctx, duration, "s", 0.1)
		pod.Add(ctx, "orders", 1, attribute.String("zone", "a"))
		err = errors.Join(err, pod.Export(ctx))
	}
	s.rounds.Add(1)
	return err
}

func TestTwentyReloadsUnderTrafficLoseNothing(t *testing.T) {
	t.Parallel()
	for name, more := range map[string]string{
		"plain": "{}", "storage": withStorage, "gates": harness.Gates(poolingGate, batchingGate),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const lower, higher = 30, 60
			settings := func(percentage int, ordersBy string) string {
				return sketch(fmt.Sprintf(`sampling: {percentage: %d}
merge: [{metrics: [%s], group_by: [service.name]}, {metrics: [orders], group_by: [%s]}]`, percentage, duration, ordersBy))
			}
			c, out := start(t, harness.Pipelines, "exporters: {otlp_http: {sending_queue: {enabled: true, num_consumers: 1}}}",
				storageIn(t), more, shortWindows, patientWait, settings(higher, "service.name"))

			relay := c.Relay()
			shop, err := fleet.OpenShop(t.Context(), fleet.ShopConfig{Addresses: []string{relay}})
			require.NoError(t, err)
			traffic := steadyTraffic{shop: shop, visits: fleet.Visits{}}
			for n, format := range []fleet.Format{{}, {Delta: true}, {Bounds: fleet.HTTPBounds()}} {
				sender := c.Sender("shop", n)
				sender.Address = relay
				traffic.pods = append(traffic.pods, harness.Pod(t, sender, format))
			}
			var (
				sending sync.WaitGroup
				enough  atomic.Bool
			)
			stopSending := func() { enough.Store(true); sending.Wait() }
			defer stopSending()
			sending.Go(func() {
				for ok := true; ok && !enough.Load(); {
					ok = assert.NoError(t, traffic.round(t.Context()))
				}
			})

			for reload := range 20 {
				before := traffic.rounds.Load()
				harness.Await(t, "more traffic", true, func() bool { return traffic.rounds.Load() > before+1 })
				c.Reconfigure(settings([]int{higher, lower, higher}[reload/7], []string{"service.name", "zone"}[reload/10]))
			}
			stopSending()
			require.NoError(t, errors.Join(traffic.round(t.Context()), shop.Close(t.Context())))
			c.Stop()

			points, sent := out.Points(), float64(int(traffic.rounds.Load())*len(traffic.pods))
			assert.Equal(t, sent, points.Named(duration).Total())
			assertOneLife(t, points.Named(duration))
			assert.Equal(t, sent, points.Named("orders").Total())
			assert.Len(t, points.Named("orders").Series(), 2, "one for each form of its rule")

			keptByBoth := slices.DeleteFunc(slices.Compact(slices.Sorted(maps.Values(traffic.visits))),
				func(session string) bool { return !exact.Kept(session, lower) })
			require.NotEmpty(t, keptByBoth)
			assert.Subset(t, traffic.visits.Outcome(out.Items()).Whole, keptByBoth)
			t.Logf("%.0f exports, %d sessions that both percentages keep", sent, len(keptByBoth))
		})
	}
}
