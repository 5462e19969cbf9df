package ingest

import (
	"encoding/binary"
	"math"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// SpanDuration is the metric that every span is part of.
const SpanDuration = "span.duration"

// The keys under which a span's fields count as attributes.
const (
	spanNameKey = "span.name"
	spanKindKey = "span.kind"
	statusKey   = "status.code"
)

// Traces reads the durations and values of spans. It leaves td as it is.
func (rd *Reader) Traces(td ptrace.Traces) *batch.Batch {
	rd.hasIDs = true
	spans := signal[ptrace.Span]{SpanDuration, "s", batch.Histogram, ptrace.Span.Attributes, spanField, (*Reader).readSpan}
	for i := range td.ResourceSpans().Len() {
		rs := td.ResourceSpans().At(i)
		rd.enterResource(rs.Resource())
		for j := range rs.ScopeSpans().Len() {
			ss := rs.ScopeSpans().At(j)
			rd.enterScope(ss.Scope())
			readEvents(rd, &spans, ss.Spans().Len(), ss.Spans().At)
		}
		rd.leaveResource()
	}
	return rd.finish()
}

func (rd *Reader) readSpan(e *event, span ptrace.Span) {
	e.traceID, e.spanID, e.time = span.TraceID(), span.SpanID(), span.EndTimestamp()
	e.weight = wholeWeight(rd.settings.SpanWeight(span))
	// A span that ends before it starts was timed across a step of the clock.
	start := span.StartTimestamp()
	e.own = batch.Number{Float: float64(max(e.time, start)-start) / 1e9, IsFloat: true}
	if start == 0 || e.time == 0 {
		e.own.Float = math.NaN()
	}

	trace := attr.ID{Hi: binary.LittleEndian.Uint64(e.traceID[:8]), Lo: binary.LittleEndian.Uint64(e.traceID[8:])}
	id := binary.LittleEndian.Uint64(e.spanID[:])
	if id != 0 {
		// Unlike a log record, a span has an id of its own.
		rd.fingerprint.evidence = enoughEvidence
	}
	rd.fingerprint.noteTime(uint64(e.time))
	rd.fingerprint.add(trace, id, uint64(e.time))

	scanner := rd.scanners[attr.Point]
	scanner.Begin()
	scanner.Map(span.Attributes())
	scanner.String(spanNameKey, span.Name())
	scanner.String(spanKindKey, spanKind(span.Kind()))
	scanner.String(statusKey, statusCode(span.Status().Code()))
}

func spanField(span ptrace.Span, name string) string {
	switch name {
	case spanNameKey:
		return span.Name()
	case spanKindKey:
		return spanKind(span.Kind())
	case statusKey:
		return statusCode(span.Status().Code())
	}
	return ""
}

// Kinds and status codes are spelled as the span_metrics connector does.
var spanKinds = [...]string{"SPAN_KIND_UNSPECIFIED", "SPAN_KIND_INTERNAL", "SPAN_KIND_SERVER", "SPAN_KIND_CLIENT", "SPAN_KIND_PRODUCER", "SPAN_KIND_CONSUMER"}

func spanKind(kind ptrace.SpanKind) string {
	if kind < 0 || int(kind) >= len(spanKinds) {
		return spanKinds[0]
	}
	return spanKinds[kind]
}

func statusCode(code ptrace.StatusCode) string {
	switch code {
	case ptrace.StatusCodeOk:
		return "STATUS_CODE_OK"
	case ptrace.StatusCodeError:
		return "STATUS_CODE_ERROR"
	default:
		return "STATUS_CODE_UNSET"
	}
}
