package cumulative

import (
	"cmp"

	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
)

// phase is the question that a trial is to answer. Stored state depends on the values.
type phase uint8

const (
	// oneExport asks whether an amount is from a single export, so that no other collector has counted it.
	oneExport phase = iota + 1
	// newcomer asks whether a known sender's large new stream is a burst, or a lifetime's total.
	newcomer
	// fallen asks whether a fall was a restart.
	fallen
	// writers asks when several processes will stop writing the stream.
	writers
	// nearStart asks whether start times that are close were those of one sender.
	nearStart
	// overtaken asks whether missed exports are only late, and not with another collector.
	overtaken
	// movedStart asks whether a start time that moved by more than jitter was still that of one sender.
	movedStart
	phases
)

// trial is what a track knows while a question is open. Each phase has a part of its own.
type trial struct {
	phase      phase
	oneExport  oneExportTrial
	newcomer   newcomerTrial
	fallen     fallenTrial
	writers    writersTrial
	overtaken  overtakenTrial
	movedStart movedStartTrial
	// lowest is the least total since the first fall, in the phases fallen and writers.
	lowest float64
	// The machine never reads what the tracker keeps for it.
	kept
}

type oneExportTrial struct {
	// covers is the seconds in which the amount was made.
	covers float32
	// underFailover says that another collector may have counted a part of it.
	underFailover bool
	// flushedTwice says that a second point has come at once, which tells nothing.
	flushedTwice bool
}

type newcomerTrial struct {
	total float64
	// suspect says that the stream is old, and its total beyond the pace of its metric.
	suspect bool
	// repeated says that the sender has sent the same total again, as one that ends does.
	repeated bool
}

type fallenTrial struct {
	totalBefore float64
	// elapsed is the seconds since the fall, and rises the points that have borne it out.
	elapsed float32
	rises   uint8
	// suspect says that the new total does not look like a restart's, so large amounts wait.
	suspect bool
}

type writersTrial struct {
	previous float64
	// sinceHighest and pointsBelow are the seconds and the points since the highest total.
	sinceHighest float32
	pointsBelow  uint8
	risesInARow  uint8
}

type overtakenTrial struct {
	// missing has a bit for each period after from whose export has not come.
	missing uint64
	from    int64
	period  float32
}

type movedStartTrial struct {
	// tookOver says that later points have fitted one sender, so what waits counts only if a second shows up.
	tookOver bool
}

// isBorneOut reports whether what waits can be decided with no further point, as it must be at the last shutdown.
func (tr *trial) isBorneOut() bool {
	switch tr.phase {
	case newcomer:
		return tr.newcomer.repeated
	case fallen:
		return tr.fallen.rises > 0
	default:
		return tr.phase != oneExport && tr.phase != writers
	}
}

// timeOut answers the open question when no next point has come.
func (t *track) timeOut(e *evidence) verdict {
	tr := t.trial
	if tr.phase == fallen {
		// The trial stays open, since a later point may still undo the fall.
		if tr.fallen.rises == 0 {
			return verdict{earlier: discarded, doubt: doubt.Fall}
		}
		return verdict{earlier: released}
	}
	t.trial = nil
	switch {
	case tr.phase == overtaken:
		return verdict{earlier: discarded, doubt: doubt.Failover}
	case tr.phase == nearStart:
		return verdict{earlier: released}
	case tr.movedStart.tookOver && !e.hasTwins:
		return verdict{earlier: refuted}
	case tr.phase == movedStart:
		t.drifts = 0
		return releaseMovedStart(e)
	case tr.phase == newcomer && tr.newcomer.suspect && !e.vanished:
		return verdict{earlier: released, doubt: doubt.LastExport}
	case tr.phase == newcomer:
		return tr.answer(!e.vanished)
	case tr.oneExport.underFailover:
		return tr.answer(isOneExport(tr.oneExport.covers, cmp.Or(e.servicePeriod, defaultPeriod)))
	default:
		// It was a job, unless its service would have exported long before.
		return tr.answer(e.servicePeriod == 0 || tr.oneExport.covers <= periodsOfAJob*e.servicePeriod)
	}
}

// answer ends a trial of the phase oneExport or newcomer.
func (tr *trial) answer(counts bool) verdict {
	switch {
	case counts:
		return verdict{earlier: released}
	case tr.oneExport.underFailover:
		return verdict{earlier: discarded, doubt: doubt.Failover}
	default:
		return verdict{earlier: discarded, doubt: doubt.FirstPoint}
	}
}
