package sampling

import (
	"cmp"
	"math"
	"time"

	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/sampling/budget"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
	"github.com/otelsketch/otelsketch/sampler"
)

// fetchShare is the part of the limit, inverted, up to which a tenant's history is fetched ahead of its next consumer.
const fetchShare = 16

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
	if rescue, by := rescueOf(trace, r); own && o.trace != (buffer.TraceKey{}) && min(usual, rescue).Keeps(d.session.randomness) {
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
		r = s.sessions.byID[o.mask.idOf(d.session.randomness)]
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

// fetchHistory puts claimed items in their queues, for each tenant until it has that many bytes
// undelivered. It returns the blocks that it had to leave to the saver, because they are only in storage.
func (s *Sampler) fetchHistory(ahead int64) (spilled []*buffer.Block[decision]) {
	s.lock()
	claimed := s.buffer.Claimed()
	s.mu.Unlock()
	for _, block := range claimed {
		s.lock()
		switch {
		case s.buffer.Memory.Of(block.Tenant())[buffer.Undelivered] >= ahead:
		case block.Spilled():
			spilled = append(spilled, block)
		default:
			s.fetch(block, nil)
		}
		s.mu.Unlock()
	}
	return spilled
}

// historyHasRoom keeps a long history flowing as fast as the next consumer takes it, and not only at each tick.
func (s *Sampler) historyHasRoom() {
	if s.obeyLimit(false); s.buffer.HasClaimed() {
		notify(s.fetchMore)
	}
}

func notify(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *Sampler) fetch(block *buffer.Block[decision], loaded []byte) {
	s.budget.Advance(s.now)
	items := s.buffer.Fetch(block, loaded, s.now)
	for i := range items {
		if d := &items[i].Note; !d.charged {
			rescued := d.verdict.rescuedBy != noTrigger
			s.budget.Charge(charge{kept: true, failed: rescued, rescued: rescued}.of(d), 1)
		}
	}
	s.shed(block.Tenant())
}

func (s *Sampler) expireHistory() {
	s.buffer.ExpireHistory(s.policy.lookBack, s.now)
	if cut := s.buffer.CutItems - s.warnedOfCut; cut > 0 && s.policy.lookBack > 0 {
		s.warnedOfCut = s.buffer.CutItems
		s.logger.Warn("The look-back is cut short, so rescued sessions may lack their beginning. Raise limits::max_held_mib or limits::memory_mib, set storage, or shorten rescue::look_back.",
			zap.Duration("length", s.lookBackLength().Round(time.Millisecond)), zap.Duration("look_back", s.policy.lookBack))
	}
}

// lookBackLength returns how far back nothing is missing.
func (s *Sampler) lookBackLength() time.Duration {
	if s.buffer.CutItems == 0 {
		return s.policy.lookBack
	}
	return min(s.policy.lookBack, s.now-s.buffer.CutAt)
}
