package cumulative

import (
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
)

// kinship is how a point with another start time relates to an incarnation.
type kinship uint8

const (
	// jittered is the same incarnation, whose start time wavers. perhapsJittered may instead be the next of some jobs.
	jittered kinship = iota
	perhapsJittered
	// drifted is the same incarnation, whose start time moves further than that. perhapsDrifted may instead be a twin.
	drifted
	perhapsDrifted
	// restamped is the same incarnation, to which a scraper has given a new start time.
	restamped
	restarted
	// twin is another sender with the same attributes. A lateTwin is one whose earlier points may have been taken for jitter.
	twin
	lateTwin
	// former is an incarnation that ended before the latest began.
	former
)

const (
	// A restart does not end up within this share above the old total by chance.
	tinyRise = 1.0 / 256
	// This many small totals are evidence together, though none is alone.
	manyStreams = 8
)

// company is what the new start times of a whole export show. A process restarts with all its streams.
type company struct {
	largeFell, smallFell bool
	// someContinue says that some total carries on, and someRise that it has also grown.
	someContinue, someRise bool
	// These add up the streams that did not fall. fitting is how much of their total could be new.
	streams                  int
	total, baseline, fitting float64
}

// add takes the point of one stream that has a new start time.
func (c *company) add(t *track, o *observation, p *policy) {
	switch {
	case t.continues(o, p):
		c.someContinue, c.someRise = true, c.someRise || o.total > o.baseline
	case o.step != histogram.Rose && !o.isDip():
		c.largeFell, c.smallFell = c.largeFell || o.baseline > smallAmount, true
	case o.total > 0 && !t.isJob(p):
		c.streams, c.total, c.baseline, c.fitting = c.streams+1, c.total+o.total, c.baseline+o.baseline, c.fitting+t.mostIn(o.age())
	}
}

func (c *company) continuesAsAWhole() bool {
	return c.streams >= manyStreams && c.total > max(smallAmount, c.fitting) && c.total-c.baseline < slight*c.baseline
}

// relate judges a new start time that is no jitter. It asks for the company only if the start is after the last point.
func (t *track) relate(o *observation, p *policy, ofExport func() *company) (kinship, doubt.Reason) {
	switch {
	case o.time <= t.start && o.start < t.time:
		return former, doubt.None
	case o.start < t.time:
		return twin, doubt.None
	}
	c, rise := ofExport(), o.total-o.baseline
	switch {
	case c.largeFell:
		return restarted, doubt.None
	case c.someRise, !c.smallFell && (c.someContinue || c.continuesAsAWhole()):
		return restamped, doubt.NewStart
	case c.someContinue,
		!c.smallFell && t.points > 1 && !t.isJob(p) && o.step == histogram.Rose && o.total > chanceTotal && rise < o.baseline && t.fits(rise, t.gapTo(o)):
		// The total could be new, but it could as well be the old one.
		return restarted, doubt.NewStart
	default:
		return restarted, doubt.None
	}
}

// isJob reports whether the incarnation exported only as it ended. Each run of a job may well end at the same total.
func (t *track) isJob(p *policy) bool {
	return t.dated && t.start > p.since && (t.points == 1 || t.points == 2 && t.lastGap < shortLife)
}

// continues reports whether a point's total carries on from the baseline, and is far too much for a new start.
func (t *track) continues(o *observation, p *policy) bool {
	// Small totals vary the most, so they are evidence only where they took long to make.
	isChance := o.total <= chanceTotal || o.total <= smallAmount && t.time-t.start <= int64(youth)
	rise := o.total - o.baseline
	switch {
	case t.isJob(p) || isChance:
		return false
	case t.fits(o.total, o.age()):
		// Its pace may come from an earlier stamp, which made a lifetime's total look young.
		return o.step == histogram.Rose && t.points > 1 && rise > 0 && rise < tinyRise*o.baseline
	case t.hasFallen() && t.trial.lowest > 0:
		return o.total >= (1-slight)*t.trial.lowest
	default:
		return (o.step == histogram.Rose || o.isDip() && t.isPlausible(-rise, 0)) && (rise < slight*o.baseline || rise < o.baseline && t.fits(rise, t.gapTo(o)))
	}
}
