package cumulative

import (
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// metricPace is how fast one metric of one sender grows.
type metricPace struct {
	// export is the sender's current one, and first the one in which the metric first came, or 0 if that was before a restart.
	export, first uint32
	entry
	// increase and newcomers are those of the current export, which may come in several requests.
	increase, newcomers float64
	largest             float64
	// guessed says that new streams have counted at once, though they began before the export before.
	guessed bool
}

func (m *metricPace) grow(amount float64) {
	m.increase += amount
	m.largest = max(m.largest, m.increase)
}

// paceOfRun returns nil if the sender is not watched, or there is no room.
func (v *senderUpdate) paceOfRun() *metricPace {
	if v.watch == nil {
		return nil
	}
	m := note(v, &v.paces, v.watchKey.Plus(v.run.Input))
	if m == nil {
		return nil
	}
	if m.export != v.watch.exports {
		if m.export == 0 && m.largest == 0 {
			m.first = v.watch.exports
		}
		if m.guessed && v.watch.lostAt == m.export {
			// They may have been old streams under new names.
			v.report(doubt.Renamed)
		}
		m.export, m.increase, m.newcomers, m.guessed = v.watch.exports, 0, 0, false
	}
	return m
}

// beginner is the first point of an incarnation.
type beginner struct {
	*incarnation
	run     *batch.Run
	index   int
	first   observation
	restart bool
	// watched is what isWatched said when it came.
	watched bool
}

func (b *beginner) point() *batch.Point { return &b.run.Points[b.index] }

// judgeBeginners judges the sender's first points, a run at a time.
func (v *senderUpdate) judgeBeginners() {
	// Only now is it sure which export they belong to.
	for i := range v.beginners {
		v.watch.begins(v.beginners[i].restart)
	}
	for rest := v.beginners; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].run == rest[0].run {
			n++
		}
		v.enterRun(rest[0].run)
		v.judgeBeginnersOfRun(rest[:n])
		rest = rest[n:]
	}
}

// cohort is what the new streams of one metric in one export show together.
type cohort struct {
	pace *metricPace
	// complete says that all the streams of the sender's last export have come again.
	complete bool
	// fitsMetric says that their totals are within the metric's pace, and small that they are no spike either.
	fitsMetric, small bool
	// allowance is how much may still count at once beside a burst, so that a first error does not wait.
	allowance float64
}

func (v *senderUpdate) cohortOf(beginners []beginner) cohort {
	c := cohort{pace: v.paceOfRun(), complete: v.watch.isComplete(), allowance: smallAmount}
	if c.pace == nil {
		c.pace = &metricPace{}
	}
	for i := range beginners {
		if b := &beginners[i]; !b.restart {
			c.pace.newcomers += b.first.total
		}
	}
	c.fitsMetric = c.pace.newcomers <= smallAmount+paceFactor*c.pace.largest
	c.small = c.fitsMetric && (c.complete || c.pace.newcomers <= paceFactor*smallAmount)
	return c
}

// count takes note of a new stream whose total has counted at once.
func (c *cohort) count(total float64, afterLastExport bool) {
	c.allowance -= total
	c.pace.guessed = c.pace.guessed || !afterLastExport && total > 0
	c.pace.grow(total)
}

func (v *senderUpdate) judgeBeginnersOfRun(beginners []beginner) {
	c := v.cohortOf(beginners)
	for i := range beginners {
		b := &beginners[i]
		a := v.arrivalOf(b, &c)
		v.judgeBeginner(b, a)
		if b.point().Outcome == batch.Counted && !b.restart {
			c.count(b.first.total, a.afterLastExport)
		}
	}
}

func (v *senderUpdate) arrivalOf(b *beginner, c *cohort) arrival {
	p, known := b.point(), b.watched || v.hasContinuing
	mayHaveSeen := !b.restart && (v.mayHaveEvicted(p) || v.mayHavePassed(p, c.pace, known))
	return arrival{
		restart:         b.restart,
		forgotten:       mayHaveSeen || v.wasForgotten(tombstoneOf(p)),
		knownSender:     known && !v.mayHaveMoved(),
		afterLastExport: v.watch != nil && isDated(p) && p.Start >= v.watch.previousTime,
		complete:        c.complete,
		// Streams that have vanished may have been renamed, so then there is no allowance.
		small:      c.small || c.complete && b.first.total <= c.allowance,
		fitsMetric: c.fitsMetric,
		startingUp: v.isStartingUp(),
	}
}

// isStartingUp reports whether the collector has only just started, and has yet to get to know the sender.
func (v *senderUpdate) isStartingUp() bool {
	return (v.watch == nil || v.watch.exports <= watchedExports) && seconds(v.policy.since/int64(time.Second)).until(v.now) <= patience
}

func (v *senderUpdate) judgeBeginner(b *beginner, a arrival) {
	p := b.point()
	if key := b.key(p.Stream); b.points == 1 && b.continuedBy(p) && v.incarnations.Get(key) == b.incarnation {
		result := b.track.first(&b.first, a, &v.evidence)
		v.carryOut(key, b.incarnation, b.index, result)
		v.payer.charge(&b.entry, b.size())
		return
	}
	v.carryOut(attr.ID{}, nil, b.index, v.judgeAfterwards(b, a))
}

// judgeAfterwards judges a first point whose track later points of the same request have moved on. There is nothing to wait for.
func (v *senderUpdate) judgeAfterwards(b *beginner, a arrival) verdict {
	var replay track
	replay.begin(&b.first)
	result := replay.first(&b.first, a, &v.evidence)
	switch {
	case !result.does(wait):
		return result
	case b.continuedBy(b.point()):
		v.evidence.vanished = !a.complete
		gap := secondsBetween(b.first.time, b.time) / float32(b.points-1)
		rise := (b.amount() - b.first.total) / float64(b.points-1)
		result = replay.answerLate(&observation{start: b.start, time: b.time, total: rise}, gap, &v.evidence)
	default:
		result = replay.timeOut(&v.evidence)
	}
	if result.earlier == released {
		result.counts = whole
	}
	return result
}

// isWatched reports whether a first point is from a process whose last two exports we have
// seen, going by its instance id or its start time. Continuing streams are the other proof.
func (v *senderUpdate) isWatched(p *batch.Point) bool {
	w := v.watch
	if w == nil || w.exports <= watchedExports || p.Time <= w.previousTime {
		return false
	}
	return v.sender.Instance != attr.ID{} && !v.hasTwins() || isDated(p) && distance(p.Start, w.start) <= maxJitter && w.exportsWithStart > watchedExports
}

// mayHavePassed reports whether a stream could be one that an earlier config did not follow, or knew under another identity.
func (v *senderUpdate) mayHavePassed(p *batch.Point, m *metricPace, knownSender bool) bool {
	if p.Start >= v.coveredSince || v.watch != nil && m.first != v.watch.exports {
		return false
	}
	// If a known sender has exported since the change, we would have seen the metric then.
	return v.coveredSince != 0 && (!knownSender || v.watch == nil || v.watch.previousTime <= v.coveredSince)
}

// mayHaveEvicted reports whether a stream could be one that had to go while in use, and whose tombstone has gone too.
func (v *senderUpdate) mayHaveEvicted(p *batch.Point) bool {
	at := v.payer.evictedAt.Load()
	return at != 0 && p.Start < at && v.forgottenIsFull()
}

// mayHaveMoved reports whether the sender's last export may have gone to another collector.
func (v *senderUpdate) mayHaveMoved() bool {
	return v.policy.failover && (v.watch == nil || !isOneExport(v.watch.lastGap, v.watch.period))
}
