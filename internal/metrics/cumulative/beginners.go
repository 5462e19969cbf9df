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

func (v *senderUpdate) judgeBeginnersOfRun(beginners []beginner) {
	m, allowance := v.paceOfRun(), float64(smallAmount)
	if m == nil {
		m = &metricPace{}
	}
	for i := range beginners {
		if b := &beginners[i]; !b.restart {
			m.newcomers += b.first.total
		}
	}
	complete := v.watch.isComplete()
	fitsMetric := m.newcomers <= smallAmount+paceFactor*m.largest
	allSmall := fitsMetric && (complete || m.newcomers <= paceFactor*smallAmount)

	for i := range beginners {
		b := &beginners[i]
		p := &b.run.Points[b.index]
		known := b.watched || v.hasContinuing
		mayHaveSeen := !b.restart && (v.mayHaveEvicted(p) || v.mayHavePassed(p, m, known))
		a := arrival{
			restart: b.restart, forgotten: mayHaveSeen || v.wasForgotten(tombstone(p.Stream, p.Start, isDated(p))),
			knownSender: known && !v.mayHaveMoved(), complete: complete, fitsMetric: fitsMetric,
			afterLastExport: v.watch != nil && isDated(p) && p.Start >= v.watch.previousTime,
			// A first error counts at once beside a burst, but not beside streams that may have been renamed.
			small:      allSmall || complete && b.first.total <= allowance,
			startingUp: (v.watch == nil || v.watch.exports <= watchedExports) && seconds(v.policy.since/int64(time.Second)).until(v.now) <= patience,
		}
		if v.judgeBeginner(b, a); p.Outcome == batch.Counted && !b.restart {
			allowance, m.guessed = allowance-b.first.total, m.guessed || !a.afterLastExport && b.first.total > 0
			m.grow(b.first.total)
		}
	}
}

func (v *senderUpdate) judgeBeginner(b *beginner, a arrival) {
	p := &b.run.Points[b.index]
	if b.points == 1 && b.continuedBy(p) && v.incarnations.Get(b.key(p.Stream)) == b.incarnation {
		result := b.track.first(&b.first, a, &v.evidence)
		v.carryOut(b.key(p.Stream), b.incarnation, b.index, &result)
		v.payer.charge(&b.entry, b.size())
		return
	}

	// Later points of the same request have moved the track on, so there is nothing to wait for.
	var replay track
	replay.begin(&b.first)
	result := replay.first(&b.first, a, &v.evidence)
	if result.waits {
		if b.continuedBy(p) {
			v.evidence.vanished = !a.complete
			gap := secondsBetween(b.first.time, b.time) / float32(b.points-1)
			rise := (b.amount() - b.first.total) / float64(b.points-1)
			result = replay.endWait(&observation{start: b.start, time: b.time, total: rise}, gap, &v.evidence)
		} else {
			result = replay.timeOut(&v.evidence)
		}
		if result.earlier == released {
			result.counts = whole
		}
	}
	v.carryOut(attr.ID{}, nil, b.index, &result)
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
	// A metric that a known sender had then has come since.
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
