package e2e

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/otel/attribute"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

// vendor is what a backend's documentation demands.
type vendor struct {
	kind                  pmetric.MetricType
	cumulative            bool
	maxBuckets, maxPoints int
	// quantileType is the type that the attribute `quantile` must have.
	quantileType pcommon.ValueType
	takesEnded   bool
	location     string
}

func TestBackendExamplesSendWhatTheirBackendWants(t *testing.T) {
	t.Parallel()
	const exponential, double, routes = pmetric.MetricTypeExponentialHistogram, pcommon.ValueTypeDouble, 3200
	for name, want := range map[string]vendor{
		"mimir.yaml":           {kind: exponential, cumulative: true, maxBuckets: 160, quantileType: double, takesEnded: true},
		"google-cloud.yaml":    {kind: exponential, cumulative: true, maxBuckets: 198, maxPoints: 200, quantileType: double, location: "us-central1"},
		"datadog-elastic.yaml": {kind: exponential, maxBuckets: 2048, quantileType: double},
		"dynatrace.yaml":       {kind: pmetric.MetricTypeHistogram, maxPoints: 15_000, quantileType: pcommon.ValueTypeStr},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, received := recordRequests(t)
			c, _ := start(t, example(t, "backends/"+name), oneWindow, fmt.Sprintf("exporters: {otlp_http: {metrics_endpoint: %q}}", url))
			report(t, harness.Pod(t, c.Sender("shop", 0), fleet.Format{}), latencies(0, 3000))
			busy := harness.Pod(t, c.Sender("shop", 1), fleet.Format{Bounds: fleet.HTTPBounds(), Delta: true})
			for route, seconds := range latencies(1, routes) {
				busy.Record(t.Context(), duration, "s", seconds, attribute.String("http.route", fmt.Sprint("/", route)))
			}
			harness.Export(t, busy)
			c.Stop()

			var points backend.Points
			for _, request := range received() {
				want.checkRequest(t, request)
				points = append(points, backend.Flatten(request, "")...)
			}
			assert.Equal(t, 3000.0+routes, points.Named(duration).Total())
			assert.Len(t, points.Named(duration+".quantile").Series(), 4*(routes+1))
			assert.Equal(t, want.takesEnded, len(points.Filter(func(p backend.Point) bool { return p.Ended })) > 0)
			for _, p := range points.Named(duration) {
				require.NotEmpty(t, p.Resource["service.instance.id"])
				require.Equal(t, want.location, p.Resource["location"])
				require.Equal(t, want.cumulative, p.Cumulative)
				require.Equal(t, want.kind, p.Type)
				if want.kind == exponential {
					require.LessOrEqual(t, p.Exponential.Positive().BucketCounts().Len(), want.maxBuckets)
				}
			}
		})
	}
}

func (v vendor) checkRequest(t *testing.T, request pmetric.Metrics) {
	t.Helper()
	require.Less(t, new(pmetric.ProtoMarshaler).MetricsSize(request), 4_000_000)
	if v.maxPoints > 0 {
		require.LessOrEqual(t, request.DataPointCount(), v.maxPoints)
	}
	for _, resource := range request.ResourceMetrics().All() {
		for _, m := range resource.ScopeMetrics().At(0).Metrics().All() {
			if m.Name() != duration+".quantile" {
				continue
			}
			for _, dp := range m.Gauge().DataPoints().All() {
				quantile, _ := dp.Attributes().Get("quantile")
				require.Equal(t, v.quantileType, quantile.Type())
			}
		}
	}
}

// recordRequests starts an OTLP/HTTP endpoint for metrics that keeps each request whole.
func recordRequests(t *testing.T) (url string, received func() []pmetric.Metrics) {
	t.Helper()
	var (
		mu       sync.Mutex
		requests []pmetric.Metrics
	)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		plain, err := gzip.NewReader(r.Body)
		if !assert.NoError(t, err) {
			return
		}
		body, err := io.ReadAll(plain)
		assert.NoError(t, err)
		request, err := new(pmetric.ProtoUnmarshaler).UnmarshalMetrics(body)
		assert.NoError(t, err)
		mu.Lock()
		defer mu.Unlock()
		requests = append(requests, request)
	}))
	t.Cleanup(server.Close)
	return server.URL, func() []pmetric.Metrics {
		mu.Lock()
		defer mu.Unlock()
		return requests
	}
}
