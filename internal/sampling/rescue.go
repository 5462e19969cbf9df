package sampling

import (
	"cmp"
	"math"
	"time"

	"github.com/otelsketch/otelsketch/internal/sampling/budget"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
	"github.com/otelsketch/otelsketch/sampler"
)

// rescueShare is a share in one byte, for a trace to remember: 1 is all, and each step is an eighth of a halving.
type rescueShare uint8

func rescueShareOf(share float64) rescueShare {
	return rescueShare(min(1+math.Ceil(-8*math.Log2(min(share, 1))), math.MaxUint8))
}

func (s rescueShare) threshold() sampler.Threshold {
	switch s {
	case 1:
		return sampler.KeepAll
	case math.MaxUint8:
		return sampler.KeepNone
	}
	return thresholdOfShare(math.Exp2(-float64(s-1) / 8))
}

// rescueOf returns the threshold that rescue gives the items of a trace, and why. r is its session's record, or nil.
func rescueOf(trace *session, r *sessionRecord) (sampler.Threshold, trigger) {
	switch {
	case r != nil && r.trigger != noTrigger:
		return r.rescue, r.trigger
	case trace.rescue != 0:
		return trace.rescue.threshold(), trace.trigger
	}
	return sampler.KeepNone, noTrigger
}

// rescue acts on a trace's trigger: it fixes the threshold from here on, and claims the history.
func (s *Sampler) rescue(o *origin, d *decision, trace *session, r *sessionRecord) {
	usual := trace.threshold
	if r != nil {
		usual = max(usual, r.floor)
	}
	// The hash's sessions are the highest, so they are among the chosen whatever the share.
	share := s.budget.RescueShare()
	if share < 1 {
		share += min(s.budget.Share(), d.session.threshold.Fraction())
	}
	s.triggered++
	trace.rescue, trace.halvings = rescueShareOf(share), 0
	threshold := trace.rescue.threshold()
	chosen, since := min(usual, threshold).Keeps(d.session.randomness), s.triggerTime(o)-s.policy.lookBack

	switch {
	case r == nil || !s.policy.rescuesSessions:
		s.countRescue(o, trace.trigger, chosen, since)
	case r.trigger == noTrigger:
		r.trigger, r.rescue = trace.trigger, threshold
		from := max(since, s.historyBegins(r))
		s.countRescue(o, r.trigger, chosen, from)
		s.chargeHistory(r, chosen)
		if chosen && from != noHistory {
			s.claim(r.id, from, r.trigger, r)
		}
	}

	// A session cannot claim what was thinned out of it, or dropped before its key came.
	own := r == nil || !s.policy.rescuesSessions || trace.late || s.policy.maxSessionItems > 0 && r.counted >= s.policy.maxSessionItems
	if rescue, by := rescueOf(trace, r); own && !o.trace.IsZero() && min(usual, rescue).Keeps(d.session.randomness) {
		s.claim(ownerOf(o.trace), since, by, r)
	}
}

// noHistory is when a history with no items begins.
const noHistory time.Duration = math.MaxInt64

// historyBegins returns a time before which the look-back has nothing of a session.
func (s *Sampler) historyBegins(r *sessionRecord) time.Duration {
	switch {
	case s.policy.sessionTimeout < s.policy.lookBack:
		return 0 // It may have been forgotten during a pause.
	case r.archived == 0:
		return noHistory
	}
	return r.archivedSince
}

// triggerTime is the earliest that a trace's trigger can have come, since it may have waited for its key.
func (s *Sampler) triggerTime(o *origin) time.Duration {
	for it := range s.buffer.WaitingFor(o.trace) {
		return min(it.Arrived(), o.arrived)
	}
	return o.arrived
}

// countRescue counts a session or a trace that has failed, whose history begins at since.
func (s *Sampler) countRescue(o *origin, by trigger, chosen bool, since time.Duration) {
	if !chosen {
		s.rescues[by].OverBudget++
		return
	}
	s.rescues[by].Rescued++
	if s.buffer.IsCutSince(o.id, since) {
		s.rescues[by].CutShort++
	}
}

// chargeHistory counts a failed session's history before it is fetched, so that the next session to fail sees it.
func (s *Sampler) chargeHistory(r *sessionRecord, chosen bool) {
	items := float64(r.archived)
	if age := s.now - r.archivedSince; age > s.policy.lookBack {
		items *= float64(s.policy.lookBack) / float64(age)
	}
	charge := budget.Charge{Failed: items}
	if chosen {
		charge.Kept, charge.Rescued = items, items
	}
	s.budget.Charge(charge, 1)
}

func (s *Sampler) claim(owner uint64, since time.Duration, by trigger, r *sessionRecord) {
	if s.policy.lookBack == 0 {
		return
	}
	claim := buffer.Claim[decision]{Since: since, Note: decision{history: true, verdict: verdict{keep: true, rescuedBy: by}}}
	if r != nil && s.policy.addKey {
		claim.Note.key = r.key
	}
	// The size of a session's history is known beforehand, and that of a trace's only once it is fetched.
	claim.Note.charged = r != nil && owner == r.id
	s.buffer.Claim(owner, claim)
}

// reunite gives a session the part of a trace that was dropped before its key came.
func (s *Sampler) reunite(o *origin, trace *session, r *sessionRecord) {
	owner := buffer.Owner{Session: r.id, Trace: ownerOf(o.trace)}
	switch {
	case s.policy.lookBack == 0 || !trace.always && thinnedOut(o.trace, trace.halvings):
	case trace.always || r.keeps(trace.threshold):
		s.claim(owner.Trace, 0, r.trigger, r)
	default:
		s.buffer.Adopt(owner)
		r.noteArchived(1, max(s.now-s.policy.lookBack, 0))
	}
}

// claimAgain is for an item that reaches the look-back only now, after its session may have been rescued.
func (s *Sampler) claimAgain(o *origin, d *decision) {
	var r *sessionRecord
	if d.session.known {
		r = s.sessions.find(o.tenantState, d.session.randomness)
	}
	owner, trace := o.owner(d), cmp.Or(o.traces.find(o.trace), &d.session)
	switch threshold, by := rescueOf(trace, r); {
	case !threshold.Keeps(d.session.randomness):
	case owner.Session != 0 && r != nil && r.trigger != noTrigger:
		s.claim(owner.Session, s.now, by, r)
	case owner.Trace != 0 && trace.rescue != 0:
		s.claim(owner.Trace, s.now, by, r)
	}
}
