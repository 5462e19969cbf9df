package sdksampler

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
)

// LogProcessor tells the collector the session of the traces that the Sampler
// drops, here or in a calling service. Their spans never show it a key, so it
// would otherwise keep a share of their log records by trace id. One such record
// decides all the records of its trace, from every service.
//
// Register it with sdklog.WithProcessor, before the processor that exports. It
// adds attributes, and drops nothing. The zero value is ready.
type LogProcessor struct{}

// OnEmit implements sdklog.Processor.
func (LogProcessor) OnEmit(ctx context.Context, record *sdklog.Record) error {
	if state, ok := tracestate.ParseDropped(trace.SpanContextFromContext(ctx).TraceState().Get(tracestate.MarkKey)); ok {
		fields := state.Fields()
		record.AddAttributes(
			attribute.String(tracestate.ThresholdAttribute, fields.Threshold),
			attribute.String(tracestate.RandomnessAttribute, fields.Randomness),
			attribute.String(tracestate.MarkAttribute, fields.Mark),
		)
	}
	return nil
}

// Enabled implements sdklog.Processor. It leaves the answer to the processor that exports.
func (LogProcessor) Enabled(context.Context, sdklog.EnabledParameters) bool { return false }

// ForceFlush implements sdklog.Processor.
func (LogProcessor) ForceFlush(context.Context) error { return nil }

// Shutdown implements sdklog.Processor.
func (LogProcessor) Shutdown(context.Context) error { return nil }
