package cumulative

import (
	"cmp"
	"time"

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

// kinship is how a point with another start time relates to a stream's latest incarnation.
type kinship uint8

const (
	// jittered is the same incarnation, whose start time wavers.
	jittered kinship = iota
	// restamped is the same incarnation, to which a scraper has given a new start time.
	restamped
	restarted
	// twin is another sender with the same attributes, and mistakenTwin one whose first points were taken for jitter.
	twin
	mistakenTwin
	// former is an incarnation that ended before the latest began.
	former
)

// company is what the new start times of a whole export show. A process restarts with all its streams.
type company struct{ someFell, someContinue bool }

// relate judges a point's new start time. It asks for the company only if the start is after the last point.
func (t *track) relate(o *observation, p *policy, ofExport func() company) kinship {
	switch {
	case t.isNearStart(o.start) && t.comesBack(o):
		if t.jitters == 1 && !t.isAnotherExport(o) {
			return twin
		}
		if o.time > t.time {
			return mistakenTwin
		}
		return jittered
	case t.isNearStart(o.start) && (t.jitters >= jittersToTrust || t.isAnotherExport(o) && t.couldBeOwn(o, p)):
		return jittered
	case o.start >= t.time:
		if c := ofExport(); o.step == histogram.Rose && !c.someFell && c.someContinue {
			return restamped
		}
		return restarted
	case o.time <= t.start:
		return former
	default:
		return twin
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

// couldBeOwn reports whether a total is in line with the stream's. A young stream's has no lifetime in it, so any rise will do.
func (t *track) couldBeOwn(o *observation, p *policy) bool {
	if o.time < t.time {
		return o.total <= o.baseline
	}
	return o.step == histogram.Rose && (p.isYoung(o) || t.isPlausible(o.total-o.baseline, secondsBetween(t.time, o.time)))
}

// continues reports whether a point's total carries on from the baseline, and is far too much for a new start.
func (t *track) continues(o *observation, p *policy) bool {
	// Each run of a job may well end at the same total.
	isJob := t.points == 1 && t.dated && t.start > p.since
	// Small totals vary the most, so they are evidence only where they took long to make.
	isChance := o.total <= chanceTotal || o.total <= smallAmount && t.time-t.start <= int64(youth)
	rise := o.total - o.baseline
	return o.step == histogram.Rose && !isJob && !isChance && !t.fits(o.total, o.age()) &&
		(rise < slight*o.baseline || rise < o.baseline && t.fits(rise, secondsBetween(t.time, o.time)))
}
