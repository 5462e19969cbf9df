package outbox

import (
	"errors"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// ToMetrics returns the route to a consumer of metrics.
func ToMetrics(next consumer.Metrics) Route[pmetric.Metrics] {
	return Route[pmetric.Metrics]{
		Consume: next.ConsumeMetrics, Count: pmetric.Metrics.DataPointCount, RetryPart: retryPart[consumererror.Metrics],
		Marshal: new(pmetric.ProtoMarshaler).MarshalMetrics, Unmarshal: new(pmetric.ProtoUnmarshaler).UnmarshalMetrics,
	}
}

// ToTraces returns the route to a consumer of traces.
func ToTraces(next consumer.Traces) Route[ptrace.Traces] {
	return Route[ptrace.Traces]{
		Consume: next.ConsumeTraces, Count: ptrace.Traces.SpanCount, RetryPart: retryPart[consumererror.Traces],
		Marshal: new(ptrace.ProtoMarshaler).MarshalTraces, Unmarshal: new(ptrace.ProtoUnmarshaler).UnmarshalTraces,
	}
}

// ToLogs returns the route to a consumer of logs.
func ToLogs(next consumer.Logs) Route[plog.Logs] {
	return Route[plog.Logs]{
		Consume: next.ConsumeLogs, Count: plog.Logs.LogRecordCount, RetryPart: retryPart[consumererror.Logs],
		Marshal: new(plog.ProtoMarshaler).MarshalLogs, Unmarshal: new(plog.ProtoUnmarshaler).UnmarshalLogs,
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
