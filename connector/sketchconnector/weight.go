package sketchconnector

import (
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
)

// spanWeight returns how many spans a sampled one stands for.
func spanWeight(span ptrace.Span) float64 { return tracestate.AdjustedCount(span.TraceState().AsRaw()) }

// recordWeight returns how many log records a sampled one stands for.
func recordWeight(record plog.LogRecord) float64 {
	if threshold, ok := record.Attributes().Get(tracestate.ThresholdAttribute); ok {
		return tracestate.ThresholdCount(threshold.Str())
	}
	return 1
}
