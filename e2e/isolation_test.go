package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

const (
	poolingGate  = "pdata.useProtoPooling"
	batchingGate = "pkg.exporterhelper.queueBatchEnabled"
)

// underEachGate runs a test with no gate, and with each that changes how data is handed on.
func underEachGate(t *testing.T, test func(t *testing.T, gate string)) {
	t.Parallel()
	for name, gate := range map[string]string{"no gate": "{}", "pooling": harness.Gates(poolingGate), "batching": harness.Gates(batchingGate)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, gate)
		})
	}
}

func sendKeyless(t *testing.T, service *fleet.Service) {
	t.Helper()
	ctx, span := service.Start(t.Context(), "no key")
	service.Log(ctx, "no key")
	span.End()
	require.NoError(t, service.Flush(t.Context()))
}

// This also checks, against the real collector, that a processor and a connector can count their exporters.
func TestHealthyBackendsGetEverythingOnceBesideADeadOne(t *testing.T) {
	underEachGate(t, func(t *testing.T, gate string) {
		queued, dead := harness.Backend(t), harness.Backend(t)
		dead.SetDown(true)
		c, direct := start(t, gate, harness.Pipelines, mergeByService, shortWindows,
			sketch("temporality: delta\nsampling: {percentage: 10, wait: 50ms, missing_key: keep}"), fmt.Sprintf(`
connectors:
  sketch: {interval: 200ms, temporality: delta, merge: [{metrics: [log.records], group_by: []}]}
exporters:
  otlp_http/queued: {endpoint: %q}
  otlp_http/dead: {endpoint: %q, sending_queue: {queue_size: 1, num_consumers: 1}}
service:
  pipelines:
    metrics: {exporters: &all [otlp_http, otlp_http/queued, otlp_http/dead]}
    traces: {exporters: *all}
    logs: {exporters: *all}
    logs/measure: {receivers: [otlp], exporters: [sketch]}
    metrics/measured: {receivers: [sketch], exporters: *all}`, queued.URL(), dead.URL()))
		pod, service := harness.Pod(t, c.Sender("shop", 0), fleet.Format{Delta: true}), harness.Service(t, c.Sender("shop", 0))

		const rounds = 5
		for round := 1; round <= rounds; round++ {
			pod.Add(t.Context(), "unmatched", 1)
			report(t, pod, latencies(0, 10))
			sendKeyless(t, service)
			awaitTotal(t, direct, 10*round)
			harness.Await(t, "spans and records", 2*round, func() int { return len(direct.Items()) })
		}
		c.Stop()
		require.Contains(t, c.Log(), "sending queue is full")
		for _, out := range []*backend.Backend{direct, queued} {
			for name, want := range map[string]float64{duration: 10 * rounds, "unmatched": rounds, "log.records": rounds} {
				assert.Equal(t, want, out.Points().Named(name).Total(), name)
			}
			assert.Len(t, out.Items(), 2*rounds)
		}
	})
}

func TestAnotherPipelinesExporterIsNotCountedAsOurs(t *testing.T) {
	underEachGate(t, func(t *testing.T, gate string) {
		c, out := start(t, gate, harness.Pipelines, mergeByService, shortWindows, sketch("temporality: delta"),
			"{exporters: {debug: {}}, service: {pipelines: {metrics/raw: {receivers: [otlp], exporters: [debug]}}}}")
		out.SetDown(true)
		report(t, harness.Pod(t, c.Sender("shop", 0), fleet.Format{}), latencies(0, 100))
		awaitRefusals(t, out, 1)
		out.SetDown(false)
		c.Stop()
		assert.Equal(t, 100.0, out.Points().Named(duration).Total())
	})
}

func TestOneTenantsOutageDelaysNoOtherAndLosesNothing(t *testing.T) {
	underEachGate(t, func(t *testing.T, gate string) {
		c, out := start(t, gate, example(t, "tenants-storage.yaml"), shortWindows, storageIn(t), sketch("temporality: delta"))
		out.SetDownFor("down")
		sizes, pods := map[string]int{"down": 1000, "acme": 10, "globex": 1}, map[string]*fleet.Pod{}
		for tenant := range sizes {
			sender := c.Sender("shop", 0)
			sender.Tenant = tenant
			pods[tenant] = harness.Pod(t, sender, fleet.Format{})
		}
		// More windows than an exporter has consumers by default.
		const rounds = 12
		for round := 1; round <= rounds; round++ {
			for tenant, pod := range pods {
				report(t, pod, latencies(0, sizes[tenant]))
			}
			awaitTotal(t, out, 11*round)
		}
		c.Stop()
		out.SetDownFor()
		c.Restart()
		c.Stop()

		byTenant := out.Points().Named(duration).Group(func(p backend.Point) string { return p.Tenant })
		require.Len(t, byTenant, len(sizes))
		for tenant, size := range sizes {
			assert.Equal(t, float64(rounds*size), byTenant[tenant].Total(), tenant)
		}
	})
}

func agentOf(t *testing.T, gateway string, configs ...string) *harness.Collector {
	t.Helper()
	resolver := fmt.Sprintf("exporters: {load_balancing: {resolver: {static: {hostnames: [%q]}}}}", gateway)
	agent, _ := start(t, append([]string{example(t, "tiers/metrics-agent.yaml"), resolver}, configs...)...)
	return agent
}

func TestAFlushLargerThanGRPCAllowsReachesTheGateway(t *testing.T) {
	t.Parallel()
	gates := harness.Gates(poolingGate, batchingGate)
	gateway, out := start(t, gates, example(t, "tiers/metrics-gateway.yaml"), oneWindow, storageIn(t))
	agent := agentOf(t, gateway.GRPC, gates, oneWindow)
	const routes, bytesEach = 3000, 3000
	pod := harness.Pod(t, agent.Sender("shop", 0), fleet.Format{})
	for route := range routes {
		pod.Record(t.Context(), duration, "s", 1, attribute.String("http.route", fmt.Sprint(route, strings.Repeat("x", bytesEach))))
	}
	harness.Export(t, pod)
	agent.Stop()
	gateway.Stop()
	assert.Equal(t, float64(routes), out.Points().Named(duration).Total())
}

func TestTheAgentStopsAndReloadsBehindItsBlockedExporter(t *testing.T) {
	t.Parallel()
	for name, signal := range signals() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			agent := agentOf(t, harness.FreeAddress(t), shortWindows,
				"exporters: {load_balancing: {protocol: {otlp: {sending_queue: {queue_size: 1000, batch: {min_size: 0}}}}}}")
			pod := harness.Pod(t, agent.Sender("shop", 0), fleet.Format{})
			for range 10 {
				report(t, pod, latencies(0, 10))
				time.Sleep(200 * time.Millisecond)
			}
			signal(t, agent)
			assert.Contains(t, agent.Log(), "still refused some points at shutdown", "the exporter was blocked")
		})
	}
}

func TestReplicasOnOneRedisKeepAnIdentityEach(t *testing.T) {
	t.Parallel()
	redis := fmt.Sprintf(`
extensions: {redis_storage: {endpoint: %q, tls: {insecure: true}}}
processors: {sketch: {storage: redis_storage}}
service: {extensions: [redis_storage]}`, harness.Redis(t))
	out := harness.Backend(t)
	var (
		replicas []*harness.Collector
		pods     []*fleet.Pod
	)
	for n := range 2 {
		c := harness.Start(t, testCollector, out, harness.Pipelines, mergeByService, shortWindows, redis)
		replicas, pods = append(replicas, c), append(pods, harness.Pod(t, c.Sender("shop", n), fleet.Format{}))
	}
	for round, interrupt := range []func(){
		func() {},
		func() { replicas[1].Reconfigure("{}") },
		func() { replicas[0].Stop(); replicas[0].Restart() },
	} {
		interrupt()
		report(t, pods[0], latencies(0, 100))
		report(t, pods[1], latencies(0, 1))
		awaitTotal(t, out, 101*(round+1))
	}
	for _, c := range replicas {
		c.Stop()
	}

	var totals []float64
	for _, series := range out.Points().Named(duration).Series() {
		assertOneLife(t, series)
		totals = append(totals, series.Total())
	}
	assert.ElementsMatch(t, []float64{300, 3}, totals)
}
