package metrics

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
)

// Telemetry is what the generated telemetry of the processor and of the connector have in common.
type Telemetry interface {
	RegisterSketchInputPointsCallback(metric.Int64Callback) error
	RegisterSketchDoubtsCallback(metric.Int64Callback) error
	RegisterSketchRefusedPointsCallback(metric.Int64Callback) error
	RegisterSketchOutputPointsCallback(metric.Int64Callback) error
	RegisterSketchRuleStreamsCallback(metric.Int64Callback) error
	RegisterSketchRuleSeriesCallback(metric.Int64Callback) error
	RegisterSketchStateSavesCallback(metric.Int64Callback) error
	RegisterSketchMemoryUsageCallback(metric.Int64Callback) error
	telemetry.LimitMetrics
}

// observe records one figure under one value of its metric's attribute.
type observe func(label string, value uint64)

// Report has t read the engine's figures, as those of the named component, whenever they are collected.
func (e *Engine) Report(t Telemetry, component string) error {
	by := func(key string, read func(*Stats, observe)) metric.Int64Callback {
		return func(_ context.Context, observer metric.Int64Observer) error {
			stats := e.Stats()
			read(&stats, func(label string, value uint64) {
				observer.Observe(int64(value), metric.WithAttributes(telemetry.ComponentKey.String(component), attribute.String(key, label)))
			})
			return nil
		}
	}
	// A rule's traffic is no part of Stats, because estimating it holds up senders.
	byRule := func(figure func(in, out inspect.Cost) int64) metric.Int64Callback {
		return by("rule", func(_ *Stats, o observe) {
			if !e.counts.ready.Load() {
				return
			}
			for _, selector := range e.rules.Selectors {
				o(selector.Path, uint64(figure(e.trafficOf(selector.Index))))
			}
		})
	}

	return errors.Join(
		t.RegisterSketchInputPointsCallback(by("outcome", func(s *Stats, o observe) {
			for outcome := range batch.Refused {
				o(outcome.String(), s.Outcomes[outcome])
			}
		})),
		t.RegisterSketchRefusedPointsCallback(by("reason", func(s *Stats, o observe) {
			for reason := refusal.None + 1; reason < refusal.Reasons; reason++ {
				o(reason.String(), s.Refused[reason])
			}
		})),
		t.RegisterSketchDoubtsCallback(by("reason", func(s *Stats, o observe) {
			for reason := doubt.None + 1; reason < doubt.Reasons; reason++ {
				o(reason.String(), s.Doubts[reason])
			}
		})),
		t.RegisterSketchOutputPointsCallback(by("outcome", func(s *Stats, o observe) {
			o("sent", uint64(s.Output.Sent))
			o("dropped", uint64(s.Output.Dropped))
		})),
		t.RegisterSketchRuleStreamsCallback(byRule(func(in, _ inspect.Cost) int64 { return in.Streams })),
		t.RegisterSketchRuleSeriesCallback(byRule(func(_, out inspect.Cost) int64 { return out.Streams })),
		t.RegisterSketchStateSavesCallback(by("outcome", func(s *Stats, o observe) {
			o("saved", s.Saves)
			o("failed", s.FailedSaves)
		})),
		t.RegisterSketchMemoryUsageCallback(e.memory.Observe(component)),
		telemetry.ObserveLimits(t, component, func() []telemetry.Limit { return e.Stats().Limits }),
	)
}
