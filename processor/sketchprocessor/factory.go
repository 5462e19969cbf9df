//go:generate mdatagen metadata.yaml

// Package sketchprocessor merges histograms into DDSketches, ranks attribute
// values, and samples traces and logs by session.
package sketchprocessor

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper"

	"github.com/otelsketch/otelsketch/internal/metrics"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/sampling"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor/internal/metadata"
)

// NewFactory returns the factory of the sketch processor.
func NewFactory() processor.Factory {
	var samplers samplers
	mergers := mergers{samplers: &samplers}
	return processor.NewFactory(metadata.Type, createDefaultConfig,
		processor.WithMetrics(mergers.createMetrics, metadata.MetricsStability),
		processor.WithTraces(samplers.createTraces, metadata.TracesStability),
		processor.WithLogs(samplers.createLogs, metadata.LogsStability),
	)
}

// unchanged is the work of a signal that has no section. The other instances call the next consumer
// themselves, without processorhelper, because what they do next depends on its answer.
func unchanged[Data any](_ context.Context, data Data) (Data, error) { return data, nil }

func readOnly() processorhelper.Option {
	return processorhelper.WithCapabilities(consumer.Capabilities{})
}

// componentName is the processor's name in its own metrics.
func componentName(set processor.Settings) string { return "processor/" + set.ID.String() }

func createDefaultConfig() component.Config {
	return &Config{
		Engine:            metrics.DefaultConfig(),
		FirstPoint:        "auto",
		ReplicaAttributes: option.Names{"prometheus_replica", "__replica__"},
		Limits:            Limits{Merge: metrics.DefaultLimits(), Sampling: sampling.DefaultLimits()},
	}
}
