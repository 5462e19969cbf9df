package cumulative

import (
	"cmp"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// kept is what the tracker keeps for a trial.
type kept struct {
	// held lists the points that wait.
	held []batch.Held
	// before is the baseline that was set aside at a fall.
	before   totals
	deadline seconds
	// The sender, the number of its export and its service, as of the first point that waits.
	sender  attr.ID
	export  uint32
	service uint64
}

// wait holds a point back until its trial ends.
func (v *senderUpdate) wait(key attr.ID, l *incarnation, index int) {
	tr, period := l.trial, l.period
	if v.watch != nil {
		period = max(period, v.watch.period)
	}
	if len(tr.held) == 0 {
		tr.deadline, tr.sender, tr.service = v.now.plus(min(silenceOf(period), v.settings.TTL)), v.watchKey, v.service()
		if v.watch != nil {
			tr.export = v.watch.exports
		}
	}
	tr.held = append(tr.held, v.holder.Hold(v.batch, v.sender, v.run, index))
	v.waiting[l] = key
}

// holdTotals makes the totals that a point was measured from wait, under the point's attributes.
func (v *senderUpdate) holdTotals(key attr.ID, l *incarnation, index int, before *totals) {
	if l.trial == nil {
		l.trial = &trial{phase: nearStart}
	}
	p := &v.run.Points[index]
	own := *p
	if p.Number = before.number(); v.run.Kind == batch.Histogram {
		p.Histogram = before.histogram.Point()
	}
	v.wait(key, l, index)
	*p = own
	v.payer.charge(&l.entry, l.size())
}

// decisions gathers what some points have decided of earlier ones.
type decisions struct {
	// settled has the points whose wait is over.
	settled []decision
	ended   []*batch.Batch
}

type decision struct {
	held  []batch.Held
	fate  fate
	doubt doubt.Reason
}

// take moves a trial's points into d, if the verdict decides their fate. The doubt then goes with them, and is left out of the result.
func (d *decisions) take(tr *trial, result verdict) verdict {
	if result.earlier != undecided && len(tr.held) > 0 {
		d.settled = append(d.settled, decision{tr.held, result.earlier, result.doubt})
		tr.held, result.doubt = nil, doubt.None
	}
	return result
}

// Verdicts is what has become of points that waited.
type Verdicts struct {
	// Counted has a batch for each point that counts after all.
	Counted []*batch.Batch
	// Baselines is the number of the others.
	Baselines uint64
	// Ended has a batch for each stream of a gauge that another has replaced. It is valid as long as the other's batch.
	Ended []*batch.Batch
}

// announce reports the doubts of some decisions.
func (t *Tracker) announce(decided decisions) (verdicts Verdicts) {
	var shared histogram.Decoder
	verdicts.Ended = decided.ended
	for _, d := range decided.settled {
		for _, held := range d.held {
			b, reason := t.holder.Batch(held, &shared), d.doubt
			switch {
			case d.fate == released && len(b.Runs[0].Routes) > 0:
				verdicts.Counted = append(verdicts.Counted, b)
			case d.fate != refuted:
				// If it was released with no route, its rules have changed meanwhile.
				verdicts.Baselines, reason = verdicts.Baselines+1, cmp.Or(reason, doubt.FirstPoint)
			}
			if reason != doubt.None {
				t.settings.Doubts.Add(doubt.Case{Reason: reason, Tenant: b.Tenant, Service: b.Senders[0].Service, Metric: b.Runs[0].Name}, 1)
			}
		}
	}
	return verdicts
}

// Settle decides for the points whose next export is overdue. If this is the last chance, it also decides
// for those that some point has borne out. It returns how many points still wait.
func (t *Tracker) Settle(now time.Time, lastChance bool) (verdicts Verdicts, waiting int) {
	var decided decisions
	for i := range t.shards {
		s := &t.shards[i]
		s.mu.Lock()
		for l, key := range s.waiting {
			switch tr := l.trial; {
			case tr == nil || len(tr.held) == 0:
				delete(s.waiting, l)
			case t.isOverdue(l, secondsOf(now)), lastChance && tr.isBorneOut():
				s.preserve(key, l)
				t.timeOut(s, l, &decided)
			default:
				waiting += len(tr.held)
			}
		}
		s.mu.Unlock()
	}
	return t.announce(decided), waiting
}

// isOverdue counts the wait after a fall from the last point. It is longer while none has confirmed the fall, which then cannot count.
func (t *Tracker) isOverdue(l *incarnation, now seconds) bool {
	const silencesUnconfirmed = 4
	switch tr := l.trial; {
	case l.hasTakenOver():
		// What waits is not expected to count, so a longer wait delays nothing.
		return now >= tr.deadline.plus(silencesUnconfirmed*patience)
	case tr.phase != fallen:
		return now >= tr.deadline
	case tr.fallen.rises > 0:
		return l.seen.until(now) >= min(silenceOf(l.period), t.settings.TTL)
	default:
		return l.seen.until(now) >= min(silencesUnconfirmed*silenceOf(l.period), t.settings.TTL)
	}
}

func (t *Tracker) timeOut(s *shard, l *incarnation, decided *decisions) {
	tr := l.trial
	w := s.watches.Get(tr.sender)
	e := evidence{policy: &t.policy, servicePeriod: t.services.periodOf(tr.service), vanished: w.lostStreamsSince(tr.export), hasTwins: w.hasTwins(l.seen)}
	decided.take(tr, l.timeOut(&e))
	delete(s.waiting, l)
	p := t.payerOf(t.tenants.at(l.tenant))
	p.charge(&l.entry, l.size())
}

// abandon ends the wait of an incarnation that can have no next point.
func (t *Tracker) abandon(s *shard, l *incarnation, decided *decisions) {
	if l.isWaiting() {
		t.timeOut(s, l, decided)
	}
}

func (l *incarnation) isWaiting() bool { return l.trial != nil && len(l.trial.held) > 0 }
