package sketchprocessor

import (
	"context"
	"errors"

	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
	"github.com/otelsketch/otelsketch/internal/sampling"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor/internal/metadata"
)

// observeFunc reports one value of one of the processor's own metrics.
type observeFunc func(value int64, attributes ...attribute.KeyValue)

// observeSampler reports a sampler's counts until the result is shut down.
func observeSampler(set processor.Settings, sampler *sampling.Sampler, hasRules bool) (*metadata.TelemetryBuilder, error) {
	builder, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	component := telemetry.ComponentKey.String(componentName(set))
	perSignal := func(report func(*inspect.SignalStatus, observeFunc)) metric.Int64Callback {
		return func(_ context.Context, o metric.Int64Observer) error {
			status := sampler.Status()
			report(&status.Spans, observeWith(o, component, attribute.String("signal", "traces")))
			report(&status.Logs, observeWith(o, component, attribute.String("signal", "logs")))
			return nil
		}
	}
	whole := func(report func(*inspect.SamplingStatus, observeFunc)) metric.Int64Callback {
		return func(_ context.Context, o metric.Int64Observer) error {
			report(new(sampler.Status()), observeWith(o, component))
			return nil
		}
	}
	ofSessions := func(value func(*inspect.SessionsStatus) int64) metric.Int64Callback {
		return whole(func(s *inspect.SamplingStatus, observe observeFunc) {
			if s.Sessions != nil {
				observe(value(s.Sessions))
			}
		})
	}
	return builder, errors.Join(
		builder.RegisterSketchSamplingPercentageCallback(func(_ context.Context, o metric.Float64Observer) error {
			o.Observe(sampler.Status().Percentage, metric.WithAttributes(component))
			return nil
		}),
		builder.RegisterSketchSamplingLookBackCallback(func(_ context.Context, o metric.Float64Observer) error {
			if rescue := sampler.Status().Rescue; rescue != nil {
				o.Observe(rescue.LengthSeconds, metric.WithAttributes(component))
			}
			return nil
		}),
		builder.RegisterSketchSamplingRescuesCallback(whole(observeRescues)),
		builder.RegisterSketchSamplingKeyConflictsCallback(whole(func(s *inspect.SamplingStatus, observe observeFunc) {
			observe(s.Conflicts.SameKey, attribute.String("conflict", "same_key"))
			observe(s.Conflicts.LowerKey, attribute.String("conflict", "lower_key"))
		})),
		builder.RegisterSketchSamplingSessionsCallback(ofSessions(func(s *inspect.SessionsStatus) int64 { return s.Remembered })),
		builder.RegisterSketchSamplingCutSessionsCallback(ofSessions(func(s *inspect.SessionsStatus) int64 { return s.Cut })),
		builder.RegisterSketchSamplingHeaviestSessionCallback(ofSessions(func(s *inspect.SessionsStatus) int64 {
			if len(s.Heaviest) == 0 {
				return 0
			}
			return s.Heaviest[0].Items
		})),
		builder.RegisterSketchSamplingHistoryItemsCallback(perSignal(func(s *inspect.SignalStatus, observe observeFunc) {
			observe(s.History)
		})),
		builder.RegisterSketchSamplingFailedConditionsCallback(perSignal(func(s *inspect.SignalStatus, observe observeFunc) {
			observe(s.FailedConditions)
		})),
		builder.RegisterSketchSamplingDecisionsCallback(perSignal(observeDecisions)),
		builder.RegisterSketchSamplingForeignRandomnessCallback(perSignal(func(s *inspect.SignalStatus, observe observeFunc) {
			observe(s.ForeignRandomness)
		})),
		builder.RegisterSketchSamplingHeldItemsCallback(perSignal(func(s *inspect.SignalStatus, observe observeFunc) {
			observe(s.Waiting, attribute.String("waiting_for", "key"))
			observe(s.Undelivered, attribute.String("waiting_for", "next_consumer"))
		})),
		builder.RegisterSketchSamplingLostItemsCallback(perSignal(func(s *inspect.SignalStatus, observe observeFunc) {
			observe(s.Lost)
		})),
		builder.RegisterSketchSamplingHeldSizeCallback(func(_ context.Context, o metric.Int64Observer) error {
			observeWith(o, component)(sampler.HeldBytes())
			return nil
		}),
		builder.RegisterSketchStateSavesCallback(func(_ context.Context, o metric.Int64Observer) error {
			if saved, failed, stored := sampler.Saves(); stored {
				observe := observeWith(o, telemetry.ComponentKey.String(componentName(set)+":sampling"))
				observe(saved, attribute.String("outcome", "saved"))
				observe(failed, attribute.String("outcome", "failed"))
			}
			return nil
		}),
		builder.RegisterSketchMemoryUsageCallback(sampler.Ledger().Observe(componentName(set)+":sampling")),
		telemetry.ObserveLimits(builder, componentName(set), func() []telemetry.Limit {
			limits := sampler.Status().Limits
			for i := range limits {
				if hasRules && limits[i].Name == "memory_mib" {
					limits[i].Name = "sampling_memory_mib" // The metrics instance reports the other.
				}
			}
			return limits
		}),
	)
}

func observeWith(o metric.Int64Observer, common ...attribute.KeyValue) observeFunc {
	return func(value int64, attributes ...attribute.KeyValue) {
		o.Observe(value, metric.WithAttributes(append(attributes, common...)...))
	}
}

// observeDecisions reports zeros too, so that an alert sees a counter's first rise.
func observeDecisions(s *inspect.SignalStatus, observe observeFunc) {
	for _, d := range s.Decisions {
		by := attribute.String("decided_by", d.Reason)
		observe(d.Kept, by, attribute.String("outcome", "kept"))
		observe(d.Dropped, by, attribute.String("outcome", "dropped"))
	}
}

func observeRescues(s *inspect.SamplingStatus, observe observeFunc) {
	if s.Rescue == nil {
		return
	}
	for _, r := range s.Rescue.Sessions {
		by := attribute.String("rescued_by", r.Reason)
		observe(r.Rescued-r.CutShort, by, attribute.String("outcome", "whole"))
		observe(r.CutShort, by, attribute.String("outcome", "cut_short"))
		observe(r.OverBudget, by, attribute.String("outcome", "over_budget"))
	}
}
