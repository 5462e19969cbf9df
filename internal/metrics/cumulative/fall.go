package cumulative

import (
	"math"
	"math/bits"

	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
)

const (
	// A change of less than this share of a total is slight, and a slight fall is a dip.
	slight = 1.0 / 8
	// A total this low comes about again by chance.
	chanceTotal = 16
	// Several processes write a stream that falls this often in 16 points.
	frequentFalls = 4
	// A fall that has stood for this many points, or for a few and the time of patience, was a restart.
	// Fewer would not do: a balancer may well send a few scrapes in a row to one worker.
	pointsToConfirm, fewPoints = 8, 3
	// Of several writers one is left after this many rises in a row, and the highest has gone after this many points below it.
	risesOfOneWriter, pointsWithoutHighest = 16, 64
	// Among several writers, an increase counts beyond its pace after this many rises in a row, or as this share of the total.
	risesToTrust, shareToTrust = 4, 1.0 / 32
)

// isDip reports whether a total is lower than the baseline, but only slightly.
func (o *observation) isDip() bool {
	return o.step == histogram.Fell && o.total < o.baseline && o.baseline-o.total < slight*o.baseline
}

func (t *track) hasFallen() bool {
	return t.trial != nil && (t.trial.phase == fallen || t.trial.phase == writers)
}

// fall judges a point of a steady stream that is lower than the baseline, in its total or in a bucket.
func (t *track) fall(o *observation, gap float32, e *evidence) verdict {
	switch {
	case o.total >= o.baseline && o.step == histogram.Reshaped:
		return verdict{doubt: doubt.Reshaped}
	case o.total >= o.baseline && (t.dated || !t.isPlausible(o.total, gap) && o.total-o.baseline < slight*o.baseline):
		return verdict{doubt: doubt.Fall}
	case o.isDip() && !t.dated:
		if !t.isPlausible(o.baseline-o.total, gap) {
			t.trial = &trial{phase: writers, lowest: o.total, previous: o.total, below: 1}
		}
		return verdict{keepBaseline: true, doubt: doubt.Fall}
	case !o.isDip():
		t.falls |= 1
	}

	if bits.OnesCount16(t.falls) >= frequentFalls {
		t.trial = &trial{phase: writers, lowest: o.total, previous: o.total, below: 1}
		return verdict{keepBaseline: o.total < o.baseline, doubt: doubt.SeveralWriters}
	}
	t.trial = &trial{phase: fallen, amount: o.baseline, lowest: o.total, strict: t.dated || !t.isPlausible(o.total, gap)}
	return t.restartByFall(gap, e)
}

func (t *track) restartByFall(gap float32, e *evidence) verdict {
	switch {
	case t.dated:
		return verdict{setAside: true, doubt: doubt.Fall}
	case e.firstPoint == AlwaysBaseline:
		return verdict{setAside: true}
	case e.failover && !isOneExport(gap, t.period):
		return verdict{setAside: true, doubt: doubt.Failover}
	default:
		return verdict{setAside: true, counts: whole, waits: t.trial.strict}
	}
}

// afterFall judges the points that confirm a fall, or undo it.
func (t *track) afterFall(o *observation, gap float32, e *evidence) verdict {
	tr := t.trial
	tr.span += gap
	switch {
	case t.undoes(o, gap):
		return t.undoFall(o)
	case o.step == histogram.Rose:
	case o.isDip() && !t.dated && t.isPlausible(o.baseline-o.total, gap):
		return verdict{keepBaseline: true, doubt: doubt.Fall}
	case tr.strict && o.step == histogram.Fell && (tr.rises == 0 || !t.isNewWriter(o, gap)):
		tr.phase, tr.lowest, tr.previous, tr.rises, tr.below = writers, min(tr.lowest, o.total), o.total, 0, 1
		return verdict{earlier: discarded, goBack: tr.amount > o.baseline, keepBaseline: true, doubt: doubt.SeveralWriters}
	default:
		t.trial = nil
		v := t.fall(o, gap, e)
		v.earlier = released
		return v
	}

	tr.rises++
	switch {
	case e.failover && !isOneExport(gap, t.period):
		return verdict{doubt: doubt.Failover}
	case tr.rises >= pointsToConfirm || tr.rises >= fewPoints && tr.span >= float32(patience.Seconds()):
		t.trial = nil
		t.learnPace(o.total-o.baseline, gap)
		return verdict{counts: increase, earlier: released}
	default:
		return verdict{counts: increase, waits: tr.strict && !t.isPlausible(o.total-o.baseline, gap)}
	}
}

// undoes reports whether a point carries on from the total before the fall, and not from the one after.
func (t *track) undoes(o *observation, gap float32) bool {
	tr := t.trial
	jump, excess := o.total-o.baseline, o.total-tr.amount
	if t.dated && tr.rises == 0 && excess >= 0 {
		return true
	}
	if jump <= chanceTotal || t.isClose(jump, gap) {
		return false
	}
	excess, span := math.Abs(excess), tr.span+gap
	return excess <= slight*jump && (t.pace == 0 || t.isPlausible(excess, span)) || excess <= jump/2 && t.isClose(excess, span)
}

func (t *track) undoFall(o *observation) verdict {
	tr := t.trial
	v := verdict{earlier: discarded, goBack: true, counts: increase}
	if depth := tr.amount - tr.lowest; o.total >= tr.amount && depth < slight*tr.amount && t.isPlausible(depth, tr.span) {
		t.trial = nil
		return v
	}
	v.doubt, v.keepBaseline = doubt.SeveralWriters, o.total < tr.amount
	if v.keepBaseline || !t.isRiseOfHighest(o.total-tr.amount, o.total, 2*tr.span) {
		v.counts = nothing
	}
	tr.phase, tr.previous, tr.rises, tr.below, tr.span = writers, o.total, 0, 0, 0
	return v
}

// isNewWriter reports whether a total is lower than any since the first fall, and could be that of a restart.
func (t *track) isNewWriter(o *observation, gap float32) bool {
	return !t.dated && o.total < (1-slight)*t.trial.lowest && t.isPlausible(o.total, gap)
}

// isRiseOfHighest tells the highest writer's own increase from the step up to a higher writer.
func (t *track) isRiseOfHighest(rise, total float64, span float32) bool {
	return t.isPlausible(rise, span) || rise <= shareToTrust*total
}

// amongWriters counts only the rises of the highest total.
func (t *track) amongWriters(o *observation, gap float32, e *evidence) verdict {
	tr := t.trial
	if t.isNewWriter(o, gap) {
		// If others still run, they will undo the fall.
		*tr = trial{phase: fallen, amount: o.baseline, lowest: o.total}
		v := t.restartByFall(gap, e)
		tr.strict = true
		return v
	}
	tr.span += gap
	if tr.rises++; o.total < tr.previous {
		tr.rises = 0
	}
	if tr.lowest, tr.previous = min(tr.lowest, o.total), o.total; tr.rises >= risesOfOneWriter {
		t.trial = nil
	}

	if o.total < o.baseline {
		tr.below = (tr.below + 1) % pointsWithoutHighest
		return verdict{keepBaseline: t.trial != nil && tr.below > 0, doubt: doubt.SeveralWriters}
	}
	rise, span := o.total-o.baseline, tr.span
	tr.below, tr.span = 0, 0
	switch {
	case e.failover && !isOneExport(gap, t.period):
		return verdict{doubt: doubt.Failover}
	case o.step != histogram.Rose || tr.rises < risesToTrust && !t.isRiseOfHighest(rise, o.total, span):
		return verdict{doubt: doubt.SeveralWriters}
	default:
		return verdict{counts: increase}
	}
}
