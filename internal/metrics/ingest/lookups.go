package ingest

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/metrics/mismatch"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// surveyedPoints is how many points of a metric show their names to a Lookup at a time.
const surveyedPoints = 8

// noteConditions tells Mismatches whether a metric's points have the keys of their rules' conditions.
func (rd *Reader) noteConditions(p *metricPlan, points int, own lookUp, attributes func(int) pcommon.Map) {
	for _, m := range p.merges {
		for _, l := range rd.settings.Mismatches.Conditions(m.Index) {
			if l.Pending() {
				outer := rd.outer(l.Name) != ""
				rd.search(l, points, attributes, func(i int) bool { _, found := own(i, l.Name); return found || outer })
			}
		}
	}
}

// noteValue tells Mismatches whether some spans or log records have one of the connector's values.
func (rd *Reader) noteValue(name string, events int, attributes func(int) pcommon.Map) {
	if l := rd.settings.Mismatches.Value(name); l.Pending() {
		rd.search(l, events, attributes, func(i int) bool { _, found := attributes(i).Get(name); return found })
	}
}

func (rd *Reader) search(l *mismatch.Lookup, points int, attributes func(int) pcommon.Map, has func(int) bool) {
	for i := range points {
		if has(i) {
			l.Found()
			return
		}
	}
	if points == 0 || !l.Missed() {
		return
	}
	offer := func(name string, _ pcommon.Value) bool { l.Offer(name); return true }
	rd.parents[attr.Resource].attributes.Range(offer)
	rd.parents[attr.Scope].attributes.Range(offer)
	for i := range min(points, surveyedPoints) {
		attributes(i).Range(offer)
	}
}
