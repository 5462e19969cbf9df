package ingest

import (
	"cmp"
	"slices"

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
	metrics.RemoveIf(func(m pmetric.Metric) bool { return s.takeMetric(m) && !s.settings.DryRun })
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
	if !mergeable {
		if m.Type() == pmetric.MetricTypeSummary {
			s.noteUnplanned(m.Name(), 0)
		}
		return false
	}
	plan := s.plan(m.Name(), m.Unit(), kind, uint64(m.Type()))
	if plan == nil {
		return false
	}

	from := source{plan, m.Description(), temporality}
	switch m.Type() {
	case pmetric.MetricTypeHistogram:
		return takePoints(s, &from, m.Histogram().DataPoints(), (*Reader).readExplicit)
	case pmetric.MetricTypeExponentialHistogram:
		return takePoints(s, &from, m.ExponentialHistogram().DataPoints(), (*Reader).readExponential)
	case pmetric.MetricTypeSum:
		return takePoints(s, &from, m.Sum().DataPoints(), (*Reader).readNumber)
	default:
		return takePoints(s, &from, m.Gauge().DataPoints(), (*Reader).readNumber)
	}
}

// source is the metric being read.
type source struct {
	plan        *metricPlan
	description string
	temporality pmetric.AggregationTemporality
}

type dataPoint interface{ Attributes() pcommon.Map }

type pointSlice[P dataPoint] interface {
	Len() int
	At(int) P
	RemoveIf(func(P) bool)
}

type pointReader[P dataPoint] func(*Reader, *batch.Point, P) refusal.Reason

// takePoints reads a metric's points and removes those that are consumed, unless that is all of them.
func takePoints[P dataPoint, S pointSlice[P]](s *Reader, from *source, points S, read pointReader[P]) (all bool) {
	s.passed = s.passed[:0]
	if from.plan.conditional {
		readGroups(s, from, points, read)
	} else {
		s.run.Metric = from.plan.metric
		if readRun(s, from, points, nil, read); !s.run.Consumed() {
			return false
		}
	}
	if len(s.passed) == 0 || s.settings.DryRun {
		return len(s.passed) == 0
	}
	i, passed := -1, s.passed
	points.RemoveIf(func(P) bool {
		if i++; len(passed) == 0 || passed[0] != i {
			return true
		}
		passed = passed[1:]
		return false
	})
	return false
}

func readGroups[P dataPoint, S pointSlice[P]](s *Reader, from *source, points S, read pointReader[P]) {
	own := func(i int, name string) (string, bool) { return printedIn(points.At(i).Attributes(), name) }
	s.noteConditions(from.plan, points.Len(), own, func(i int) pcommon.Map { return points.At(i).Attributes() })
	for _, g := range s.split(from.plan, points.Len(), own) {
		if s.enterGroup(from.plan, &g) {
			readRun(s, from, points, g.members, read)
		}
		if !s.run.Consumed() {
			s.passed = append(s.passed, g.members...)
		}
	}
	slices.Sort(s.passed)
}

// readRun reads the members among points, or all if members is nil. It adds to passed those that a rule would consume, but cannot merge.
func readRun[P dataPoint, S pointSlice[P]](s *Reader, from *source, points S, members []int, read pointReader[P]) {
	r := &s.run
	r.Description = from.description
	r.Cumulative = from.temporality == pmetric.AggregationTemporalityCumulative && !r.Kind.IsGauge()
	s.beginRun()
	if r.refusal == refusal.None && r.Kind != batch.Gauge && from.temporality != pmetric.AggregationTemporalityCumulative &&
		from.temporality != pmetric.AggregationTemporalityDelta {
		r.refusal = refusal.Temporality
	}

	for i := range cmp.Or(len(members), points.Len()) {
		if members != nil {
			i = members[i]
		}
		p, reason := extend(&s.points), r.refusal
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
		forwarded := !r.Consumed() || s.settings.Reserve != nil
		if s.batch.Reject(&r.Metric, reason, forwarded); forwarded && r.Consumed() {
			s.passed = append(s.passed, i)
		}
	}
	s.endRun()
}

// admit makes a well-formed point part of its sender.
func (s *Reader) admit(p *batch.Point) refusal.Reason {
	r := &s.run
	if r.HasStreams() {
		if reserve := s.settings.Reserve; reserve != nil && p.Outcome != batch.NoValue {
			return reserve(&s.batch, s.senderID(), p, r.Kind)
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
	dataPoint
	StartTimestamp() pcommon.Timestamp
	Timestamp() pcommon.Timestamp
}

func timesOfFirst[P timedPoint, S pointSlice[P]](points S) (start, end int64) {
	if points.Len() == 0 {
		return 0, 0
	}
	return int64(points.At(0).StartTimestamp()), int64(points.At(0).Timestamp())
}
