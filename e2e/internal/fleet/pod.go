// Package fleet sends telemetry with the OpenTelemetry Go SDK, as instrumented programs do.
package fleet

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/otelsketch/otelsketch/e2e/internal/backend"
)

const scopeName = "fleet"

// Sender says who sends, and where to.
type Sender struct {
	// Address is the host and port of a collector's OTLP/HTTP receiver.
	Address           string
	Service, Instance string
	Tenant            string
}

func (s Sender) resource() *resource.Resource {
	return resource.NewSchemaless(
		attribute.String("service.name", s.Service),
		attribute.String("service.instance.id", s.Service+"-"+s.Instance),
		attribute.String("k8s.pod.name", s.Service+"-"+s.Instance),
		attribute.String("deployment.environment.name", "production"),
	)
}

func (s Sender) url(signal string) string { return "http://" + s.Address + "/v1/" + signal }

func (s Sender) headers() map[string]string {
	if s.Tenant == "" {
		return nil
	}
	return map[string]string{backend.TenantHeader: s.Tenant}
}

// newClient keeps no connections, so that a collector's restart cannot fail the next request.
func newClient() *http.Client {
	return &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
}

// HTTPBounds returns the bucket bounds that OpenTelemetry advises for HTTP durations, in seconds.
func HTTPBounds() []float64 {
	return []float64{0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10}
}

// Format is how a pod reports. The zero value is cumulative, with exponential buckets fine enough for 1% quantiles.
type Format struct {
	Delta bool
	// Bounds selects explicit buckets.
	Bounds []float64
}

func (f Format) temporality(sdkmetric.InstrumentKind) metricdata.Temporality {
	if f.Delta {
		return metricdata.DeltaTemporality
	}
	return metricdata.CumulativeTemporality
}

func (f Format) aggregation(kind sdkmetric.InstrumentKind) sdkmetric.Aggregation {
	switch {
	case kind != sdkmetric.InstrumentKindHistogram:
		return sdkmetric.DefaultAggregationSelector(kind)
	case f.Bounds != nil:
		return sdkmetric.AggregationExplicitBucketHistogram{Boundaries: f.Bounds}
	default:
		return sdkmetric.AggregationBase2ExponentialHistogram{MaxSize: 2048, MaxScale: 7}
	}
}

// Pod reports metrics when told to, and never retries. It is not safe for concurrent use.
type Pod struct {
	meter    metric.Meter
	reader   *sdkmetric.ManualReader
	exporter *otlpmetrichttp.Exporter
	err      error // the first fault in making an instrument
}

// NewPod starts a pod's SDK.
func NewPod(ctx context.Context, sender Sender, format Format) (*Pod, error) {
	exporter, err := otlpmetrichttp.New(ctx,
		otlpmetrichttp.WithEndpointURL(sender.url("metrics")), otlpmetrichttp.WithHeaders(sender.headers()),
		otlpmetrichttp.WithHTTPClient(newClient()), otlpmetrichttp.WithRetry(otlpmetrichttp.RetryConfig{}))
	if err != nil {
		return nil, err
	}
	reader := sdkmetric.NewManualReader(sdkmetric.WithTemporalitySelector(format.temporality), sdkmetric.WithAggregationSelector(format.aggregation))
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader), sdkmetric.WithResource(sender.resource()), sdkmetric.WithCardinalityLimit(0))
	return &Pod{meter: provider.Meter(scopeName), reader: reader, exporter: exporter}, nil
}

// Record adds a value to a histogram.
func (p *Pod) Record(ctx context.Context, name, unit string, value float64, attributes ...attribute.KeyValue) {
	histogram, err := p.meter.Float64Histogram(name, metric.WithUnit(unit))
	p.err = cmp.Or(p.err, err)
	histogram.Record(ctx, value, metric.WithAttributes(attributes...))
}

// Add increases a counter.
func (p *Pod) Add(ctx context.Context, name string, increase int64, attributes ...attribute.KeyValue) {
	counter, err := p.meter.Int64Counter(name)
	p.err = cmp.Or(p.err, err)
	counter.Add(ctx, increase, metric.WithAttributes(attributes...))
}

// Export sends one request.
func (p *Pod) Export(ctx context.Context) error {
	var request metricdata.ResourceMetrics
	if err := cmp.Or(p.err, p.reader.Collect(ctx, &request)); err != nil {
		return err
	}
	return p.exporter.Export(ctx, &request)
}
