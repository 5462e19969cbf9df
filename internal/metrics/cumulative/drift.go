package cumulative

import (
	"cmp"
	"slices"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
)

// A start time drifts when the sender works it out from a clock that runs slow or pauses. Each point then
// looks like the first of another process, whose whole total would count:
//
//	start   time   total
//	    0     60      10
//	    2    120      20    perhapsDrifted: the rise counts, and the 10 before it wait
//	    4    180      30    drifted: the rise counts, and the 10 count only if another process shows up
//
// A process that starts later also exports later, so its start moves about as far as its time does.
const (
	// mostDrift is the share of the time between two points by which a start time can drift.
	mostDrift = 0.5
	// After this many drifts in a row, the stream is taken to drift.
	driftsToTrust = 2
	// Replicas that take turns seldom pass for this many drifts.
	driftsToBeSure = 6
	// Among twins, a drift shows as this many lone points before the last, in a line. It is looked for from this many starts on each side.
	pointsInALine, neighboursToTry = 3, 4
)

// relateDrift judges a start time that is before the last point, and is no jitter.
func (t *track) relateDrift(o *observation, e *evidence) kinship {
	gap, moved := t.gapTo(o), secondsBetween(min(t.start, o.start), max(t.start, o.start))
	// After a larger move, a small one that did not pass for jitter may be more of the same drift.
	tooNear := distance(t.start, o.start) <= maxJitter && (t.trial == nil || t.trial.phase != movedStart)
	if !t.dated || o.start >= o.time || tooNear || moved > mostDrift*gap {
		return twin
	}
	couldBeOwn := o.time > t.time && o.step == histogram.Rose && (e.isYoung(o) || t.isPlausible(o.total-o.baseline, gap))
	switch {
	case t.hasTakenOver() && (e.hasTwins || o.time > t.time && o.step != histogram.Rose && !o.isDip()):
		return twin
	case t.drifts >= driftsToTrust && (couldBeOwn || !e.hasTwins):
		return drifted
	case !couldBeOwn || e.hasTwins:
		// Among many processes with one resource, some line up by chance.
		return twin
	case t.mayBeDrifting() && t.isOnTime(gap, e):
		return drifted
	default:
		return perhapsDrifted
	}
}

// mayBeDrifting reports whether the start time moved with the last point too.
func (t *track) mayBeDrifting() bool {
	return t.drifts > 0 && t.points == 1 || t.trial != nil && (t.trial.phase == movedStart && !t.hasTakenOver() || t.trial.phase == nearStart)
}

// hasTakenOver reports whether the track passes for an earlier incarnation's, which may yet come back.
func (t *track) hasTakenOver() bool { return t.trial != nil && t.trial.movedStart.tookOver }

// afterMovedStart judges the points after one that was perhapsDrifted. If that took the place and the rhythm of an
// incarnation which stays silent, the two were one. Replicas that answer a scraper in turn look the same at first.
func (t *track) afterMovedStart(o *observation, gap float32, e *evidence) verdict {
	if e.hasTwins || t.drifts < driftsToTrust && t.equalGaps == 0 && !t.hasTakenOver() {
		t.drifts = 0
		return t.resume(releaseMovedStart(e), o, gap, e)
	}
	if o.start != t.start {
		t.drifts = max(t.drifts+1, driftsToTrust)
	}
	reason := doubt.NewStart
	if t.hasTakenOver() {
		reason = doubt.None
	}
	if t.drifts >= driftsToBeSure || o.step != histogram.Rose || e.failover {
		return t.resume(verdict{earlier: refuted, doubt: reason}, o, gap, e)
	}
	t.trial.movedStart.tookOver = true
	result := t.steady(o, gap, e)
	result.doubt = cmp.Or(result.doubt, reason)
	return result
}

// releaseMovedStart takes the two for different processes. That is sure only if both have been seen running.
func releaseMovedStart(e *evidence) verdict {
	if e.hasTwins {
		return verdict{earlier: released}
	}
	return verdict{earlier: released, doubt: doubt.NewStart}
}

// takeDrift takes a point that would be a twin's, if it may as well be the next of its stream's latest incarnation.
func (v *senderUpdate) takeDrift(latest *incarnation, index int) bool {
	p := &v.run.Points[index]
	v.evidence.hasTwins = v.hasTwins()
	o := v.compareWith(latest, p)
	switch kin := latest.relateDrift(o, &v.evidence); {
	case kin == twin:
		if v.evidence.hasTwins && v.linesUp(latest, p) {
			v.report(doubt.NewStart)
		}
		return false
	case kin == drifted:
		v.preserve(p.Stream, latest)
		if latest.drifts < driftsToTrust {
			latest.drifts = driftsToTrust
			v.report(doubt.NewStart)
		}
		v.carryOn(latest, index, false)
	case v.evidence.isYoung(o) && v.policy.firstPoint != AlwaysBaseline && !v.policy.failover && !v.wasForgotten(tombstoneOf(p)):
		return v.branch(latest, index)
	default:
		// Its total will not count at once, so it can be judged as any first point.
		gap := latest.gapTo(o)
		l := v.addIncarnation(latest, p, true)
		if v.begin(l, index, false); l != nil {
			l.drifts, l.lastGap = 1, gap
		}
	}
	return true
}

// branch begins an incarnation as a copy of the latest, which stays in case it has another point. The rise counts now.
// The total before it waits, and counts too if the two turn out to be different processes. It reports false at the limit.
func (v *senderUpdate) branch(latest *incarnation, index int) bool {
	p, from, before := &v.run.Points[index], latest.track, latest.totals
	before.histogram = latest.histogram.Clone()
	l := v.addIncarnation(latest, p, true)
	if l == nil {
		return false
	}
	l.track, l.totals, l.begun = from, before, true
	l.start, l.firstStart, l.trial, l.histogram = p.Start, uint32(p.Start), nil, before.histogram.Clone()
	if v.advance(p.Stream, l, index); !v.evicted {
		l.trial = &trial{phase: movedStart}
		v.holdTotals(p.Stream, l, index, &before)
	}
	return true
}

// linesUp reports whether p is the last of some lone points at even steps of start and time, with rising totals. Among twins
// those have counted as processes of their own, and nothing tells whose drift they are. So all that can be done is to say so.
func (v *senderUpdate) linesUp(latest *incarnation, p *batch.Point) bool {
	linesUpFrom := func(start int64) bool {
		_, l := v.nearest(p.Stream, start)
		if l == nil || l.time >= p.Time || float64(distance(l.start, p.Start)) > mostDrift*float64(p.Time-l.time) {
			return false
		}
		drift, gap, total := p.Start-l.start, p.Time-l.time, v.run.Amount(p)
		for steps := int64(1); steps <= pointsInALine; steps++ {
			_, l = v.nearest(p.Stream, p.Start-steps*drift)
			if l == nil || l.points > 1 || l.amount() > total || !isNear(secondsBetween(l.time, p.Time), secondsBetween(0, steps*gap), secondsBetween(0, gap)) {
				return false
			}
			total = l.amount()
		}
		return true
	}
	return linesUpFrom(latest.start) || slices.ContainsFunc(v.startsAround(p.Stream, p.Start, neighboursToTry), linesUpFrom)
}
