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
			t.trial = newWritersTrial(o)
		}
		return verdict{also: keepBaseline, doubt: doubt.Fall}
	case !o.isDip():
		t.falls |= 1
	}

	if bits.OnesCount16(t.falls) >= frequentFalls {
		t.trial = newWritersTrial(o)
		return verdict{also: keepBaseline.when(o.total < o.baseline), doubt: doubt.SeveralWriters}
	}
	t.trial = &trial{phase: fallen, lowest: o.total, fallen: fallenTrial{totalBefore: o.baseline, suspect: t.dated || !t.isPlausible(o.total, gap)}}
	return t.restartByFall(gap, e)
}

func (t *track) restartByFall(gap float32, e *evidence) verdict {
	switch {
	case t.dated:
		return verdict{also: setAside, doubt: doubt.Fall}
	case e.firstPoint == AlwaysBaseline:
		return verdict{also: setAside}
	case e.failover && !isOneExport(gap, t.period):
		return verdict{also: setAside, doubt: doubt.Failover}
	default:
		return verdict{also: setAside | wait.when(t.trial.fallen.suspect), counts: whole}
	}
}

// afterFall judges the points that confirm a fall, or undo it.
func (t *track) afterFall(o *observation, gap float32, e *evidence) verdict {
	tr := &t.trial.fallen
	tr.elapsed += gap
	switch {
	case t.undoes(o, gap):
		return t.undoFall(o)
	case o.step == histogram.Rose:
	case o.isDip() && !t.dated && t.isPlausible(o.baseline-o.total, gap):
		return verdict{also: keepBaseline, doubt: doubt.Fall}
	case tr.suspect && o.step == histogram.Fell && (tr.rises == 0 || !t.isNewWriter(o, gap)):
		v := verdict{earlier: discarded, also: goBack.when(tr.totalBefore > o.baseline) | keepBaseline, doubt: doubt.SeveralWriters}
		t.trial.lowest = min(t.trial.lowest, o.total)
		t.trial.turnToWriters(writersTrial{previous: o.total, sinceHighest: tr.elapsed, pointsBelow: 1})
		return v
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
	case tr.rises >= pointsToConfirm || tr.rises >= fewPoints && tr.elapsed >= float32(patience.Seconds()):
		t.trial = nil
		t.learnPace(o.total-o.baseline, gap)
		return verdict{counts: increase, earlier: released}
	default:
		return verdict{counts: increase, also: wait.when(tr.suspect && !t.isPlausible(o.total-o.baseline, gap))}
	}
}

// undoes reports whether a point carries on from the total before the fall, and not from the one after.
func (t *track) undoes(o *observation, gap float32) bool {
	tr := &t.trial.fallen
	jump, excess := o.total-o.baseline, o.total-tr.totalBefore
	if t.dated && tr.rises == 0 && excess >= 0 {
		return true
	}
	if jump <= chanceTotal || t.isClose(jump, gap) {
		return false
	}
	excess, span := math.Abs(excess), tr.elapsed+gap
	return excess <= slight*jump && (t.pace == 0 || t.isPlausible(excess, span)) || excess <= jump/2 && t.isClose(excess, span)
}

func (t *track) undoFall(o *observation) verdict {
	before, elapsed := t.trial.fallen.totalBefore, t.trial.fallen.elapsed
	v := verdict{earlier: discarded, also: goBack, counts: increase}
	if depth := before - t.trial.lowest; o.total >= before && depth < slight*before && t.isPlausible(depth, elapsed) {
		t.trial = nil
		return v
	}
	v.doubt, v.also = doubt.SeveralWriters, goBack|keepBaseline.when(o.total < before)
	if o.total < before || !t.isRiseOfHighest(o.total-before, o.total, 2*elapsed) {
		v.counts = nothing
	}
	t.trial.turnToWriters(writersTrial{previous: o.total})
	return v
}
