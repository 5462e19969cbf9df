package main

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// encoding writes one request as the file exporter does.
type encoding func(pmetric.Metrics) ([]byte, error)

func jsonLine(md pmetric.Metrics) ([]byte, error) {
	line, err := (&pmetric.JSONMarshaler{}).MarshalMetrics(md)
	return append(line, '\n'), err
}

func protoFrame(compress func([]byte) []byte) encoding {
	return func(md pmetric.Metrics) ([]byte, error) {
		body, err := (&pmetric.ProtoMarshaler{}).MarshalMetrics(md)
		body = compress(body)
		return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...), err
	}
}

// writeCapture returns the path and the size of a capture with one request from each pod.
func writeCapture(b *testing.B, encode encoding, pods, metrics, routes int) (string, int64) {
	var capture strings.Builder
	for pod := range pods {
		md := pmetric.NewMetrics()
		resource := md.ResourceMetrics().AppendEmpty()
		require.NoError(b, resource.Resource().Attributes().FromRaw(map[string]any{
			"service.name": fmt.Sprint("service-", pod%2), "service.instance.id": fmt.Sprint(pod), "k8s.pod.name": fmt.Sprint("pod-", pod),
		}))
		scope := resource.ScopeMetrics().AppendEmpty()
		for metric := range metrics {
			m := scope.Metrics().AppendEmpty()
			m.SetName(fmt.Sprintf("app.call%d.duration", metric))
			m.SetUnit("s")
			m.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
			for route := range routes {
				dp := m.Histogram().DataPoints().AppendEmpty()
				dp.ExplicitBounds().FromRaw([]float64{0.01, 0.1, 1, 10})
				dp.BucketCounts().FromRaw([]uint64{5, 40, 4, 1, 0})
				dp.SetCount(50)
				dp.Attributes().PutStr("http.route", fmt.Sprint("/api/", route))
				dp.Attributes().PutInt("code", int64(200+route%3))
			}
		}
		request, err := encode(md)
		require.NoError(b, err)
		capture.Write(request)
	}
	return file(b, capture.String()), int64(capture.Len())
}

// writeDashboard returns the path of a dashboard whose queries go through the metrics in turn.
func writeDashboard(b *testing.B, queries, metrics int) string {
	shapes := []string{
		`histogram_quantile(0.99, sum by (le, http_route) (rate(app_call%d_duration_seconds_bucket{job=~"$job"}[$__rate_interval])))`,
		`sum by (job) (rate(app_call%d_duration_seconds_count[5m]))`,
		`sum(rate({__name__=~"app_call%d_duration_seconds_(sum|count)"}[5m]))`,
	}
	panels := make([]string, queries)
	for i := range panels {
		panels[i] = fmt.Sprintf(`{"title": "p%d", "targets": [{"expr": %q}]}`, i, fmt.Sprintf(shapes[i%len(shapes)], i%metrics))
	}
	return file(b, `{"panels": [`+strings.Join(panels, ",")+`]}`)
}

func BenchmarkCommands(b *testing.B) {
	packer, err := zstd.NewWriter(nil)
	require.NoError(b, err)
	proto := protoFrame(func(body []byte) []byte { return body })
	packed := protoFrame(func(body []byte) []byte { return packer.EncodeAll(body, nil) })
	// Both rules change every query, so each finding is made twice.
	config := file(b, `processors: {sketch: {interval: 1h, merge: [{metrics: ["*"]}]}, sketch/b: {interval: 2h, merge: [{metrics: ["*"]}]}}`)

	for _, c := range []struct {
		name                           string
		encode                         encoding
		pods, metrics, routes, queries int
	}{
		{"100 points", jsonLine, 10, 5, 2, 10},
		{"a million points in JSON", jsonLine, 1000, 20, 50, 10},
		{"a million points in protobuf", proto, 1000, 20, 50, 10},
		{"50,000 small requests in zstd", packed, 50_000, 2, 2, 10},
		{"500 metrics and 2,000 queries", proto, 10, 500, 4, 2000},
		{"5,000 metrics and 20,000 queries", proto, 10, 5000, 4, 20_000},
	} {
		b.Run(c.name, func(b *testing.B) {
			capture, size := writeCapture(b, c.encode, c.pods, c.metrics, c.routes)
			queries := writeDashboard(b, c.queries, c.metrics)
			timed := func(want string, args ...string) {
				b.Run(args[0], func(b *testing.B) {
					b.SetBytes(size)
					for b.Loop() {
						_, out, log := otelsketch("", append(args, "--queries", queries, capture)...)
						require.Contains(b, out, want, log)
					}
				})
			}
			timed(fmt.Sprintf("%d of the %[1]d queries read these metrics, and the rules change none", c.queries), "advise")
			timed(fmt.Sprintf("%d of %[1]d queries would change", c.queries), "check", "--config", config)
		})
	}
}
