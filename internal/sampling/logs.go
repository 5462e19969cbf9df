package sampling

import (
	"cmp"
	"errors"

	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/ottl/contexts/ottllog"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
)

// Logs returns a new pipeline that sends the records that it keeps to next.
func (s *Sampler) Logs(next consumer.Logs) *Pipeline[plog.Logs] {
	return newPipeline(s, buffer.Logs, logs{}, outbox.ToLogs(next))
}

// logs implements signal.
type logs struct{}

func (logs) read(data plog.Logs, r *reader) {
	for _, resource := range data.ResourceLogs().All() {
		r.beginResource(resource.Resource())
		for _, scope := range resource.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				it := r.next()
				it.traceID, it.start = record.TraceID(), int64(cmp.Or(record.Timestamp(), record.ObservedTimestamp()))
				it.failed = record.SeverityNumber() >= plog.SeverityNumberError
				r.identify(it, record.Attributes())
				if r.mayTrigger(it) {
					r.setTrigger(it, recordTrigger(r, it, resource, scope, record))
				}
			}
		}
	}
}

func recordTrigger(r *reader, it *item, resource plog.ResourceLogs, scope plog.ScopeLogs, record plog.LogRecord) trigger {
	by := r.policy.triggerOf(it, 0)
	if conditions := r.policy.triggers.logs; by == noTrigger && len(conditions) > 0 {
		context := ottllog.NewTransformContext(resource, scope, record)
		defer context.Close()
		if meetsAny(r, conditions, context) {
			return byCondition
		}
	}
	return by
}

func writeRecord(record plog.LogRecord, it *item) {
	if !it.goesOut() {
		return
	}
	if it.hasLabels() {
		it.label(record.Attributes())
	}
	state := it.record()
	if state == it.state {
		return
	}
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

func (logs) filter(data plog.Logs, items []item, p part) {
	next := 0
	dropItem := func(record plog.LogRecord) bool {
		it := &items[next]
		if next++; !p.has(it) {
			return true
		}
		writeRecord(record, it)
		return false
	}
	dropScope := func(scope plog.ScopeLogs) bool {
		scope.LogRecords().RemoveIf(dropItem)
		return scope.LogRecords().Len() == 0
	}
	data.ResourceLogs().RemoveIf(func(resource plog.ResourceLogs) bool {
		resource.ScopeLogs().RemoveIf(dropScope)
		return resource.ScopeLogs().Len() == 0
	})
}

func (logs) copyTo(dest, data plog.Logs, items []item, p part) {
	for _, resource := range data.ResourceLogs().All() {
		var resourceCopy plog.ResourceLogs
		for _, scope := range resource.ScopeLogs().All() {
			var scopeCopy plog.ScopeLogs
			for i, record := range scope.LogRecords().All() {
				if !p.has(&items[i]) {
					continue
				}
				if resourceCopy == (plog.ResourceLogs{}) {
					resourceCopy = dest.ResourceLogs().AppendEmpty()
					resource.Resource().CopyTo(resourceCopy.Resource())
					resourceCopy.SetSchemaUrl(resource.SchemaUrl())
				}
				if scopeCopy == (plog.ScopeLogs{}) {
					scopeCopy = resourceCopy.ScopeLogs().AppendEmpty()
					scope.Scope().CopyTo(scopeCopy.Scope())
					scopeCopy.SetSchemaUrl(scope.SchemaUrl())
				}
				recordCopy := scopeCopy.LogRecords().AppendEmpty()
				record.CopyTo(recordCopy)
				writeRecord(recordCopy, &items[i])
			}
			items = items[scope.LogRecords().Len():]
		}
	}
}

func (logs) unmarshalDeep(body []byte) (plog.Logs, error) { return buffer.UnmarshalDeepLogs(body) }

func (logs) empty() plog.Logs { return plog.NewLogs() }

func (logs) askAgainFor(err error, more func(plog.Logs)) error {
	partial, ok := errors.AsType[consumererror.Logs](err)
	if !ok {
		return err
	}
	again := plog.NewLogs()
	partial.Data().CopyTo(again)
	more(again)
	return consumererror.NewLogs(err, again)
}
