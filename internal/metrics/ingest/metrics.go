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
func (rd *Reader) Metrics(md pmetric.Metrics) *batch.Batch {
	md.ResourceMetrics().RemoveIf(rd.takeResource)
	rd.endRankings()
	return rd.finish()
}

// takeResource reports whether nothing of the resource is left, as the other take methods do.
func (rd *Reader) takeResource(rm pmetric.ResourceMetrics) bool {
	rd.enterResource(rm.Resource())
	scopes := rm.ScopeMetrics()
	before := scopes.Len()
	scopes.RemoveIf(rd.takeScope)
	rd.leaveResource()
	return before > 0 && scopes.Len() == 0
}

func (rd *Reader) takeScope(sm pmetric.ScopeMetrics) bool {
	rd.enterScope(sm.Scope())
	metrics := sm.Metrics()
	before := metrics.Len()
	metrics.RemoveIf(func(m pmetric.Metric) bool { return rd.takeMetric(m) && !rd.settings.DryRun })
	return before > 0 && metrics.Len() == 0
}

func (rd *Reader) takeMetric(m pmetric.Metric) bool {
	kind, temporality, mergeable := classify(m)
	if rd.exportTime == 0 && rd.admitted && temporality == pmetric.AggregationTemporalityCumulative {
		rd.exportStart, rd.exportTime = firstTimes(m)
	}
	if kind == batch.Gauge {
		if part := output.PartOf(m); part != "" {
			return rd.takeRanking(m, part)
		}
	}
	if !mergeable {
		if m.Type() == pmetric.MetricTypeSummary {
			rd.noteUnplanned(m.Name(), 0)
		}
		return false
	}
	plan := rd.plan(m.Name(), m.Unit(), kind, uint64(m.Type()))
	if plan == nil {
		return false
	}

	from := source{plan, m.Description(), temporality}
	switch m.Type() {
	case pmetric.MetricTypeHistogram:
		return takePoints(rd, &from, m.Histogram().DataPoints(), (*Reader).readExplicit)
	case pmetric.MetricTypeExponentialHistogram:
		return takePoints(rd, &from, m.ExponentialHistogram().DataPoints(), (*Reader).readExponential)
	case pmetric.MetricTypeSum:
		return takePoints(rd, &from, m.Sum().DataPoints(), (*Reader).readNumber)
	default:
		return takePoints(rd, &from, m.Gauge().DataPoints(), (*Reader).readNumber)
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
func takePoints[P dataPoint, S pointSlice[P]](rd *Reader, from *source, points S, read pointReader[P]) (all bool) {
	rd.passed = rd.passed[:0]
	if from.plan.conditional {
		readGroups(rd, from, points, read)
	} else {
		rd.run.Metric = from.plan.metric
		if readRun(rd, from, points, nil, read); !rd.run.Consumed() {
			return false
		}
	}
	if len(rd.passed) == 0 || rd.settings.DryRun {
		return len(rd.passed) == 0
	}
	i, passed := -1, rd.passed
	points.RemoveIf(func(P) bool {
		if i++; len(passed) == 0 || passed[0] != i {
			return true
		}
		passed = passed[1:]
		return false
	})
	return false
}

func readGroups[P dataPoint, S pointSlice[P]](rd *Reader, from *source, points S, read pointReader[P]) {
	own := func(i int, name string) (string, bool) { return printedIn(points.At(i).Attributes(), name) }
	rd.noteConditions(from.plan, points.Len(), own, func(i int) pcommon.Map { return points.At(i).Attributes() })
	for _, g := range rd.split(from.plan, points.Len(), own) {
		if rd.enterGroup(from.plan, &g) {
			readRun(rd, from, points, g.members, read)
		}
		if !rd.run.Consumed() {
			rd.passed = append(rd.passed, g.members...)
		}
	}
	slices.Sort(rd.passed)
}

// readRun reads the members among points, or all if members is nil. It adds to passed those that a rule would consume, but cannot merge.
func readRun[P dataPoint, S pointSlice[P]](rd *Reader, from *source, points S, members []int, read pointReader[P]) {
	r := &rd.run
	r.Description = from.description
	r.Cumulative = from.temporality == pmetric.AggregationTemporalityCumulative && !r.Kind.IsGauge()
	rd.beginRun()
	if r.refusal == refusal.None && r.Kind != batch.Gauge && from.temporality != pmetric.AggregationTemporalityCumulative &&
		from.temporality != pmetric.AggregationTemporalityDelta {
		r.refusal = refusal.Temporality
	}

	for i := range cmp.Or(len(members), points.Len()) {
		if members != nil {
			i = members[i]
		}
		p, reason := extend(&rd.points), r.refusal
		if reason == refusal.None {
			reason = read(rd, p, points.At(i))
		}
		if reason == refusal.None {
			reason = rd.admit(p)
		}
		if reason == refusal.None {
			rd.addTargets()
			continue
		}

		rd.points = rd.points[:len(rd.points)-1]
		forwarded := !r.Consumed() || rd.settings.Reserve != nil
		if rd.batch.Reject(&r.Metric, reason, forwarded); forwarded && r.Consumed() {
			rd.passed = append(rd.passed, i)
		}
	}
	rd.endRun()
}

// admit makes a well-formed point part of its sender.
func (rd *Reader) admit(p *batch.Point) refusal.Reason {
	r := &rd.run
	if r.HasStreams() {
		if reserve := rd.settings.Reserve; reserve != nil && p.Outcome != batch.NoValue {
			return reserve(&rd.batch, rd.senderID(), p, r.Kind)
		}
		return refusal.None
	}
	rd.fingerprint.noteDelta(p.Start, p.Time)
	rd.fingerprint.add(p.Stream, uint64(p.Time), p.Content())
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
