package sampling

import (
	"cmp"
	"errors"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
)

type logTree = tree[plog.Logs, plog.ResourceLogsSlice, plog.ResourceLogs, plog.ScopeLogsSlice, plog.ScopeLogs, plog.LogRecordSlice, plog.LogRecord]

// Logs returns a new lane that sends the records that it keeps to next.
func (s *Sampler) Logs(next consumer.Logs) *Lane[plog.Logs] {
	t := &logTree{
		policy:    &s.policy,
		finder:    newFinder(s.policy.keys, true),
		empty:     plog.NewLogs,
		resources: plog.Logs.ResourceLogs,
		scopes:    plog.ResourceLogs.ScopeLogs,
		items:     plog.ScopeLogs.LogRecords,
		marshal:   new(plog.ProtoMarshaler).MarshalLogs,
		unmarshal: new(plog.ProtoUnmarshaler).UnmarshalLogs,
		describe:  describeRecord,
		write:     writeRecord,
		retryPart: func(err error) (plog.Logs, bool) {
			part, ok := errors.AsType[consumererror.Logs](err)
			return part.Data(), ok
		},
		withRetryPart: consumererror.NewLogs,
	}
	route := outbox.Route[plog.Logs]{Consume: next.ConsumeLogs, Mutates: next.Capabilities().MutatesData, Marshal: t.marshal, Unmarshal: t.unmarshal}
	return newLane(s, &s.stats.Logs, t, route)
}

func describeRecord(record plog.LogRecord, it *item) pcommon.Map {
	it.traceID = record.TraceID()
	it.start = int64(cmp.Or(record.Timestamp(), record.ObservedTimestamp()))
	it.failed = record.SeverityNumber() >= plog.SeverityNumberError
	return record.Attributes()
}

func writeRecord(record plog.LogRecord, state tracestate.State) {
	attributes, fields := record.Attributes(), state.Fields()
	attributes.EnsureCapacity(attributes.Len() + 3)
	setOrRemove(attributes, tracestate.ThresholdAttribute, fields.Threshold)
	setOrRemove(attributes, tracestate.RandomnessAttribute, fields.Randomness)
	setOrRemove(attributes, tracestate.MarkAttribute, fields.Mark)
}

func setOrRemove(attributes pcommon.Map, name, value string) {
	if value == "" {
		attributes.Remove(name)
	} else {
		attributes.PutStr(name, value)
	}
}
