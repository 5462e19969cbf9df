package telemetry

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// Limit says how much of a limit is in use, and how often it was hit: that is,
// how often being full changed what became of some data.
type Limit struct {
	Name     string `json:"name"`
	Used     int64  `json:"used"`
	Capacity int64  `json:"capacity"`
	Hits     int64  `json:"hits"`
	// InMiB says that Used and Capacity are bytes, of a limit that users set in MiB.
	InMiB bool `json:"-"`
	// Warning is logged after a hit. It is empty where hits are reported in another way.
	Warning string `json:"-"`
}

// inUnitOfOption returns an amount in the unit in which the limit is set, rounded up.
func (l *Limit) inUnitOfOption(amount int64) int64 {
	if l.InMiB {
		return (amount + 1<<20 - 1) >> 20
	}
	return amount
}

// LimitMetrics is the part of a component's generated telemetry that is about limits.
type LimitMetrics interface {
	RegisterSketchLimitUsageCallback(metric.Int64Callback) error
	RegisterSketchLimitCapacityCallback(metric.Int64Callback) error
	RegisterSketchLimitHitsCallback(metric.Int64Callback) error
}

// ObserveLimits reports the limits that read returns, whenever internal metrics are collected.
func ObserveLimits(metrics LimitMetrics, component string, read func() []Limit) error {
	each := func(value func(*Limit) int64) metric.Int64Callback {
		return func(_ context.Context, o metric.Int64Observer) error {
			for _, l := range read() {
				o.Observe(value(&l), metric.WithAttributes(ComponentKey.String(component), attribute.String("limit", l.Name)))
			}
			return nil
		}
	}
	return errors.Join(
		metrics.RegisterSketchLimitUsageCallback(each(func(l *Limit) int64 { return l.inUnitOfOption(l.Used) })),
		metrics.RegisterSketchLimitCapacityCallback(each(func(l *Limit) int64 { return l.inUnitOfOption(l.Capacity) })),
		metrics.RegisterSketchLimitHitsCallback(each(func(l *Limit) int64 { return l.Hits })),
	)
}
