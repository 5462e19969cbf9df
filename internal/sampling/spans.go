package sampling

import (
	"errors"

	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/ottl/contexts/ottlspan"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
)

// Traces returns a new pipeline that sends the spans that it keeps to next.
func (s *Sampler) Traces(next consumer.Traces) *Pipeline[ptrace.Traces] {
	return newPipeline(s, buffer.Spans, spans{}, outbox.ToTraces(next))
}

// spans implements signal.
type spans struct{}

func (spans) read(data ptrace.Traces, r *reader) {
	for _, resource := range data.ResourceSpans().All() {
		r.beginResource(resource.Resource())
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				it := r.next()
				it.traceID, it.start = span.TraceID(), int64(span.StartTimestamp())
				it.failed = span.Status().Code() == ptrace.StatusCodeError
				if header := span.TraceState().AsRaw(); header != "" {
					it.state = tracestate.Parse(header)
				}
				r.identify(it, span.Attributes())
				if !it.session.known && span.Links().Len() > 0 {
					r.links = append(r.links, shownLink{len(r.items) - 1, span.Links().At(0).TraceID()})
				}
				if r.mayTrigger(it) {
					r.setTrigger(it, spanTrigger(r, it, resource, scope, span))
				}
			}
		}
	}
}

func spanTrigger(r *reader, it *item, resource ptrace.ResourceSpans, scope ptrace.ScopeSpans, span ptrace.Span) trigger {
	var lasted int64
	if span.StartTimestamp() != 0 {
		lasted = int64(span.EndTimestamp() - span.StartTimestamp())
	}
	by := r.policy.triggerOf(it, lasted)
	if conditions := r.policy.triggers.spans; by == noTrigger && len(conditions) > 0 {
		context := ottlspan.NewTransformContext(resource, scope, span)
		defer context.Close()
		if meetsAny(r, conditions, context) {
			return byCondition
		}
	}
	return by
}

func writeSpan(span ptrace.Span, it *item) {
	if !it.goesOut() {
		return
	}
	if it.hasLabels() {
		it.label(span.Attributes())
	}
	if state := it.record(); state != it.state {
		span.TraceState().FromRaw(state.Header(span.TraceState().AsRaw()))
	}
}

func (spans) filter(data ptrace.Traces, items []item, p part) {
	next := 0
	dropItem := func(span ptrace.Span) bool {
		it := &items[next]
		if next++; !p.has(it) {
			return true
		}
		writeSpan(span, it)
		return false
	}
	dropScope := func(scope ptrace.ScopeSpans) bool {
		scope.Spans().RemoveIf(dropItem)
		return scope.Spans().Len() == 0
	}
	data.ResourceSpans().RemoveIf(func(resource ptrace.ResourceSpans) bool {
		resource.ScopeSpans().RemoveIf(dropScope)
		return resource.ScopeSpans().Len() == 0
	})
}

func (spans) copyTo(dest, data ptrace.Traces, items []item, p part) {
	for _, resource := range data.ResourceSpans().All() {
		var resourceCopy ptrace.ResourceSpans
		for _, scope := range resource.ScopeSpans().All() {
			var scopeCopy ptrace.ScopeSpans
			for i, span := range scope.Spans().All() {
				if !p.has(&items[i]) {
					continue
				}
				if resourceCopy == (ptrace.ResourceSpans{}) {
					resourceCopy = dest.ResourceSpans().AppendEmpty()
					resource.Resource().CopyTo(resourceCopy.Resource())
					resourceCopy.SetSchemaUrl(resource.SchemaUrl())
				}
				if scopeCopy == (ptrace.ScopeSpans{}) {
					scopeCopy = resourceCopy.ScopeSpans().AppendEmpty()
					scope.Scope().CopyTo(scopeCopy.Scope())
					scopeCopy.SetSchemaUrl(scope.SchemaUrl())
				}
				spanCopy := scopeCopy.Spans().AppendEmpty()
				span.CopyTo(spanCopy)
				writeSpan(spanCopy, &items[i])
			}
			items = items[scope.Spans().Len():]
		}
	}
}

func (spans) unmarshalDeep(body []byte) (ptrace.Traces, error) {
	return buffer.UnmarshalDeepTraces(body)
}

func (spans) empty() ptrace.Traces { return ptrace.NewTraces() }

func (spans) askAgainFor(err error, more func(ptrace.Traces)) error {
	partial, ok := errors.AsType[consumererror.Traces](err)
	if !ok {
		return err
	}
	again := ptrace.NewTraces()
	partial.Data().CopyTo(again)
	more(again)
	return consumererror.NewTraces(err, again)
}
