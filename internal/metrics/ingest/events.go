package ingest

import (
	"math"
	"math/rand/v2"
	"strconv"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// event is what spans and log records have in common.
type event struct {
	traceID pcommon.TraceID
	spanID  pcommon.SpanID
	time    pcommon.Timestamp
	// weight is the number of events that this one stands for, after sampling.
	weight uint64
	// own is the event's value in its signal's own metric.
	own batch.Number
}

// signal says how to read spans, or log records.
type signal[E any] struct {
	// The metric that every event is part of.
	name, unit string
	kind       batch.Kind

	attributes func(E) pcommon.Map
	// field returns a field of the event that counts as an attribute, or "".
	field func(E, string) string
	// read fills in an event, adds it to the fingerprint, and scans its attributes.
	read func(*Reader, *event, E)
}

// readEvents makes the runs of one scope's events: their own metric, then each value.
func readEvents[E any](rd *Reader, of *signal[E], count int, at func(int) E) {
	readEventMetric(rd, of, rd.plan(of.name, of.unit, of.kind, 0), "", count, at)
	for _, value := range rd.settings.Values {
		readEventMetric(rd, of, rd.plan(string(value), "", batch.Histogram, 0), string(value), count, at)
	}
}

// readEventMetric reads the metric of an attribute, or the events' own if value is empty.
func readEventMetric[E any](rd *Reader, of *signal[E], plan *metricPlan, value string, count int, at func(int) E) {
	if plan == nil {
		return
	}
	attributes := func(i int) pcommon.Map { return of.attributes(at(i)) }
	rd.noteValue(value, count, attributes)
	if !plan.conditional {
		rd.run.Metric = plan.metric
		readEventRun(rd, of, value, count, at)
		return
	}
	own := func(i int, name string) (string, bool) {
		if text, found := printedIn(of.attributes(at(i)), name); found {
			return text, true
		}
		text := of.field(at(i), name)
		return text, text != ""
	}
	rd.noteConditions(plan, count, own, attributes)
	for _, g := range rd.split(plan, count, own) {
		if rd.enterGroup(plan, &g) {
			readEventRun(rd, of, value, len(g.members), func(i int) E { return at(g.members[i]) })
		}
	}
}

func readEventRun[E any](rd *Reader, of *signal[E], value string, count int, at func(int) E) {
	rd.run.Raw = true
	rd.beginRun()
	for i := range count {
		if value == "" {
			of.read(rd, &rd.event, at(i))
			rd.addEvent(rd.event.own)
		} else if v, ok := of.attributes(at(i)).Get(value); ok && v.Type() != pcommon.ValueTypeEmpty {
			of.read(rd, &rd.event, at(i))
			rd.addEvent(batch.Number{Float: numeric(v), IsFloat: true})
		}
	}
	rd.endRun()
}

// addEvent reads a value of the event that was just read.
func (rd *Reader) addEvent(value batch.Number) {
	reason := rd.run.refusal
	if _, fits := rd.scanners[attr.Point].End(); !fits {
		reason = refusal.Attributes
	} else if !ddsketch.IsFinite(value.Value() * rd.run.Factor) {
		reason = refusal.Value
	}
	if reason != refusal.None {
		rd.batch.Reject(&rd.run.Metric, reason, true)
	}
	if reason != refusal.None || rd.event.weight == 0 {
		return
	}

	e, p := &rd.event, extend(&rd.points)
	p.Outcome, p.Number, p.Weight, p.Exemplars = batch.Counted, value, e.weight, nil
	if !e.traceID.IsEmpty() && rd.run.Kind == batch.Histogram && rd.run.Merge != nil {
		exemplar := extend(&rd.exemplars)
		exemplar.Value, exemplar.Time, exemplar.TraceID, exemplar.SpanID, exemplar.Labels = value.Float, int64(e.time), e.traceID, e.spanID, rd.senderLabel()
		p.Exemplars = rd.exemplars[len(rd.exemplars)-1:]
	}
	rd.addTargets()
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
	return uint64(count + rand.Float64())
}
