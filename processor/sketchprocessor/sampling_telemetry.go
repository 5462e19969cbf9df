package sketchprocessor

import (
	"context"
	"errors"

	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/otelsketch/otelsketch/internal/metrics"
	"github.com/otelsketch/otelsketch/internal/sampling"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor/internal/metadata"
)

// observeFunc reports one value of one of the processor's own metrics.
type observeFunc func(value int64, attributes ...attribute.KeyValue)

// observeSampler reports a sampler's counts until the result is shut down.
func observeSampler(set processor.Settings, sampler *sampling.Sampler) (*metadata.TelemetryBuilder, error) {
	telemetry, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	component := metrics.ComponentKey.String(componentName(set))
	perSignal := func(report func(*sampling.SignalStats, observeFunc)) metric.Int64Callback {
		return func(_ context.Context, o metric.Int64Observer) error {
			stats := sampler.Stats()
			report(&stats.Spans, observeWith(o, component, attribute.String("signal", "traces")))
			report(&stats.Logs, observeWith(o, component, attribute.String("signal", "logs")))
			return nil
		}
	}
	perLimit := func(value func(sampling.Usage) int64) metric.Int64Callback {
		return func(_ context.Context, o metric.Int64Observer) error {
			for name, usage := range samplingLimits(sampler.Stats()) {
				observeWith(o, component, attribute.String("limit", name))(value(usage))
			}
			return nil
		}
	}
	return telemetry, errors.Join(
		telemetry.RegisterSketchSamplingDecisionsCallback(perSignal(observeDecisions)),
		telemetry.RegisterSketchSamplingForeignRandomnessCallback(perSignal(func(s *sampling.SignalStats, observe observeFunc) {
			observe(s.ForeignRandomness)
		})),
		telemetry.RegisterSketchSamplingHeldItemsCallback(perSignal(func(s *sampling.SignalStats, observe observeFunc) {
			observe(s.Waiting, attribute.String("waiting_for", "key"))
			observe(s.Undelivered, attribute.String("waiting_for", "next_consumer"))
		})),
		telemetry.RegisterSketchSamplingLostItemsCallback(perSignal(func(s *sampling.SignalStats, observe observeFunc) {
			observe(s.Lost)
		})),
		telemetry.RegisterSketchSamplingHeldSizeCallback(func(_ context.Context, o metric.Int64Observer) error {
			observeWith(o, component)(sampler.Stats().HeldBytes.Used)
			return nil
		}),
		telemetry.RegisterSketchLimitUsageCallback(perLimit(func(u sampling.Usage) int64 { return u.Used })),
		telemetry.RegisterSketchLimitCapacityCallback(perLimit(func(u sampling.Usage) int64 { return u.Capacity })),
		telemetry.RegisterSketchLimitHitsCallback(perLimit(func(u sampling.Usage) int64 { return u.Hits })),
	)
}

func observeWith(o metric.Int64Observer, common ...attribute.KeyValue) observeFunc {
	return func(value int64, attributes ...attribute.KeyValue) {
		o.Observe(value, metric.WithAttributes(append(attributes, common...)...))
	}
}

// observeDecisions reports zeros too, so that an alert sees a counter's first rise.
func observeDecisions(s *sampling.SignalStats, observe observeFunc) {
	for reason := range sampling.Reasons {
		by := attribute.String("decided_by", reason.String())
		observe(s.Kept[reason], by, attribute.String("outcome", "kept"))
		observe(s.Dropped[reason], by, attribute.String("outcome", "dropped"))
	}
}

// samplingLimits gives each limit in the unit of its option.
func samplingLimits(stats sampling.Stats) map[string]sampling.Usage {
	const mib = 1 << 20
	held := stats.HeldBytes
	return map[string]sampling.Usage{
		"max_held_mib":     {Used: (held.Used + mib - 1) / mib, Capacity: held.Capacity / mib, Hits: held.Hits},
		"max_traces":       stats.Traces,
		"sampling_tenants": stats.Tenants,
	}
}
