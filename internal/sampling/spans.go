package sampling

import (
	"errors"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
)

type spanTree = tree[ptrace.Traces, ptrace.ResourceSpansSlice, ptrace.ResourceSpans, ptrace.ScopeSpansSlice, ptrace.ScopeSpans, ptrace.SpanSlice, ptrace.Span]

// Traces returns a new lane that sends the spans that it keeps to next.
func (s *Sampler) Traces(next consumer.Traces) *Lane[ptrace.Traces] {
	t := &spanTree{
		policy:    &s.policy,
		finder:    newFinder(s.policy.keys, false),
		empty:     ptrace.NewTraces,
		resources: ptrace.Traces.ResourceSpans,
		scopes:    ptrace.ResourceSpans.ScopeSpans,
		items:     ptrace.ScopeSpans.Spans,
		marshal:   new(ptrace.ProtoMarshaler).MarshalTraces,
		unmarshal: new(ptrace.ProtoUnmarshaler).UnmarshalTraces,
		describe:  describeSpan,
		write:     writeSpan,
		retryPart: func(err error) (ptrace.Traces, bool) {
			part, ok := errors.AsType[consumererror.Traces](err)
			return part.Data(), ok
		},
		withRetryPart: consumererror.NewTraces,
	}
	route := outbox.Route[ptrace.Traces]{Consume: next.ConsumeTraces, Mutates: next.Capabilities().MutatesData, Marshal: t.marshal, Unmarshal: t.unmarshal}
	return newLane(s, &s.stats.Spans, t, route)
}

func describeSpan(span ptrace.Span, it *item) pcommon.Map {
	it.traceID = span.TraceID()
	it.start = int64(span.StartTimestamp())
	it.failed = span.Status().Code() == ptrace.StatusCodeError
	if header := span.TraceState().AsRaw(); header != "" {
		it.state = tracestate.Parse(header)
	}
	return span.Attributes()
}

func writeSpan(span ptrace.Span, state tracestate.State) {
	span.TraceState().FromRaw(state.Header(span.TraceState().AsRaw()))
}
