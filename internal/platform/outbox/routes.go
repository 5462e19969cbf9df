package outbox

import (
	"context"
	"errors"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/xpdata/pref"
)

// ToMetrics returns the route to a consumer of metrics.
func ToMetrics(next consumer.Metrics) Route[pmetric.Metrics] {
	return Route[pmetric.Metrics]{
		Consume: owned(next.ConsumeMetrics, pref.MarkPipelineOwnedMetrics), Count: pmetric.Metrics.DataPointCount, RetryPart: retryPart[consumererror.Metrics],
		Marshal: new(pmetric.ProtoMarshaler).MarshalMetrics, Unmarshal: new(pmetric.ProtoUnmarshaler).UnmarshalMetrics,
	}
}

// ToTraces returns the route to a consumer of traces.
func ToTraces(next consumer.Traces) Route[ptrace.Traces] {
	return Route[ptrace.Traces]{
		Consume: owned(next.ConsumeTraces, pref.MarkPipelineOwnedTraces), Count: ptrace.Traces.SpanCount, RetryPart: retryPart[consumererror.Traces],
		Marshal: new(ptrace.ProtoMarshaler).MarshalTraces, Unmarshal: new(ptrace.ProtoUnmarshaler).UnmarshalTraces,
	}
}

// ToLogs returns the route to a consumer of logs.
func ToLogs(next consumer.Logs) Route[plog.Logs] {
	return Route[plog.Logs]{
		Consume: owned(next.ConsumeLogs, pref.MarkPipelineOwnedLogs), Count: plog.Logs.LogRecordCount, RetryPart: retryPart[consumererror.Logs],
		Marshal: new(plog.ProtoMarshaler).MarshalLogs, Unmarshal: new(plog.ProtoUnmarshaler).UnmarshalLogs,
	}
}

// owned marks data as the pipeline's before it goes on. Otherwise the first exporter would own it, and under
// the gate pdata.useProtoPooling it would free the data before the second had read it.
func owned[T any](consume func(context.Context, T) error, claim func(T) bool) func(context.Context, T) error {
	return func(ctx context.Context, data T) error {
		claim(data)
		return consume(ctx, data)
	}
}

type partialError[T any] interface {
	error
	Data() T
}

func retryPart[E partialError[T], T any](err error) (T, bool) {
	partial, ok := errors.AsType[E](err)
	return partial.Data(), ok
}
