package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
	"github.com/otelsketch/otelsketch/internal/testkit/exact"
)

// tiers are three agents that balance over two gateways, each gateway with a backend of its own.
type tiers struct {
	agents, gateways []*harness.Collector
	backends         []*backend.Backend
}

func startTiers(t *testing.T, agent []string, gateway func() []string) tiers {
	t.Helper()
	var ts tiers
	for range 2 {
		c, out := start(t, gateway()...)
		ts.gateways, ts.backends = append(ts.gateways, c), append(ts.backends, out)
	}
	resolver := fmt.Sprintf("exporters: {load_balancing: {protocol: {otlp: {timeout: 1m}}, resolver: {static: {hostnames: [%q, %q]}}}}", ts.gateways[0].GRPC, ts.gateways[1].GRPC)
	for range 3 {
		c, _ := start(t, append(slices.Clip(agent), resolver)...)
		ts.agents = append(ts.agents, c)
	}
	return ts
}

func (ts tiers) points() backend.Points {
	return slices.Concat(ts.backends[0].Points(), ts.backends[1].Points())
}

func (ts tiers) stop() {
	for _, c := range slices.Concat(ts.agents, ts.gateways) {
		c.Stop()
	}
}

func TestMetricTiersEqualOneCollectorAcrossAGatewayRestart(t *testing.T) {
	t.Parallel()
	const services, perExport = 24, 200
	ts := startTiers(t,
		[]string{example(t, "tiers/metrics-agent.yaml"), shortWindows},
		func() []string { return []string{example(t, "tiers/metrics-gateway.yaml"), shortWindows, storageIn(t)} })
	single, reference := start(t, harness.Pipelines, mergeByService, oneWindow)

	// Each pod has a twin that tells the single collector the same.
	type twins struct {
		service string
		pods    []*fleet.Pod
	}
	var fleetOfTwins []twins
	truth := map[string]map[string]float64{}
	for s := range services {
		service := fmt.Sprint("service-", s)
		truth[service] = map[string]float64{}
		for n, agent := range ts.agents {
			format := fleet.Format{Delta: n == 0}
			fleetOfTwins = append(fleetOfTwins, twins{service, []*fleet.Pod{
				harness.Pod(t, agent.Sender(service, n), format), harness.Pod(t, single.Sender(service, n), format),
			}})
		}
	}
	customers := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.2, 1, 100_000)
	sent := 0
	round := func() {
		for _, twin := range fleetOfTwins {
			for _, seconds := range latencies(uint64(sent), perExport) {
				id := fmt.Sprint("customer-", customers.Uint64())
				truth[twin.service][id]++
				twin.pods[0].Record(t.Context(), duration, "s", seconds, customer(id))
				twin.pods[1].Record(t.Context(), duration, "s", seconds)
			}
			harness.Export(t, twin.pods...)
			sent += perExport
		}
	}

	round()
	ts.gateways[0].Stop()
	round()
	for _, agent := range ts.agents {
		harness.Await(t, "an agent to miss the gateway", true, func() bool { return strings.Contains(agent.Log(), "Will retry") })
	}
	ts.gateways[0].Restart()
	round()
	harness.Await(t, "the gateways' total", float64(sent), func() float64 { return ts.points().Named(duration).Total() })
	ts.stop()
	single.Stop()

	for _, out := range ts.backends {
		require.NotEmpty(t, out.Points(), "both gateways have work")
	}
	assert.Len(t, ts.points().Series(), len(ts.backends[0].Points().Series())+len(ts.backends[1].Points().Series()), "no series has two writers")
	byService := ts.points().By("service.name")
	require.Len(t, byService, services)
	for service, points := range byService {
		merged, want := points.Named(duration), reference.Points().Named(duration).Where("service.name", service)
		assertOneLife(t, merged)
		assert.Equal(t, want.Buckets(), merged.Buckets(), service)
		assert.InEpsilon(t, want.Sum(), merged.Sum(), 1e-9, service)
		assertRanking(t, points, "top.customers", "customer.id", truth[service])
		assert.Equal(t, exact.Top(truth[service], 1), exact.Top(points.Named("top.customers").TotalBy("customer.id"), 1), service)
	}
}

func TestOneRankingOverAllServicesCrossesTheTiers(t *testing.T) {
	t.Parallel()
	ts := startTiers(t,
		[]string{example(t, "tiers/metrics-agent.yaml"), shortWindows, `
processors:
  sketch:
    top_k: [{name: agent.top, metrics: ["*"], attributes: [customer.id], k: 100}]
  transform/fleet:
    metric_statements:
      - set(resource.attributes["service.name"], "fleet") where resource.attributes["service.name"] == nil
service: {pipelines: {metrics: {processors: [sketch, transform/fleet]}}}`},
		func() []string {
			return []string{
				example(t, "tiers/metrics-gateway.yaml"), oneWindow, storageIn(t),
				sketch("top_k: [{name: top, metrics: [agent.top], attributes: [customer.id]}]"),
			}
		})
	truth := map[string]float64{}
	for _, agent := range ts.agents {
		for id, count := range sendCustomers(t, agent, 3) {
			truth[id] += count
		}
	}
	ts.stop()

	require.Len(t, ts.points().Named("top.total"), 1)
	assertRanking(t, ts.points(), "top", "customer.id", truth)
	assert.Equal(t, exact.Top(truth, 5), exact.Top(ts.points().Named("top").TotalBy("customer.id"), 5))
	assert.Empty(t, ts.points().Named("agent.top"), "the agents' lists end at the gateway")
}

func TestSessionTiers(t *testing.T) {
	t.Parallel()
	run := func(t *testing.T, agentOverrides ...string) (fleet.Visits, []backend.Item) {
		ts := startTiers(t,
			append([]string{example(t, "tiers/sessions-agent.yaml")}, agentOverrides...),
			func() []string { return []string{example(t, "tiers/sessions-gateway.yaml"), patientWait} })
		visits := harness.Browse(t, fleet.ShopConfig{Addresses: []string{ts.agents[0].HTTP, ts.agents[1].HTTP, ts.agents[2].HTTP}}, 600, 2)
		ts.stop()
		for _, out := range ts.backends {
			require.NotEmpty(t, out.Items(), "both gateways have work")
		}
		return visits, slices.Concat(ts.backends[0].Items(), ts.backends[1].Items())
	}

	t.Run("routing by an attribute keeps every session whole", func(t *testing.T) {
		t.Parallel()
		visits, items := run(t)
		assertSessions(t, visits, visits.Outcome(items), 10)
		for _, item := range items {
			require.NotContains(t, item.Attributes, "routing.trace_id")
		}
	})

	// If this fails, load_balancing has been mended and the examples can be simpler.
	t.Run("routing by traceID parts logs from their spans", func(t *testing.T) {
		t.Parallel()
		visits, items := run(t, "exporters: {load_balancing: {routing_key: traceID, routing_attributes: []}}")
		outcome := visits.Outcome(items)
		assert.Less(t, len(outcome.Whole), len(outcome.Kept))
		t.Logf("%d whole sessions, and parts of %d more", len(outcome.Whole), len(outcome.Kept)-len(outcome.Whole))
	})
}
