// Package flood fills the memory of the built collector in every way that there is. Run it with `make soak`.
package flood

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
	"github.com/otelsketch/otelsketch/internal/testkit/collector"
)

var (
	containerMiB = flag.Int("mib", 0, "run the floods, against a collector that is set up for this many MiB")
	withStorage  = flag.Bool("storage", false, "keep the example's file_storage")
)

const (
	floodTenant, smallTenant = "flood", "small"
	timesWhatFits            = 10
	// maxRequests ends a flood that never fills anything.
	maxRequests = 100_000
)

// overrides sets the tenants example up for a container as the manual says, with short windows and TTLs so that a run is short too.
const overrides = `
receivers: {otlp: {protocols: {http: {endpoint: %q}, grpc: {endpoint: %q}}}}
exporters: {otlp_http: {endpoint: %q, compression: none}}
extensions: {file_storage: {directory: %q}}
service:
  pipelines: {traces: {receivers: [otlp], processors: [memory_limiter, sketch], exporters: [otlp_http]}}
  telemetry: {metrics: {readers: [{pull: {exporter: {prometheus: {host: %s, port: %s}}}}]}}
processors:
  memory_limiter: {limit_mib: %d, spike_limit_mib: %d}
  sketch:
    interval: 10s
    storage: %s
    temporality: delta
    limits: {stream_ttl: 30s, series_ttl: 30s}
    %s`

// run is a collector under one load.
type run struct {
	*collector.Process
	t                *testing.T
	address, metrics string
	sink             sink
}

func start(t *testing.T, l load) *run {
	r := &run{t: t, address: harness.FreeAddress(t), metrics: harness.FreeAddress(t), sink: sink{probes: map[[2]string]int64{}}}
	server := httptest.NewServer(&r.sink)
	t.Cleanup(server.Close)
	host, port, err := net.SplitHostPort(r.metrics)
	require.NoError(t, err)
	t.Setenv("GOMEMLIMIT", fmt.Sprint(*containerMiB*2/3, "MiB"))
	config := fmt.Sprintf(overrides, r.address, harness.FreeAddress(t), server.URL, t.TempDir(), host, port, *containerMiB*8/10, *containerMiB/10,
		map[bool]string{true: "file_storage", false: "null"}[*withStorage],
		strings.ReplaceAll(l.sketch, "\n", "\n    "))
	r.Process, err = collector.Start("../../bin/otelcol-sketch", "../../examples/tenants-storage.yaml",
		harness.WriteFile(t, "config.yaml", config), harness.WriteFile(t, "exporter.yaml", "exporters: {otlp_http: {"+l.exporter+"}}"))
	require.NoError(t, err)
	t.Cleanup(r.Kill)
	return r
}

// post returns the status, or 0 if there was none.
func (r *run) post(tenant string, each request) int {
	req, _ := http.NewRequestWithContext(r.t.Context(), http.MethodPost, "http://"+r.address+each.path, bytes.NewReader(each.body)) // The URL is sound.
	req.Header.Set("Content-Type", "application/x-protobuf")
	req.Header.Set(backend.TenantHeader, tenant)
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

// largest returns the largest number that a pattern's group matches.
func largest(pattern, text string) (number float64) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		n, _ := strconv.ParseFloat(match[1], 64) // What is no number counts as 0.
		number = max(number, n)
	}
	return number
}

func (r *run) own(pattern string) float64 {
	response, err := http.Get("http://" + r.metrics + "/metrics")
	require.NoError(r.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(r.t, err)
	return largest(`(?m)^otelcol_sketch_`+pattern+` (\S+)$`, string(page))
}

// statusMiB returns a figure of the process's status, or 0 once it has ended.
func (r *run) statusMiB(name string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.PID()))
	return largest(name+`:\s+(\d+) kB`, string(status)) / 1024
}

// watchAnonymous returns the most resident memory that no file backs. The kernel can take back the pages of files.
func (r *run) watchAnonymous(ctx context.Context) (peak float64) {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		peak = max(peak, r.statusMiB("RssAnon"))
	}
	return peak
}

// flood sends until a limit is hit, and goes on to ten times as much.
func (r *run) flood(l load) (fitted, retries int, deltas uint64) {
	started := time.Now()
	for n := 0; fitted == 0 || n < timesWhatFits*fitted; n++ {
		require.Less(r.t, n, maxRequests)
		each := l.next(n, started)
		status := r.post(floodTenant, each)
		for tries := 0; status == http.StatusServiceUnavailable; tries, retries = tries+1, retries+1 {
			require.Less(r.t, tries, 100, "memory_limiter keeps refusing")
			time.Sleep(100 * time.Millisecond)
			status = r.post(floodTenant, each)
		}
		require.NotZero(r.t, status, "%s", r.Log())
		deltas += each.deltas
		if fitted == 0 && n%4 == 3 && r.own(`limit_hits\S*`) > 0 {
			fitted = n + 1
		}
	}
	return fitted, retries, deltas
}

// serveSmallTenant reports a counter on a new route twice a second, as an SDK would, and returns the total of each.
func (r *run) serveSmallTenant(ctx context.Context) (want map[string]int64, retries int) {
	want = map[string]int64{}
	for n := 0; ctx.Err() == nil; n++ {
		route, started := fmt.Sprint("/", n), time.Now()
		for total := int64(100); total <= 200; total += 100 {
			time.Sleep(250 * time.Millisecond)
			for each := probe(route, started, total); r.post(smallTenant, each) == http.StatusServiceUnavailable && r.t.Context().Err() == nil; retries++ {
				time.Sleep(100 * time.Millisecond)
			}
			want[route] = total
		}
	}
	return want, retries
}

func TestFloods(t *testing.T) {
	if *containerMiB == 0 {
		t.Skip("they take minutes: set -mib, as make soak does")
	}
	for _, l := range loads() {
		t.Run(l.name, func(t *testing.T) {
			r := start(t, l)
			r.sink.refusesFlood.Store(l.deadBackend)
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			var (
				small        sync.WaitGroup
				want         map[string]int64
				smallRetries int
				anonymous    float64
			)
			small.Go(func() { want, smallRetries = r.serveSmallTenant(ctx) })
			small.Go(func() { anonymous = r.watchAnonymous(ctx) })
			fitted, retries, deltas := r.flood(l)
			r.sink.refusesFlood.Store(false)

			// It has recovered once the flooding tenant gets a series under its own attributes again.
			floodEnded, n := time.Now(), 0
			require.Eventually(t, func() bool {
				n++
				r.post(floodTenant, probe(fmt.Sprint("/", n), time.Now().Add(-time.Second), 7))
				return r.sink.probeOf(floodTenant, fmt.Sprint("/", n-12)) == 7
			}, 4*time.Minute, time.Second, "it does not recover")
			recovery := time.Since(floodEnded)
			stop()
			small.Wait()
			peak := r.statusMiB("VmHWM")
			require.NoError(t, r.Stop())

			t.Logf("%d requests fit; peak %.0f MiB resident, %.0f anonymous; %d and %d retries; recovered in %.0f s",
				fitted, peak, anonymous, retries, smallRetries, recovery.Seconds())
			if assert.Less(t, anonymous, float64(*containerMiB)); !*withStorage {
				// file_storage maps its file, whose pages count as resident too.
				assert.Less(t, peak, float64(*containerMiB))
			}
			assert.Equal(t, deltas, r.sink.deltas.Load(), "delta observations")
			for route, total := range want {
				require.Equal(t, total, r.sink.probeOf(smallTenant, route), "the small tenant's %s", route)
			}
		})
	}
}
