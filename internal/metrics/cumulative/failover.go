package cumulative

import (
	"math"

	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
)

// riseUnderFailover counts only an increase that no other collector can have seen a part of.
func (t *track) riseUnderFailover(o *observation, gap float32, e *evidence) verdict {
	switch {
	case t.confirmed() && !isOneExport(gap, t.period):
		return t.beginOvertaken(o, gap, t.period)
	case !t.certain() && e.servicePeriod > 0 && !isOneExport(gap, e.servicePeriod):
		return t.beginOvertaken(o, gap, e.servicePeriod)
	case t.confirmed(), isOneExport(gap, e.servicePeriod):
		return verdict{counts: increase}
	default:
		t.trial = &trial{phase: oneExport, oneExport: oneExportTrial{covers: gap, underFailover: true}}
		return verdict{counts: increase, also: wait}
	}
}

func (t *track) beginOvertaken(o *observation, gap, period float32) verdict {
	t.trial = &trial{phase: overtaken, overtaken: overtakenTrial{from: o.time - int64(gap*1e9), period: period}}
	return t.awaitMissed(o, gap)
}

// periodsTo returns the number of periods from the start of the first gap to a time.
func (tr *overtakenTrial) periodsTo(time int64) float64 {
	return math.Round(float64(secondsBetween(tr.from, time) / tr.period))
}

// awaitMissed makes the increase across a gap wait for the exports in it, which may be in some queue on their way here.
func (t *track) awaitMissed(o *observation, gap float32) verdict {
	tr := &t.trial.overtaken
	first, end := tr.periodsTo(o.time-int64(gap*1e9))+1, tr.periodsTo(o.time)
	if end >= mostMisses || first >= end {
		if tr.missing == 0 {
			t.trial = nil
		}
		return verdict{doubt: doubt.Failover}
	}
	tr.missing |= 1<<int(end) - 1<<int(first)
	return verdict{counts: increase, also: wait}
}

func (t *track) whileOvertaken(o *observation, gap float32, e *evidence) verdict {
	switch {
	case o.step != histogram.Rose:
		t.trial = nil
		v := t.fall(o, gap, e)
		v.earlier, v.doubt = discarded, doubt.Failover
		return v
	case isOneExport(gap, t.trial.overtaken.period) || o.total == o.baseline:
		return verdict{counts: increase}
	default:
		return t.awaitMissed(o, gap)
	}
}

// late judges a point that the track does not accept. It may be the last that a gap was waiting for.
func (t *track) late(o *observation) verdict {
	if o.time == t.time && o.total < o.baseline {
		return verdict{doubt: doubt.SeveralWriters}
	}
	if t.trial == nil || t.trial.phase != overtaken {
		return verdict{}
	}
	tr := &t.trial.overtaken
	if slot := tr.periodsTo(o.time); slot > 0 && slot < mostMisses {
		tr.missing &^= 1 << int(slot)
	}
	if tr.missing != 0 {
		return verdict{}
	}
	t.trial = nil
	return verdict{earlier: released}
}
