package sketchconnector

import (
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
)

// spanWeight returns how many spans a sampled one stands for.
func spanWeight(span ptrace.Span) float64 {
	if history, ok := span.Attributes().Get(tracestate.HistoryAttribute); ok && history.Bool() {
		return 0
	}
	header := span.TraceState().AsRaw()
	if header == "" {
		return 1
	}
	return tracestate.Parse(header).Weight(span.TraceID())
}

// recordWeight returns how many log records a sampled one stands for.
func recordWeight(record plog.LogRecord) float64 {
	var fields tracestate.Fields
	for name, value := range record.Attributes().All() {
		switch name {
		case tracestate.ThresholdAttribute:
			fields.Threshold = value.Str()
		case tracestate.RandomnessAttribute:
			fields.Randomness = value.Str()
		case tracestate.HistoryAttribute:
			if value.Bool() {
				return 0
			}
		}
	}
	if fields.Threshold == "" {
		return 1
	}
	return fields.State().Weight(record.TraceID())
}
