package cumulative

import (
	"cmp"
	"math"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

const (
	// maxJitter is how far a start time moves when a sender works it out anew for each export.
	maxJitter = uint64(time.Second)
	// roundingJitter is what rounding to milliseconds makes, so such start times do come back.
	roundingJitter = uint64(2 * time.Millisecond)
	// After this many jitters, any start time that near is the same stream's.
	jittersToTrust = 3
	// A second sender's start time comes back within this many points.
	pointsToComeBack = 16
	// Points that are this share of a period apart are from different exports.
	mostOfAPeriod = 0.75
	// Points that are less than this many seconds apart are from the same moment.
	moment = 0.5
)

func (t *track) isNearStart(start int64) bool {
	return t.dated && distance(start, t.start) <= maxJitter && start < t.time && secondsBetween(t.start, t.time) > moment
}

// relateNear judges a start time that is within the reach of jitter. It may as well be that of a twin, or of the next of many jobs.
func (t *track) relateNear(o *observation, e *evidence) kinship {
	var (
		young, gap = e.isYoung(o), t.gapTo(o)
		rounded    = distance(o.start, t.start) <= roundingJitter
		rise       = o.total - o.baseline
		// A young stream's total has no lifetime in it, so any rise could be its own. So could one that undoes a fall.
		couldBeOwn = young || t.hasFallen() || t.isPlausible(rise, gap)
	)
	switch {
	case t.comesBack(o):
		return t.relateReturning(o, young)
	case e.hasTwins && t.points > 1 && t.jitters == 0 && !rounded:
		// Its own start time has held still.
		return twin
	case t.jitters >= jittersToTrust && (couldBeOwn || !e.hasTwins),
		couldBeOwn && rounded && !e.hasTwins && gap >= moment,
		couldBeOwn && t.isAnotherExport(o) && (!young || t.isOnTime(gap, e)):
		return jittered
	case t.jitters > 0 && rise == 0 && (o.time <= t.time || o.paired):
		// A retry, or a second scraper.
		return jittered
	case young && o.step == histogram.Rose && o.time > t.time && gap >= moment && (t.trial == nil || t.trial.phase == nearStart):
		return perhapsJittered
	case t.jitters > 1:
		return lateTwin
	default:
		return twin
	}
}

func (t *track) relateReturning(o *observation, young bool) kinship {
	switch {
	case young && t.jitters == 1 && o.total >= o.baseline/2 && (o.time > t.time || !t.isAnotherExport(o)):
		// Its first total has so far stood in for the other's, which has counted only its rise.
		return twin
	case o.time > t.time || !t.isAnotherExport(o):
		return lateTwin
	default:
		// A retry of the first point.
		return jittered
	}
}

// comesBack reports whether the first start time returns, which jitter does only where it comes from rounding.
func (t *track) comesBack(o *observation) bool {
	return t.jitters > 0 && t.points <= pointsToComeBack && uint32(o.start) == t.firstStart &&
		o.start%int64(time.Second) != 0 && distance(o.start, t.start) > roundingJitter
}

func (t *track) gapTo(o *observation) float32 {
	return secondsBetween(min(t.time, o.time), max(t.time, o.time))
}

// isAnotherExport reports whether a point is a period from the last. Twins that started together also export together.
func (t *track) isAnotherExport(o *observation) bool {
	gap := t.gapTo(o)
	return gap >= moment && gap >= mostOfAPeriod*cmp.Or(t.period, t.lastGap)
}

// isOnTime reports whether a gap is a period. A young stream's first age stands in for that, and is as unsure as its start time.
func (t *track) isOnTime(gap float32, e *evidence) bool {
	if t.points == 1 && math.Abs(float64(gap-t.lastGap)) <= min(1, float64(gap)/10) {
		return true
	}
	return isNear(gap, t.lastGap, gap) || isNear(gap, e.servicePeriod, gap) || isNear(gap, t.period, gap) || t.confirmed() && isMultiple(gap, t.period)
}

// afterNearStart judges the point after one that may have been jitter. That one's rise has
// counted, and the total before it waits: it counts too if the two were different senders'.
func (t *track) afterNearStart(o *observation, gap float32, e *evidence) verdict {
	isTimer := t.equalGaps > 0 && o.total > o.baseline || t.jitters >= jittersToTrust || t.drifts >= driftsToTrust
	if !isTimer && o.start != t.start && o.step == histogram.Rose {
		return verdict{counts: increase}
	}
	if isTimer {
		return t.resume(verdict{earlier: refuted}, o, gap, e)
	}
	return t.resume(verdict{earlier: released}, o, gap, e)
}

// takeJitter takes a point whose start time is near that of l, unless it is a twin's.
func (v *senderUpdate) takeJitter(key attr.ID, l *incarnation, index int) bool {
	p := &v.run.Points[index]
	v.preserve(key, l)
	if v.evidence.servicePeriod == 0 && l.jitters < jittersToTrust {
		v.evidence.servicePeriod = v.services.periodOf(v.service())
	}
	v.evidence.hasTwins = v.hasTwins()
	kin := l.relateNear(v.compareWith(l, p), &v.evidence)
	if kin != jittered && kin != perhapsJittered {
		v.partFromTwin(l, p, kin)
		return false
	}

	before, wasOpen := l.totals, l.trial != nil
	if kin == perhapsJittered {
		before.histogram = l.histogram.Clone()
	} else if wasOpen && l.trial.phase == nearStart && p.Time > l.time {
		l.jitters = jittersToTrust
	}
	if l.other {
		v.advance(key, l, index)
	} else {
		v.carryOn(l, index, false)
	}
	switch {
	case p.Outcome == batch.Stale:
	case kin == perhapsJittered && !v.evicted && (l.trial == nil && !wasOpen || l.trial != nil && l.trial.phase == nearStart):
		l.jitters = 1
		v.holdTotals(key, l, index, &before)
	default:
		l.jitters = min(l.jitters+1, jittersToTrust)
	}
	return true
}

// partFromTwin undoes what came of taking a twin's start time for jitter.
func (v *senderUpdate) partFromTwin(l *incarnation, p *batch.Point, kin kinship) {
	if kin == lateTwin {
		v.forgetPoint(p)
	}
	if uint32(p.Start) != l.firstStart {
		return
	}
	if l.jitters, l.firstStart = 0, uint32(l.start); l.trial != nil && l.trial.phase == nearStart {
		v.decided.take(l.trial, verdict{earlier: refuted})
		l.trial = nil
	}
}
