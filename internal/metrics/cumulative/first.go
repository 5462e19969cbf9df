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
		t.trial = &trial{phase: newcomer, amount: o.total, strict: !young && !a.fitsMetric}
	case (a.restart || young) && (!e.failover || isOneExport(o.age(), cmp.Or(t.period, e.servicePeriod))):
		return verdict{counts: whole}
	case a.restart && t.period > 0:
		return unproven(o, doubt.Failover)
	case o.total > 0 && (a.restart || e.beganAfterUs(o) && !e.restamped):
		t.trial = &trial{phase: oneExport, span: o.age(), strict: e.failover}
	case a.startingUp:
		return verdict{}
	default:
		return unproven(o, doubt.FirstPoint)
	}
	return verdict{counts: whole, waits: true}
}

// unproven makes a point a baseline. If its total is zero, nothing is lost.
func unproven(o *observation, reason doubt.Reason) verdict {
	if o.total == 0 {
		return verdict{}
	}
	return verdict{doubt: reason}
}

// endWait answers a question about an earlier point, now that the next has come.
func (t *track) endWait(o *observation, gap float32, e *evidence) verdict {
	tr := t.trial
	t.trial = nil
	if tr.phase == oneExport {
		// Under failover this gap may hide exports too.
		if tr.strict && e.servicePeriod > 0 {
			gap = min(gap, e.servicePeriod)
		}
		return tr.answer(o.step == histogram.Rose && isOneExport(tr.span, gap))
	}
	rise := o.total - o.baseline
	// With no start time, any pace could have made the total.
	explained := rise > 0 && (!t.dated || e.restamped || tr.amount*float64(gap) <= paceFactor*rise*float64(o.age()))
	isLifetime := tr.strict && explained && tr.amount > paceFactor*rise
	return tr.answer(o.step == histogram.Rose && !e.vanished && !isLifetime)
}

// timeOut answers the open question when no next point has come.
func (t *track) timeOut(e *evidence) verdict {
	tr := t.trial
	if tr.phase == fallen && tr.rises == 0 {
		// The next point may still undo the fall.
		return verdict{earlier: discarded, doubt: doubt.Fall}
	}
	if tr.phase == fallen {
		// It may still be undone.
		return verdict{earlier: released}
	}
	t.trial = nil
	switch {
	case tr.phase == overtaken:
		return verdict{earlier: discarded, doubt: doubt.Failover}
	case tr.phase == nearStart:
		return verdict{earlier: released}
	case tr.phase == newcomer && tr.strict && !e.vanished:
		return verdict{earlier: released, doubt: doubt.LastExport}
	case tr.phase == newcomer:
		return tr.answer(!e.vanished)
	case tr.strict:
		return tr.answer(isOneExport(tr.span, cmp.Or(e.servicePeriod, defaultPeriod)))
	default:
		// It was a job, unless its service would have exported long before.
		return tr.answer(e.servicePeriod == 0 || tr.span <= periodsOfAJob*e.servicePeriod)
	}
}

func (tr *trial) answer(counts bool) verdict {
	switch {
	case counts:
		return verdict{earlier: released}
	case tr.phase == oneExport && tr.strict:
		return verdict{earlier: discarded, doubt: doubt.Failover}
	default:
		return verdict{earlier: discarded, doubt: doubt.FirstPoint}
	}
}
