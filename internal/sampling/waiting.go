package sampling

import (
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
	"github.com/otelsketch/otelsketch/sampler"
)

// hold starts the wait of a request's waiting items, and puts its dropped ones in the look-back. group has
// both. It reports whether the limit is passed until the queues have been emptied.
func (s *Sampler) hold(r *request, group *buffer.Group[decision]) (overLimit bool) {
	s.lock()
	before, rescuedSince := s.buffer.Memory.Total(), s.triggered != r.triggeredBefore
	o, next := origin{tenantState: r.state}, 0
	for i := range r.items {
		it := &r.items[i]
		if !held.has(it) {
			continue
		}
		copied := &group.Items[next]
		if next, o.trace = next+1, o.mask.traceOf(it); it.waits {
			copied.Trace, copied.Note = o.trace, it.decision
			copied.Note.passed = it.state.PassedThreshold()
			continue
		}
		if s.buffer.ArchiveAtOnce(copied, o.owner(&it.decision), s.now); rescuedSince {
			s.claimAgain(&o, &it.decision)
		}
	}
	s.buffer.Add(group, s.now)
	s.headroom = min(max(s.buffer.Memory.Total()-before, 0), s.capacity/8)

	for i := 0; r.waiting > 0 && i < len(group.Items); i++ {
		// Its trace may have shown a key since it was judged.
		if trace := group.Items[i].Trace; !trace.IsZero() {
			if known := o.traces.find(trace); known != nil && known.settled() {
				s.release(trace, new(*known))
			}
		}
	}
	s.evict(r.tenant)
	overLimit = s.isOver(r.tenant, 0)
	s.mu.Unlock()
	return overLimit
}

// expire decides the items whose wait has ended, and does all else that the clock calls for.
func (s *Sampler) expire() {
	s.lock()
	defer s.mu.Unlock()
	for it := range s.buffer.Due(s.now - s.policy.wait) {
		s.decideNow(it, MissingKey)
	}
	s.buffer.Shrink()
	s.buffer.Match()
	s.expireHistory()
	s.expireTenants()
	s.cutSessions()
	s.rebalance()
}

// stopWaiting decides one pipeline's items early, at its shutdown. If a successor may
// take over, those that would be dropped go on waiting instead.
func (s *Sampler) stopWaiting(q *buffer.Queue[decision], maySucceed bool) {
	s.lock()
	defer s.mu.Unlock()
	// Failed traces come first, whatever their pipeline, since they decide what else has to go.
	if s.policy.rescues {
		for it := range s.buffer.Due(s.now) {
			if trace := s.stateOf(it.Tenant()).traces.find(it.Trace); trace != nil && trace.trigger != noTrigger {
				s.decideNow(it, Early)
			}
		}
	}
	for it := range s.buffer.Due(s.now) {
		if it.Queue() != q {
			continue
		}
		switch threshold, keep := s.foresee(it); {
		case keep || !maySucceed:
			s.decideNow(it, Early)
		case threshold != sampler.KeepNone:
			// The items that go out now are a sample of all that wait.
			it.Note.history = true
			s.buffer.NoteChanged(it)
		}
	}
}

// foresee returns the threshold that decideNow would apply, and whether it would keep the item. It changes nothing.
func (s *Sampler) foresee(it *buffer.Item[decision]) (_ sampler.Threshold, keep bool) {
	t := s.stateOf(it.Tenant())
	d, best := it.Note, s.bestKnown(t, it.Trace, &it.Note.session)
	if best.known {
		d.follow(&best)
	}
	if d.verdict.recording == recordNothing {
		return sampler.KeepNone, d.verdict.keep
	}
	threshold := d.session.threshold
	if r := s.sessions.find(t, d.session.randomness); r != nil && r.admitted {
		return threshold, r.keeps(threshold)
	}
	return threshold, max(threshold, s.floorUnder(threshold)).Keeps(d.session.randomness)
}

// keepAllWaiting is for a successor that keeps everything, and so looks for no keys.
func (s *Sampler) keepAllWaiting() {
	for it := range s.buffer.Due(s.now) {
		it.Note.verdict = verdict{keep: true, reason: KeepAll}
		s.endWait(it)
	}
}

// decideNow ends an item's wait with what is known of its trace. reason applies if that is nothing.
func (s *Sampler) decideNow(it *buffer.Item[decision], reason Reason) {
	if best := s.stopExpecting(s.stateOf(it.Tenant()), it.Trace, &it.Note.session); best.known {
		s.release(it.Trace, &best)
		return
	}
	if !it.Note.final {
		it.Note.verdict.reason = reason
	}
	s.endWait(it)
}

func (s *Sampler) endWait(it *buffer.Item[decision]) {
	d := &it.Note
	var o origin
	if s.policy.tracks {
		o = origin{tenantState: s.stateOf(it.Tenant()), trace: it.Trace, arrived: it.Arrived()}
		s.track(&o, d)
	}
	s.decisions[it.Queue().Name.Signal].count(d.verdict)
	switch {
	case d.verdict.keep:
		s.buffer.Keep(it)
	case s.policy.lookBack > 0 && d.verdict.reason != Early:
		s.buffer.Archive(it, o.owner(d), s.now)
	default:
		s.buffer.Drop(it)
	}
}
