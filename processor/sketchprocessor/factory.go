//go:generate mdatagen metadata.yaml

// Package sketchprocessor merges histograms into DDSketches, ranks attribute
// values, and samples traces and logs by session.
package sketchprocessor

import (
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/processor"

	"github.com/otelsketch/otelsketch/internal/metrics"
	"github.com/otelsketch/otelsketch/internal/sampling"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor/internal/metadata"
)

// NewFactory returns the factory of the sketch processor.
func NewFactory() processor.Factory {
	var (
		mergers  mergers
		samplers samplers
	)
	return processor.NewFactory(metadata.Type, createDefaultConfig,
		processor.WithMetrics(mergers.createMetrics, metadata.MetricsStability),
		processor.WithTraces(samplers.createTraces, metadata.TracesStability),
		processor.WithLogs(samplers.createLogs, metadata.LogsStability),
	)
}

// componentName is the processor's name in its own metrics.
func componentName(set processor.Settings) string { return "processor/" + set.ID.String() }

func createDefaultConfig() component.Config {
	return &Config{
		Engine:     metrics.DefaultConfig(),
		FirstPoint: "auto",
		Limits:     Limits{Merge: metrics.DefaultLimits(), Sampling: sampling.DefaultLimits()},
	}
}
