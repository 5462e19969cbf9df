//go:generate mdatagen metadata.yaml

// Package sketchconnector turns spans and log records into DDSketches and rankings.
package sketchconnector

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pipeline"

	"github.com/otelsketch/otelsketch/connector/sketchconnector/internal/metadata"
	"github.com/otelsketch/otelsketch/internal/metrics"
	"github.com/otelsketch/otelsketch/internal/metrics/cumulative"
	"github.com/otelsketch/otelsketch/internal/metrics/ingest"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
)

// NewFactory returns the factory of the sketch connector.
func NewFactory() connector.Factory {
	return connector.NewFactory(metadata.Type, createDefaultConfig,
		connector.WithTracesToMetrics(func(_ context.Context, set connector.Settings, cfg component.Config, next consumer.Metrics) (connector.Traces, error) {
			return newConnector(pipeline.SignalTraces, set, cfg, next)
		}, metadata.TracesToMetricsStability),
		connector.WithLogsToMetrics(func(_ context.Context, set connector.Settings, cfg component.Config, next consumer.Metrics) (connector.Logs, error) {
			return newConnector(pipeline.SignalLogs, set, cfg, next)
		}, metadata.LogsToMetricsStability),
	)
}

func createDefaultConfig() component.Config {
	return &Config{Engine: metrics.DefaultConfig(), Limits: metrics.DefaultLimits()}
}

type sketchConnector struct {
	*metrics.Engine
	telemetry *metadata.TelemetryBuilder
}

func newConnector(signal pipeline.Signal, set connector.Settings, config component.Config, next consumer.Metrics) (*sketchConnector, error) {
	cfg, _ := config.(*Config)
	telemetry, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	// Spans and logs can make the same metrics, so each has a writer identity of its own.
	options := cfg.Engine
	if options.InstanceID != "" {
		options.InstanceID += "/" + signal.String()
	}
	// Each of these would make a series for every value or session.
	dropped := append(option.Names{tracestate.ThresholdAttribute, tracestate.RandomnessAttribute, tracestate.MarkAttribute, tracestate.HistoryAttribute, tracestate.RescuedAttribute}, cfg.Values...)
	c := &sketchConnector{telemetry: telemetry, Engine: metrics.New(metrics.Settings{
		Config: &options, Limits: cfg.Limits, FirstPoint: cumulative.AlwaysCount, DroppedByDefault: dropped,
		Events: ingest.Events{Values: cfg.Values, SpanWeight: spanWeight, RecordWeight: recordWeight},
		Kind:   component.KindConnector, ID: set.ID, Signal: signal.String(), Logger: set.Logger, Next: next,
	})}
	return c, c.Report(telemetry, "connector/"+set.ID.String()+":"+signal.String())
}

func (*sketchConnector) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (c *sketchConnector) Shutdown(ctx context.Context) error {
	defer c.telemetry.Shutdown()
	return c.Engine.Shutdown(ctx)
}
