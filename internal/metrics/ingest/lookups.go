package ingest

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/metrics/mismatch"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// surveyedPoints is how many points of a metric show their names to a Lookup at a time.
const surveyedPoints = 8

// noteConditions tells Mismatches whether a metric's points have the keys of their rules' conditions.
func (s *Reader) noteConditions(p *metricPlan, points int, own lookUp, attributes func(int) pcommon.Map) {
	for _, m := range p.merges {
		for _, l := range s.settings.Mismatches.Conditions(m.Index) {
			if l.Pending() {
				outer := s.outer(l.Name) != ""
				s.search(l, points, attributes, func(i int) bool { _, found := own(i, l.Name); return found || outer })
			}
		}
	}
}

// noteValue tells Mismatches whether some spans or log records have one of the connector's values.
func (s *Reader) noteValue(name string, events int, attributes func(int) pcommon.Map) {
	if l := s.settings.Mismatches.Value(name); l.Pending() {
		s.search(l, events, attributes, func(i int) bool { _, found := attributes(i).Get(name); return found })
	}
}

func (s *Reader) search(l *mismatch.Lookup, points int, attributes func(int) pcommon.Map, has func(int) bool) {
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
	s.parents[attr.Resource].attributes.Range(offer)
	s.parents[attr.Scope].attributes.Range(offer)
	for i := range min(points, surveyedPoints) {
		attributes(i).Range(offer)
	}
}
