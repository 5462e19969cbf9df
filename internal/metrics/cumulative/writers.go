package cumulative

import (
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
)

const (
	// Of several writers one is left after this many rises in a row, and the highest has gone after this many points below it.
	risesOfOneWriter, pointsWithoutHighest = 16, 64
	// Among several writers, an increase counts beyond its pace after this many rises in a row, or as this share of the total.
	risesToTrust, shareToTrust = 4, 1.0 / 32
)

// newWritersTrial begins with a total that is below the highest.
func newWritersTrial(o *observation) *trial {
	return &trial{phase: writers, lowest: o.total, writers: writersTrial{previous: o.total, pointsBelow: 1}}
}

// turnToWriters changes the question after a fall, and keeps what the tracker has set aside.
func (tr *trial) turnToWriters(known writersTrial) {
	tr.phase, tr.fallen, tr.writers = writers, fallenTrial{}, known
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
	if t.isNewWriter(o, gap) {
		*t.trial = trial{phase: fallen, lowest: o.total, fallen: fallenTrial{totalBefore: o.baseline}}
		v := t.restartByFall(gap, e)
		// This total counts at once. If other writers still run, they will undo the fall, so what follows must wait.
		t.trial.fallen.suspect = true
		return v
	}
	tr := &t.trial.writers
	tr.sinceHighest += gap
	if tr.risesInARow++; o.total < tr.previous {
		tr.risesInARow = 0
	}
	t.trial.lowest, tr.previous = min(t.trial.lowest, o.total), o.total
	if tr.risesInARow >= risesOfOneWriter {
		t.trial = nil
	}
	if o.total < o.baseline {
		tr.pointsBelow = (tr.pointsBelow + 1) % pointsWithoutHighest
		return verdict{also: keepBaseline.when(t.trial != nil && tr.pointsBelow > 0), doubt: doubt.SeveralWriters}
	}
	rise, span := o.total-o.baseline, tr.sinceHighest
	tr.pointsBelow, tr.sinceHighest = 0, 0
	switch {
	case e.failover && !isOneExport(gap, t.period):
		return verdict{doubt: doubt.Failover}
	case o.step != histogram.Rose || tr.risesInARow < risesToTrust && !t.isRiseOfHighest(rise, o.total, span):
		return verdict{doubt: doubt.SeveralWriters}
	default:
		return verdict{counts: increase}
	}
}
