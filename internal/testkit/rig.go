package testkit

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pipeline"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
)

// Rig is what surrounds a component: its next consumer, its host and its internal telemetry.
// Set its fields before starting the component, which is shut down when the test ends.
type Rig struct {
	Sink    *Sink
	Storage *Storage
	// Extensions are offered beside Storage.
	Extensions map[component.ID]component.Component
	Logs       *observer.ObservedLogs
	// Service, if set, is where Processor starts its processor.
	Service *Service
	// Next, if set, takes the place of Sink.
	Next consumer.Metrics

	tb        testing.TB
	reader    *sdkmetric.ManualReader
	telemetry component.TelemetrySettings
	stop      func() error
}

// NewRig returns a Rig for one component.
func NewRig(tb testing.TB) *Rig {
	core, logs := observer.New(zap.InfoLevel)
	r := &Rig{
		Sink: &Sink{}, Storage: NewStorage(nil), Extensions: map[component.ID]component.Component{}, Logs: logs,
		tb: tb, reader: sdkmetric.NewManualReader(), telemetry: componenttest.NewNopTelemetrySettings(),
	}
	r.telemetry.Logger = zap.New(core)
	r.telemetry.MeterProvider = sdkmetric.NewMeterProvider(sdkmetric.WithReader(r.reader))
	return r
}

// GetExtensions implements component.Host.
func (r *Rig) GetExtensions() map[component.ID]component.Component {
	r.Extensions[component.MustNewID(StorageID)] = r.Storage
	r.Extensions[component.MustNewID(SharedStorageID)] = r.Storage
	return r.Extensions
}

// Processor starts a metrics processor.
func (r *Rig) Processor(factory processor.Factory, yaml string) processor.Metrics {
	set := processor.Settings{ID: component.NewID(factory.Type()), TelemetrySettings: r.telemetry}
	p, err := factory.CreateMetrics(r.tb.Context(), set, r.config(factory, yaml), cmp.Or[consumer.Metrics](r.Next, r.Sink))
	r.start(p, err)
	return p
}

// TracesConnector starts a connector from traces to metrics.
func (r *Rig) TracesConnector(factory connector.Factory, yaml string) connector.Traces {
	set := connector.Settings{ID: component.NewID(factory.Type()), TelemetrySettings: r.telemetry}
	c, err := factory.CreateTracesToMetrics(r.tb.Context(), set, r.config(factory, yaml), r.Sink)
	r.start(c, err)
	return c
}

// LogsConnector starts a connector from logs to metrics.
func (r *Rig) LogsConnector(factory connector.Factory, yaml string) connector.Logs {
	set := connector.Settings{ID: component.NewID(factory.Type()), TelemetrySettings: r.telemetry}
	c, err := factory.CreateLogsToMetrics(r.tb.Context(), set, r.config(factory, yaml), r.Sink)
	r.start(c, err)
	return c
}

func (r *Rig) config(factory component.Factory, yaml string) component.Config {
	cfg, err := Config(factory, yaml)
	require.NoError(r.tb, err)
	return cfg
}

func (r *Rig) start(c component.Component, err error) {
	require.NoError(r.tb, err)
	var host component.Host = r
	if r.Service != nil {
		host = r.Service.Host(r, component.MustNewID("sketch"), pipeline.SignalMetrics)
	}
	require.NoError(r.tb, c.Start(r.tb.Context(), host))
	r.stop = sync.OnceValue(func() error { return c.Shutdown(context.Background()) })
	r.tb.Cleanup(func() { _ = r.stop() })
}

// Stop shuts the component down.
func (r *Rig) Stop() error { return r.stop() }

// Own returns the component's internal metrics that are not zero, under keys such as
// "input_points{counted}": the name after "otelcol_sketch_", and the values of
// the attributes other than the component's name.
func (r *Rig) Own() map[string]int64 {
	var collected metricdata.ResourceMetrics
	require.NoError(r.tb, r.reader.Collect(context.Background(), &collected))
	own := map[string]int64{}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			sum, _ := m.Data.(metricdata.Sum[int64])
			gauge, _ := m.Data.(metricdata.Gauge[int64])
			for _, dp := range append(sum.DataPoints, gauge.DataPoints...) {
				var values []string
				for _, attribute := range dp.Attributes.ToSlice() {
					if attribute.Key != "component" {
						values = append(values, attribute.Value.String())
					}
				}
				if dp.Value != 0 {
					own[strings.TrimPrefix(m.Name, "otelcol_sketch_")+"{"+strings.Join(values, ",")+"}"] = dp.Value
				}
			}
		}
	}
	return own
}
