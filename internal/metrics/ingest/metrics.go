package ingest

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
)

// Metrics reads the points that rules take or watch, and leaves in md only
// what is to be forwarded.
func (s *Reader) Metrics(md pmetric.Metrics) *batch.Batch {
	md.ResourceMetrics().RemoveIf(s.takeResource)
	s.endRankings()
	return s.finish()
}

// takeResource reports whether nothing of the resource is left, as the other take methods do.
func (s *Reader) takeResource(rm pmetric.ResourceMetrics) bool {
	s.enterResource(rm.Resource())
	scopes := rm.ScopeMetrics()
	before := scopes.Len()
	scopes.RemoveIf(s.takeScope)
	s.leaveResource()
	return before > 0 && scopes.Len() == 0
}

func (s *Reader) takeScope(sm pmetric.ScopeMetrics) bool {
	s.enterScope(sm.Scope())
	metrics := sm.Metrics()
	before := metrics.Len()
	metrics.RemoveIf(s.takeMetric)
	return before > 0 && metrics.Len() == 0
}

func (s *Reader) takeMetric(m pmetric.Metric) bool {
	kind, temporality, mergeable := classify(m)
	if s.exportTime == 0 && s.admitted && temporality == pmetric.AggregationTemporalityCumulative {
		s.exportStart, s.exportTime = firstTimes(m)
	}
	if kind == batch.Gauge {
		if part := output.PartOf(m); part != "" {
			return s.takeRanking(m, part)
		}
	}
	if !mergeable || !s.describe(s.plan(m.Name()), m.Name(), m.Unit(), kind, uint64(m.Type())) {
		return false
	}

	r := &s.run
	r.Description = m.Description()
	r.Cumulative = temporality == pmetric.AggregationTemporalityCumulative && !kind.IsGauge()
	s.beginRun()
	if r.refusal == refusal.None && kind != batch.Gauge && temporality != pmetric.AggregationTemporalityCumulative &&
		temporality != pmetric.AggregationTemporalityDelta {
		r.refusal = refusal.Temporality
	}

	var left int
	switch m.Type() {
	case pmetric.MetricTypeHistogram:
		left = takePoints(s, m.Histogram().DataPoints(), (*Reader).readExplicit)
	case pmetric.MetricTypeExponentialHistogram:
		left = takePoints(s, m.ExponentialHistogram().DataPoints(), (*Reader).readExponential)
	case pmetric.MetricTypeSum:
		left = takePoints(s, m.Sum().DataPoints(), (*Reader).readNumber)
	default:
		left = takePoints(s, m.Gauge().DataPoints(), (*Reader).readNumber)
	}
	s.endRun()
	return left == 0 && s.run.Consumed()
}

type pointSlice[P any] interface {
	Len() int
	At(int) P
	RemoveIf(func(P) bool)
}

// takePoints reads a metric's points, and returns how many are passed on because they cannot be merged.
func takePoints[P any, S pointSlice[P]](s *Reader, points S, read func(*Reader, *batch.Point, P) refusal.Reason) int {
	s.passed = s.passed[:0]
	for i := range points.Len() {
		p, reason := extend(&s.points), s.run.refusal
		if reason == refusal.None {
			reason = read(s, p, points.At(i))
		}
		if reason == refusal.None {
			reason = s.admit(p)
		}
		if reason == refusal.None {
			s.addTargets()
			continue
		}

		s.points = s.points[:len(s.points)-1]
		forwarded := !s.run.Consumed() || s.settings.Reserve != nil
		if s.batch.Reject(&s.run.Metric, reason, forwarded); forwarded {
			s.passed = append(s.passed, i)
		}
	}

	if len(s.passed) > 0 && s.run.Consumed() {
		i, passed := -1, s.passed
		points.RemoveIf(func(P) bool {
			if i++; len(passed) == 0 || passed[0] != i {
				return true
			}
			passed = passed[1:]
			return false
		})
	}
	return len(s.passed)
}

// admit makes a well-formed point part of its sender.
func (s *Reader) admit(p *batch.Point) refusal.Reason {
	r := &s.run
	if r.HasStreams() {
		if reserve := s.settings.Reserve; reserve != nil && p.Outcome != batch.NoValue && !reserve(s.senderID(), p, r.Kind) {
			return refusal.MaxStreams
		}
		return refusal.None
	}
	s.fingerprint.noteDelta(p.Start, p.Time)
	s.fingerprint.add(p.Stream, uint64(p.Time), p.Content())
	return refusal.None
}

func classify(m pmetric.Metric) (kind batch.Kind, temporality pmetric.AggregationTemporality, mergeable bool) {
	switch m.Type() {
	case pmetric.MetricTypeHistogram:
		return batch.Histogram, m.Histogram().AggregationTemporality(), true
	case pmetric.MetricTypeExponentialHistogram:
		return batch.Histogram, m.ExponentialHistogram().AggregationTemporality(), true
	case pmetric.MetricTypeGauge:
		return batch.Gauge, temporality, true
	case pmetric.MetricTypeSum:
		temporality = m.Sum().AggregationTemporality()
		switch {
		case m.Sum().IsMonotonic():
			return batch.Counter, temporality, true
		case temporality == pmetric.AggregationTemporalityCumulative:
			return batch.UpDown, temporality, true
		default:
			return batch.UpDownDelta, temporality, true
		}
	default:
		return kind, temporality, false
	}
}

// firstTimes returns the times of the first point of a histogram or a sum, or zeros.
func firstTimes(m pmetric.Metric) (start, end int64) {
	switch m.Type() {
	case pmetric.MetricTypeHistogram:
		return timesOfFirst(m.Histogram().DataPoints())
	case pmetric.MetricTypeExponentialHistogram:
		return timesOfFirst(m.ExponentialHistogram().DataPoints())
	default:
		return timesOfFirst(m.Sum().DataPoints())
	}
}

type timedPoint interface {
	StartTimestamp() pcommon.Timestamp
	Timestamp() pcommon.Timestamp
}

func timesOfFirst[P timedPoint, S pointSlice[P]](points S) (start, end int64) {
	if points.Len() == 0 {
		return 0, 0
	}
	return int64(points.At(0).StartTimestamp()), int64(points.At(0).Timestamp())
}
