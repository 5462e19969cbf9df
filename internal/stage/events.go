package stage

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"strconv"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otelsketch/otelsketch/internal/attr"
	"github.com/otelsketch/otelsketch/internal/batch"
	"github.com/otelsketch/otelsketch/internal/refusal"
	"github.com/otelsketch/otelsketch/internal/tracestate"
)

// The metrics that spans and log records make, besides one for each of Settings.Values.
const (
	SpanDuration = "span.duration"
	LogRecords   = "log.records"
)

// event is a span or a log record.
type event struct {
	attributes pcommon.Map
	// fields are the properties of the event that count as attributes.
	fields  [3]struct{ name, value string }
	traceID pcommon.TraceID
	spanID  pcommon.SpanID
	time    pcommon.Timestamp
	// weight is the number of events that this one stands for, after sampling.
	weight uint64
	// own is the event's value in its signal's own metric.
	own batch.Number
}

// Traces stages the durations and values of spans. It leaves td as it is.
func (s *Stager) Traces(td ptrace.Traces) *batch.Batch {
	for i := range td.ResourceSpans().Len() {
		rs := td.ResourceSpans().At(i)
		s.enterResource(rs.Resource())
		s.fingerprint, s.undated = attr.ID{}, false
		firstRun := len(s.batch.Runs)
		for j := range rs.ScopeSpans().Len() {
			ss := rs.ScopeSpans().At(j)
			s.enterScope(ss.Scope())
			spans := ss.Spans()
			for k := range spans.Len() {
				s.readSpan(extend(&s.events), spans.At(k))
			}
			s.stageEvents(SpanDuration, "s", batch.Histogram)
		}
		s.endEvents(firstRun)
	}
	return s.finish()
}

// Logs stages the number and values of log records. It leaves ld as it is.
func (s *Stager) Logs(ld plog.Logs) *batch.Batch {
	for i := range ld.ResourceLogs().Len() {
		rl := ld.ResourceLogs().At(i)
		s.enterResource(rl.Resource())
		s.fingerprint, s.undated = attr.ID{}, !s.namesInstance()
		firstRun := len(s.batch.Runs)
		for j := range rl.ScopeLogs().Len() {
			sl := rl.ScopeLogs().At(j)
			s.enterScope(sl.Scope())
			records := sl.LogRecords()
			for k := range records.Len() {
				s.readRecord(extend(&s.events), records.At(k))
			}
			s.stageEvents(LogRecords, "{record}", batch.Counter)
		}
		s.endEvents(firstRun)
	}
	return s.finish()
}

func (s *Stager) readSpan(e *event, span ptrace.Span) {
	e.attributes, e.traceID, e.spanID, e.time = span.Attributes(), span.TraceID(), span.SpanID(), span.EndTimestamp()
	e.fields[0].name, e.fields[0].value = "span.name", span.Name()
	e.fields[1].name, e.fields[1].value = "span.kind", spanKind(span.Kind())
	e.fields[2].name, e.fields[2].value = "status.code", statusCode(span.Status().Code())
	e.weight = wholeWeight(tracestate.AdjustedCount(span.TraceState().AsRaw()))
	// A span that ends before it starts was timed across a step of the clock.
	e.own = batch.Number{Float: float64(max(e.time, span.StartTimestamp())-span.StartTimestamp()) / 1e9, IsFloat: true}
	if span.StartTimestamp() == 0 || e.time == 0 {
		e.own.Float = math.NaN()
	}

	s.undated = s.undated || e.spanID.IsEmpty()
	id := attr.ID{Hi: binary.LittleEndian.Uint64(e.traceID[:8]), Lo: binary.LittleEndian.Uint64(e.traceID[8:])}
	s.fingerprint = s.fingerprint.Plus(id.Bind(binary.LittleEndian.Uint64(e.spanID[:]), uint64(e.time)))
}

func (s *Stager) readRecord(e *event, record plog.LogRecord) {
	e.attributes, e.traceID, e.spanID = record.Attributes(), record.TraceID(), record.SpanID()
	e.time = max(record.Timestamp(), record.ObservedTimestamp())
	e.fields = [3]struct{ name, value string }{{"log.severity", severity(record)}}
	e.weight = 1
	if threshold, ok := e.attributes.Get(tracestate.ThresholdAttribute); ok {
		e.weight = wholeWeight(tracestate.ThresholdCount(threshold.Str()))
	}
	e.own = batch.Number{Int: int64(e.weight)}

	// Records have no ids, and only a clock finer than a millisecond tells like ones apart.
	if s.undated = s.undated || record.Timestamp()%1e6 == 0 && record.ObservedTimestamp()%1e6 == 0; !s.undated {
		scanner := s.scanners[attr.Point]
		scanner.Begin(nil, true)
		scanner.Map(e.attributes)
		id, _ := scanner.End()
		id = id.Plus(s.settings.Seed.Text(attr.Body, record.Body().Str()))
		s.fingerprint = s.fingerprint.Plus(id.Bind(uint64(record.Timestamp()), uint64(record.ObservedTimestamp())))
	}
}

func (s *Stager) endEvents(firstRun int) {
	if s.undated || len(s.batch.Runs) == firstRun {
		s.addSource(firstRun, attr.ID{}, 0)
	} else {
		s.addSource(firstRun, s.fingerprint.Plus(s.sourceID()), 0)
	}
}

// stageEvents makes the runs of one scope's events: their own metric, then each value.
func (s *Stager) stageEvents(name, unit string, kind batch.Kind) {
	if s.beginEvents(name, unit, kind) {
		for i := range s.events {
			s.stageEvent(&s.events[i], s.events[i].own)
		}
		s.endRun()
	}
	for _, value := range s.settings.Values {
		if !s.beginEvents(string(value), "", batch.Histogram) {
			continue
		}
		for i := range s.events {
			if v, ok := s.events[i].attributes.Get(string(value)); ok && v.Type() != pcommon.ValueTypeEmpty {
				s.stageEvent(&s.events[i], batch.Number{Float: numeric(v), IsFloat: true})
			}
		}
		s.endRun()
	}
	clear(s.events)
	s.events = s.events[:0]
}

func (s *Stager) beginEvents(name, unit string, kind batch.Kind) bool {
	if !s.describe(s.plan(name), name, unit, kind, 0) {
		return false
	}
	s.run.Raw = true
	s.beginRun()
	return true
}

func (s *Stager) stageEvent(e *event, value batch.Number) {
	scanner := s.scanners[attr.Point]
	scanner.Begin(s.run.attrViews, false)
	for _, field := range &e.fields {
		if field.value != "" {
			scanner.String(field.name, field.value)
		}
	}
	scanner.Map(e.attributes)

	reason := s.run.refusal
	if _, fits := scanner.End(); !fits {
		reason = refusal.Attributes
	} else if !finite(value.Value() * s.run.Factor) {
		reason = refusal.Value
	}
	if reason != refusal.None {
		// The event goes on through its own pipeline, so its sender has nothing to mend by an error.
		s.batch.Reject(&s.run.Metric, reason, true)
		return
	}

	p := extend(&s.points)
	p.Outcome, p.Number, p.Weight, p.Exemplars = batch.Counted, value, e.weight, nil
	if !e.traceID.IsEmpty() && s.run.Kind == batch.Histogram {
		*extend(&s.exemplars) = batch.Exemplar{Value: value.Float, Time: int64(e.time), TraceID: e.traceID, SpanID: e.spanID}
		p.Exemplars = s.exemplars[len(s.exemplars)-1:]
	}
	s.addTargets()
}

// numeric returns the number in v, which log parsers often leave as text, or else NaN.
func numeric(v pcommon.Value) float64 {
	switch v.Type() {
	case pcommon.ValueTypeInt:
		return float64(v.Int())
	case pcommon.ValueTypeDouble:
		return v.Double()
	default:
		if number, err := strconv.ParseFloat(v.Str(), 64); err == nil {
			return number
		}
		return math.NaN()
	}
}

// wholeWeight rounds an adjusted count up or down at random, which keeps bucket
// counts whole and totals unbiased.
func wholeWeight(count float64) uint64 {
	if count == 1 {
		return 1
	}
	return uint64(count + rand.Float64()) //nolint:gosec // Rounding needs no secrecy.
}

// spanKind and statusCode spell their values as the span_metrics connector does.
func spanKind(kind ptrace.SpanKind) string {
	names := [...]string{"SPAN_KIND_UNSPECIFIED", "SPAN_KIND_INTERNAL", "SPAN_KIND_SERVER", "SPAN_KIND_CLIENT", "SPAN_KIND_PRODUCER", "SPAN_KIND_CONSUMER"}
	if kind < 0 || int(kind) >= len(names) {
		return names[0]
	}
	return names[kind]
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

// severity names the range of a record's severity number, which, unlike its
// text, is spelled the same by every logger.
func severity(record plog.LogRecord) string {
	n := record.SeverityNumber()
	if n < plog.SeverityNumberTrace || n > plog.SeverityNumberFatal4 {
		return record.SeverityText()
	}
	return [...]string{"TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"}[(n-1)/4]
}
