package cumulative

import (
	"cmp"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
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
)

// kinship is how a point with another start time relates to an incarnation.
type kinship uint8

const (
	// jittered is the same incarnation, whose start time wavers.
	jittered kinship = iota
	// restamped is the same incarnation, to which a scraper has given a new start time.
	restamped
	restarted
	// twin is another sender with the same attributes. A lateTwin is one whose earlier points may have been taken for jitter.
	twin
	lateTwin
	// former is an incarnation that ended before the latest began.
	former
)

// company is what the new start times of a whole export show. A process restarts with all its streams.
type company struct{ someFell, someContinue bool }

// relateNear judges a start time that is within the reach of jitter.
func (t *track) relateNear(o *observation, p *policy, hasTwins bool) kinship {
	// A young stream's total has no lifetime in it, so any rise could be its own. So could one that undoes a fall.
	couldBeOwn := p.isYoung(o) || t.hasFallen() || t.isPlausible(o.total-o.baseline, secondsBetween(t.time, o.time))
	switch {
	case t.comesBack(o) && t.jitters == 1 && !t.isAnotherExport(o):
		return twin
	case t.comesBack(o) && o.time > t.time:
		return lateTwin
	case hasTwins && t.points > 1 && t.jitters == 0 && distance(o.start, t.start) > roundingJitter:
		// Its own start time has held still.
		return twin
	case t.jitters >= jittersToTrust && (couldBeOwn || !hasTwins), couldBeOwn && t.isAnotherExport(o):
		return jittered
	case t.jitters > 0 && o.total == o.baseline:
		// A retry, or a second scraper.
		return jittered
	case t.points > 1 && t.jitters > 0:
		return lateTwin
	default:
		return twin
	}
}

// relate judges any other new start time. It asks for the company only if the start is after the last point.
func (t *track) relate(o *observation, ofExport func() company) (kinship, doubt.Reason) {
	switch {
	case o.time <= t.start && o.start < t.time:
		return former, doubt.None
	case o.start < t.time:
		return twin, doubt.None
	}
	c, rise := ofExport(), o.total-o.baseline
	switch {
	case c.someFell:
		return restarted, doubt.None
	case c.someContinue:
		return restamped, doubt.NewStart
	case t.points > 1 && o.step == histogram.Rose && o.total > chanceTotal && rise < o.baseline && t.fits(rise, secondsBetween(t.time, o.time)):
		// The total could be new, but it could as well be the old one.
		return restarted, doubt.NewStart
	default:
		return restarted, doubt.None
	}
}

func (t *track) isNearStart(start int64) bool {
	return t.dated && distance(start, t.start) <= maxJitter && t.time-t.start > int64(maxJitter)
}

// comesBack reports whether the first start time returns, which jitter with a fraction of a second does not do.
func (t *track) comesBack(o *observation) bool {
	return t.jitters > 0 && t.points <= pointsToComeBack && uint32(o.start) == t.firstStart &&
		o.start%int64(time.Second) != 0 && distance(o.start, t.start) > roundingJitter
}

// isAnotherExport reports whether a point is a period from the last. Twins that started together also export together.
func (t *track) isAnotherExport(o *observation) bool {
	gap := secondsBetween(min(t.time, o.time), max(t.time, o.time))
	return gap > 1 && gap >= mostOfAPeriod*cmp.Or(t.period, t.lastGap)
}

// continues reports whether a point's total carries on from the baseline, and is far too much for a new start.
func (t *track) continues(o *observation, p *policy) bool {
	// Each run of a job may well end at the same total.
	isJob := t.points == 1 && t.dated && t.start > p.since
	// Small totals vary the most, so they are evidence only where they took long to make.
	isChance := o.total <= chanceTotal || o.total <= smallAmount && t.time-t.start <= int64(youth)
	rise := o.total - o.baseline
	switch {
	case isJob || isChance || t.fits(o.total, o.age()):
		return false
	case t.hasFallen() && t.trial.lowest > 0:
		return o.total >= (1-slight)*t.trial.lowest
	default:
		return (o.step == histogram.Rose || o.isDip() && t.isPlausible(-rise, 0)) && (rise < slight*o.baseline || rise < o.baseline && t.fits(rise, secondsBetween(t.time, o.time)))
	}
}
