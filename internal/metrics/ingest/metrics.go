package ingest

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/mark"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/platform/prefetch"
)

// Metrics stages the points that rules take or watch, and leaves in md only
// what is to be forwarded.
func (s *Stager) Metrics(md pmetric.Metrics) *batch.Batch {
	md.ResourceMetrics().RemoveIf(s.takeResource)
	s.endReports()
	return s.finish()
}

// takeResource reports whether nothing of the resource is left, as the other take methods do.
func (s *Stager) takeResource(rm pmetric.ResourceMetrics) bool {
	s.enterResource(rm.Resource())
	scopes := rm.ScopeMetrics()
	before := scopes.Len()
	scopes.RemoveIf(s.takeScope)
	s.leaveResource()
	return before > 0 && scopes.Len() == 0
}

func (s *Stager) takeScope(sm pmetric.ScopeMetrics) bool {
	s.enterScope(sm.Scope())
	metrics := sm.Metrics()
	before := metrics.Len()
	metrics.RemoveIf(s.takeMetric)
	return before > 0 && metrics.Len() == 0
}

func (s *Stager) takeMetric(m pmetric.Metric) bool {
	kind, temporality, mergeable := classify(m)
	if s.exportTime == 0 && s.settings.Watch && s.admitted && temporality == pmetric.AggregationTemporalityCumulative {
		s.exportTime = firstTime(m)
	}
	if kind == batch.Gauge {
		if part := mark.Of(m); part != "" {
			return s.takeRanking(m, part)
		}
	}
	if !mergeable || !s.describe(s.plan(m.Name()), m.Name(), m.Unit(), kind, uint64(m.Type())) {
		return false
	}

	r := &s.run
	r.Description = m.Description()
	r.Cumulative = temporality == pmetric.AggregationTemporalityCumulative && !kind.IsLevel()
	s.beginRun()
	if r.refusal == refusal.None && kind != batch.Gauge && temporality != pmetric.AggregationTemporalityCumulative &&
		temporality != pmetric.AggregationTemporalityDelta {
		r.refusal = refusal.Temporality
	}

	var left int
	switch m.Type() {
	case pmetric.MetricTypeHistogram:
		left = takePoints(s, m.Histogram().DataPoints(), pmetric.HistogramDataPoint.BucketCounts, (*Stager).readExplicit)
	case pmetric.MetricTypeExponentialHistogram:
		left = takePoints(s, m.ExponentialHistogram().DataPoints(), positiveCounts, (*Stager).readExponential)
	case pmetric.MetricTypeSum:
		left = takePoints(s, m.Sum().DataPoints(), nil, (*Stager).readNumber)
	default:
		left = takePoints(s, m.Gauge().DataPoints(), nil, (*Stager).readNumber)
	}
	s.endRun()
	return left == 0 && s.run.Consumed()
}

func positiveCounts(dp pmetric.ExponentialHistogramDataPoint) pcommon.UInt64Slice {
	return dp.Positive().BucketCounts()
}

type pointSlice[P any] interface {
	Len() int
	At(int) P
	RemoveIf(func(P) bool)
}

// takePoints stages a metric's points, and returns how many are passed on because they cannot be merged.
func takePoints[P any, S pointSlice[P]](s *Stager, points S, counts func(P) pcommon.UInt64Slice, read func(*Stager, *batch.Point, P) refusal.Reason) int {
	s.passed = s.passed[:0]
	count := points.Len()
	for i := range count {
		if i%prefetch.Points == 0 && counts != nil {
			var ahead [prefetch.Points]pcommon.UInt64Slice
			some := ahead[:min(len(ahead), count-i)]
			for j := range some {
				some[j] = counts(points.At(i + j))
			}
			for _, buckets := range some {
				s.warm.Buckets(buckets)
			}
		}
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
		goesOn := !s.run.Consumed() || s.settings.Reserve != nil
		if s.batch.Reject(&s.run.Metric, reason, goesOn); goesOn {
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

// admit makes a well-formed point part of its source.
func (s *Stager) admit(p *batch.Point) refusal.Reason {
	r := &s.run
	if r.HasStreams() {
		if reserve := s.settings.Reserve; reserve != nil && p.Outcome != batch.NoValue && !reserve(s.sourceID(), p) {
			return refusal.MaxStreams
		}
		return refusal.None
	}
	s.fingerprint.ambiguous = s.fingerprint.ambiguous || p.Time == 0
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
			return batch.Change, temporality, true
		}
	default:
		return kind, temporality, false
	}
}

// firstTime returns the time of the first point of a histogram or a sum, or 0.
func firstTime(m pmetric.Metric) int64 {
	switch t := m.Type(); {
	case t == pmetric.MetricTypeHistogram && m.Histogram().DataPoints().Len() > 0:
		return int64(m.Histogram().DataPoints().At(0).Timestamp())
	case t == pmetric.MetricTypeExponentialHistogram && m.ExponentialHistogram().DataPoints().Len() > 0:
		return int64(m.ExponentialHistogram().DataPoints().At(0).Timestamp())
	case t == pmetric.MetricTypeSum && m.Sum().DataPoints().Len() > 0:
		return int64(m.Sum().DataPoints().At(0).Timestamp())
	default:
		return 0
	}
}
