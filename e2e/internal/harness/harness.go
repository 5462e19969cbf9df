// Package harness runs built collectors for tests, on loopback, and cleans up after them.
package harness

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/internal/testkit/collector"
)

// Pipelines sends all three signals through the processor `sketch`. With no queue and no retry
// in the exporter, the processor meets the backend's refusals itself.
const Pipelines = `
exporters:
  otlp_http: {sending_queue: {enabled: false}, retry_on_failure: {enabled: false}}
service:
  pipelines:
    metrics: {receivers: [otlp], processors: [sketch], exporters: [otlp_http]}
    traces: {receivers: [otlp], processors: [sketch], exporters: [otlp_http]}
    logs: {receivers: [otlp], processors: [sketch], exporters: [otlp_http]}
`

// wiring overrides the addresses of any config.
const wiring = `
receivers:
  otlp: {protocols: {http: {endpoint: %q}, grpc: {endpoint: %q}}}
exporters:
  otlp_http: {endpoint: %q, timeout: 1m}
service:
  telemetry: {metrics: {level: none}}
`

// Collector keeps its addresses across restarts.
type Collector struct {
	*collector.Process
	// HTTP and GRPC are the addresses of its OTLP receiver.
	HTTP, GRPC string

	t       *testing.T
	binary  string
	configs []string
	// changes is the file that Reconfigure writes.
	changes string
}

// Gates returns a config that turns feature gates on.
func Gates(gates ...string) string { return gatesFlag + strings.Join(gates, ",") }

const gatesFlag = "--feature-gates="

// Start runs binary on YAML configs, later ones overriding earlier ones, with its otlp_http exporter aimed at out.
func Start(t *testing.T, binary string, out *backend.Backend, configs ...string) *Collector {
	t.Helper()
	c := &Collector{t: t, binary: binary, HTTP: FreeAddress(t), GRPC: FreeAddress(t)}
	c.configs = slices.Concat(configs, []string{fmt.Sprintf(wiring, c.HTTP, c.GRPC, out.URL())})
	c.Restart()
	return c
}

// Restart starts a stopped collector again, with further overrides for this run.
func (c *Collector) Restart(overrides ...string) {
	c.t.Helper()
	var files []string
	for _, config := range slices.Concat(c.configs, overrides) {
		if !strings.HasPrefix(config, gatesFlag) {
			config = WriteFile(c.t, "config.yaml", config)
		}
		files = append(files, config)
	}
	c.changes = WriteFile(c.t, "changes.yaml", "{}")
	process, err := collector.Start(c.binary, append(files, c.changes)...)
	require.NoError(c.t, err)
	c.Process = process
	c.t.Cleanup(func() {
		process.Kill()
		if c.t.Failed() {
			c.t.Logf("log of the collector at %s:\n%s", c.HTTP, process.Log())
		}
	})
}

// Reconfigure reloads the collector with an override, in place of that of any earlier call.
func (c *Collector) Reconfigure(override string) {
	c.t.Helper()
	require.NoError(c.t, os.WriteFile(c.changes, []byte(override), 0o600))
	require.NoError(c.t, c.Reload())
}

// Stop shuts the collector down, which must succeed. All its output has then reached the backend.
func (c *Collector) Stop() {
	c.t.Helper()
	require.NoError(c.t, c.Process.Stop())
}

// PostMetrics sends OTLP JSON and returns the answer.
func (c *Collector) PostMetrics(request string) (status int, body string) {
	c.t.Helper()
	response, err := http.Post("http://"+c.HTTP+"/v1/metrics", "application/json", strings.NewReader(request))
	require.NoError(c.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return response.StatusCode, string(answer)
}

// Sender returns the n-th instance of a service that sends to the collector.
func (c *Collector) Sender(service string, n int) fleet.Sender {
	return fleet.Sender{Address: c.HTTP, Service: service, Instance: strconv.Itoa(n)}
}

// Backend starts a backend for the length of the test.
func Backend(t *testing.T) *backend.Backend {
	b := backend.Start()
	t.Cleanup(b.Close)
	return b
}

// Pod starts an SDK that reports metrics.
func Pod(t *testing.T, sender fleet.Sender, format fleet.Format) *fleet.Pod {
	t.Helper()
	pod, err := fleet.NewPod(t.Context(), sender, format)
	require.NoError(t, err)
	return pod
}

// Export makes each pod send one request.
func Export(t *testing.T, pods ...*fleet.Pod) {
	t.Helper()
	for _, pod := range pods {
		require.NoError(t, pod.Export(t.Context()))
	}
}

// Service starts an SDK that reports spans and logs.
func Service(t *testing.T, sender fleet.Sender) *fleet.Service {
	t.Helper()
	service, err := fleet.NewService(t.Context(), sender, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = service.Close(t.Context()) })
	return service
}

// Browse opens a shop, makes a number of visits in each session, and closes it.
func Browse(t *testing.T, config fleet.ShopConfig, sessions, visitsEach int) fleet.Visits {
	t.Helper()
	shop, err := fleet.OpenShop(t.Context(), config)
	require.NoError(t, err)
	visits, err := shop.Browse(t.Context(), 0, sessions, visitsEach)
	require.NoError(t, errors.Join(err, shop.Close(t.Context())))
	return visits
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(t *testing.T) string {
	t.Helper()
	address, err := collector.FreeAddress()
	require.NoError(t, err)
	return address
}

// WriteFile writes a file in a new temporary folder and returns its path.
func WriteFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Await polls until get returns want, and fails the test if that takes over a minute.
func Await[T comparable](t *testing.T, what string, want T, get func() T) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for got := get(); got != want; got = get() {
		require.False(t, time.Now().After(deadline), "waiting for %s: want %v, have %v", what, want, got)
		time.Sleep(50 * time.Millisecond)
	}
}
