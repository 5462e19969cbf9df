package deploy

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

// requireExact stops the cluster, which flushes it, and checks each export of each stream.
func (f *metricFleet) requireExact() {
	f.t.Helper()
	f.shrink(0)
	for _, s := range f.streams {
		counts, writers := f.outcome(s)
		require.Equal(f.t, slices.Repeat([]uint64{perExport}, f.exports), counts, "%+v", s)
		require.Equal(f.t, 1, writers, "%+v", s)
	}
}

// The owner merges a request, the backend refuses the rest of it for now, and the whole comes again.
func TestABackendsOutageCountsNothingTwice(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2)
	pods := newMetricFleet(c)
	pods.exportTimes(3)
	c.out.SetDown(true)
	require.NoError(t, errors.Join(pods.export(0), pods.export(0)))
	harness.Await(t, "retries", true, func() bool { return c.out.Refusals() > 12 })
	c.out.SetDown(false)
	pods.arrive()
	pods.exportTimes(1)
	pods.requireExact()
}

func TestUnmergedMetricsThatTheBackendRejectsCostNoMergedOnes(t *testing.T) {
	t.Parallel()
	c := newCluster(t, built, 1)
	target, err := url.Parse(c.out.URL())
	require.NoError(t, err)
	var accepts atomic.Bool
	gate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if accepts.Load() {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	t.Cleanup(gate.Close)
	r := c.replicas[0]
	r.env["BACKEND_URL"] = gate.URL
	r.start("processors::sketch::interval: 1h")

	pods := newMetricFleet(c)
	for range 3 {
		require.NoError(t, pods.export(0))
	}
	harness.Await(t, "the rejections", float64(pods.exports*len(pods.streams)), func() float64 {
		return r.metric("otelcol_exporter_send_failed_metric_points", `exporter="otlp_http"`)
	})
	accepts.Store(true)
	pods.requireExact()
}

// An agent that has missed the answer sends again, perhaps to another replica, where the request joins another batch.
func TestARepeatedRequestIsMergedOnce(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2)
	pods, sent := newMetricFleet(c), 0
	arrive := func(more int) {
		sent += more
		harness.Await(t, "the requests", sent, func() int { return len(c.out.Points().Named(marker)) })
	}
	for range 3 {
		repeated := pods.streams[:len(pods.streams)/2]
		for _, s := range repeated {
			require.NoError(t, post(pods.addresses[s.tenant], pods.request(s)))
		}
		arrive(len(repeated))
		require.NoError(t, pods.export(0))
		arrive(len(pods.streams))
	}
	pods.requireExact()
}

func TestALargeRequestLosesOnlyAnItemOver3MiBAndKeepsItsAttributes(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	request := plog.NewLogs()
	records := request.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	for _, mib := range []int{2, 4, 2, 2} {
		record := records.AppendEmpty()
		record.Body().SetStr(strings.Repeat("x", mib<<20))
		record.Attributes().PutStr("routing.key", "orders")
	}
	body, err := new(plog.ProtoMarshaler).MarshalLogs(request)
	require.NoError(t, err)
	response, err := http.Post("http://"+c.balancer("")+"/v1/logs", "application/x-protobuf", bytes.NewReader(body))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	c.replicas[0].stop()

	assert.Len(t, c.out.Items(), 3)
	for _, item := range c.out.Items() {
		assert.Equal(t, backend.Labels{"routing.key": "orders"}, item.Attributes)
	}
	assert.Contains(t, c.replicas[0].Log(), "exceeds the max size")
}
