package cumulative

import (
	"cmp"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
)

const (
	// A stream that began this shortly before its first point is new to every collector.
	youth = 5 * time.Minute
	// defaultPeriod is the SDKs', in seconds.
	defaultPeriod = 60
	// A service exports far more often than a job that is this many of its periods old.
	periodsOfAJob = 3
)

// policy is the settings that verdicts depend on.
type policy struct {
	firstPoint FirstPoint
	failover   bool
	// since is the time from which we have seen every new stream, in Unix nanoseconds.
	since int64
	// ttl takes the place of youth if it is shorter, or a young stream could be one that we have forgotten.
	ttl time.Duration
}

func (p *policy) beganAfterUs(o *observation) bool {
	return o.dated() && o.start > p.since && o.time > o.start
}

func (p *policy) isYoung(o *observation) bool {
	return p.beganAfterUs(o) && o.time-o.start <= int64(min(youth, p.ttl))
}

// arrival is the circumstances of a first point.
type arrival struct {
	// restart says that it follows an earlier incarnation, and forgotten that it expired or was refused before.
	restart, forgotten bool
	// knownSender says that we have seen its sender's last two exports, and it was in neither.
	knownSender bool
	// afterLastExport says that it began since the last of them, and complete that all their streams have come again.
	afterLastExport, complete bool
	// small says that it is too small to be a spike, together with the export's other new streams.
	small bool
	// fitsMetric says that those are within the pace of their metric.
	fitsMetric bool
	// startingUp says that the collector has only just started, when every old stream is new to it.
	startingUp bool
}

// first judges the point that the track began with. It may count in full, or be a
// lifetime's total, of which we cannot know what was counted before.
func (t *track) first(o *observation, a arrival, e *evidence) verdict {
	young := e.isYoung(o) && !e.restamped
	if young {
		// A first export comes about one period after the start.
		t.lastGap = o.age()
	}
	switch {
	case e.firstPoint == AlwaysBaseline:
		return verdict{}
	case e.firstPoint == AlwaysCount:
		return verdict{counts: whole}
	case a.forgotten:
		return unproven(o, doubt.FirstPoint)
	case a.knownSender && !a.restart:
		if a.small || young && (a.afterLastExport || a.complete) {
			return verdict{counts: whole}
		}
		t.trial = &trial{phase: newcomer, newcomer: newcomerTrial{total: o.total, suspect: !young && !a.fitsMetric}}
	case (a.restart || young) && (!e.failover || isOneExport(o.age(), cmp.Or(t.period, e.servicePeriod))):
		return verdict{counts: whole}
	case a.restart && t.period > 0:
		return unproven(o, doubt.Failover)
	case o.total > 0 && (a.restart || e.beganAfterUs(o) && !e.restamped):
		t.trial = &trial{phase: oneExport, oneExport: oneExportTrial{covers: o.age(), underFailover: e.failover}}
	case a.startingUp:
		return verdict{}
	default:
		return unproven(o, doubt.FirstPoint)
	}
	return verdict{counts: whole, also: wait}
}

// unproven makes a point a baseline. If its total is zero, nothing is lost.
func unproven(o *observation, reason doubt.Reason) verdict {
	if o.total == 0 {
		return verdict{}
	}
	return verdict{doubt: reason}
}

// afterOneExport judges the point after an amount that may be from several exports.
func (t *track) afterOneExport(o *observation, gap float32, e *evidence) verdict {
	tr := &t.trial.oneExport
	if !tr.flushedTwice && gap < shortLife && gap < tr.covers/lateFactor && o.step == histogram.Rose {
		// A process that ends may flush twice, which shows no period.
		tr.flushedTwice = true
		return verdict{counts: increase}
	}
	return t.resume(t.trial.answer(tr.wasOne(o, gap, e)), o, gap, e)
}

func (tr *oneExportTrial) wasOne(next *observation, gap float32, e *evidence) bool {
	if tr.underFailover && e.servicePeriod > 0 {
		// This gap may hide exports too.
		gap = min(gap, e.servicePeriod)
	}
	return next.step == histogram.Rose && isOneExport(tr.covers, gap)
}

// afterNewcomer judges the second point of a known sender's large new stream.
func (t *track) afterNewcomer(o *observation, gap float32, e *evidence) verdict {
	tr := &t.trial.newcomer
	if gap < 1 && o.step == histogram.Rose && o.total == o.baseline {
		// The same total moments later shows no pace.
		tr.repeated = tr.repeated || !o.paired
		return verdict{counts: increase}
	}
	return t.resume(t.trial.answer(t.wasBurst(o, gap, e)), o, gap, e)
}

// wasBurst reports whether a newcomer's first total was new, and not what its pace makes in a lifetime.
func (t *track) wasBurst(next *observation, gap float32, e *evidence) bool {
	tr, rise := &t.trial.newcomer, next.total-next.baseline
	// With no start time, any pace could have made the total.
	explained := rise > 0 && (!t.dated || e.restamped || tr.total*float64(gap) <= paceFactor*rise*float64(next.age()))
	isLifetime := tr.suspect && explained && tr.total > paceFactor*rise
	return next.step == histogram.Rose && !e.vanished && !isLifetime
}

// answerLate is for a first point whose stream has moved on within the same request. next has the mean rise and gap since then.
func (t *track) answerLate(next *observation, gap float32, e *evidence) verdict {
	if t.trial.phase == oneExport {
		return t.trial.answer(t.trial.oneExport.wasOne(next, gap, e))
	}
	return t.trial.answer(t.wasBurst(next, gap, e))
}
