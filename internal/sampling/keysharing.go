package sampling

import (
	"cmp"
	"slices"
	"time"

	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
	"github.com/otelsketch/otelsketch/sampler"
)

const (
	// lockStride is the number of items that a request looks up each time it has the lock.
	lockStride = 32
	// maxLinks bounds a chain of traces that each have only a link to the next.
	maxLinks = 8
)

// share remembers what the items of a request show of their traces, and then gives
// the other items the sessions of theirs. It is harmless to repeat, so it need not
// wait to see whether the next consumer takes the request.
func (s *Sampler) share(r *request) {
	now, forgotten := time.Since(s.origin), int64(0)
	// unsure says that some item's trace may have a better session than the item shows.
	unsure := false
	for stride := range slices.Chunk(r.items, lockStride) {
		if s.lockAt(now); r.state == nil {
			r.state = s.stateOf(r.tenant)
			s.noteDetails(r)
		}
		for i := range stride {
			r.state.traces.prefetch(r.state.mask.keyOf(&stride[i].traceID))
		}
		forgotten -= s.traces.forgotten
		for i := range stride {
			it := &stride[i]
			if unsure = unsure || it.isUnsure(); it.session.known && !it.traceID.IsEmpty() {
				s.learn(r.state, r.state.mask.keyOf(&it.traceID), it)
			}
		}
		forgotten += s.traces.forgotten
		s.mu.Unlock()
	}
	if forgotten > 0 {
		s.logger.Warn("Traces are forgotten before their wait is over, so their late items may be parted from their sessions. Raise limits::max_traces, or spread the traces over more collectors.")
	}
	if !unsure {
		return
	}
	for stride := range slices.Chunk(r.items, lockStride) {
		s.lockAt(now)
		for i := range stride {
			if it := &stride[i]; it.isUnsure() && !it.traceID.IsEmpty() {
				r.state.recall(r.state.mask.keyOf(&it.traceID), it)
			}
		}
		s.mu.Unlock()
	}
}

func (it *item) isUnsure() bool { return !it.session.known || it.session.rank > 0 }

// noteDetails comes first, so that the items which a key releases find their trace's trigger and their session's key.
func (s *Sampler) noteDetails(r *request) {
	t := r.state
	for _, key := range r.keys {
		s.name(t, r.items[key.item].session.randomness, key)
	}
	for i := 0; r.triggered && i < len(r.items); i++ {
		if it := &r.items[i]; it.session.trigger != noTrigger && !it.traceID.IsEmpty() {
			trace := t.mask.keyOf(&it.traceID)
			if known := t.traces.find(trace); known == nil || known.trigger == noTrigger {
				t.traces.change(trace).trigger = it.session.trigger
			}
		}
	}
	for _, link := range r.links {
		if from := r.items[link.item].traceID; !from.IsEmpty() && !link.to.IsEmpty() && link.to != from {
			s.noteLink(t, t.mask.keyOf(&from), t.mask.keyOf(&link.to))
		}
	}
}

// noteLink remembers a trace's first link. One that comes after the wait, as that of a long job does, counts as a late key.
func (s *Sampler) noteLink(t *tenantState, trace, to buffer.TraceKey) {
	switch entry := t.traces.find(trace); {
	case entry == nil || !entry.known && !entry.linked && !entry.keyless:
		t.traces.change(trace).setLink(to)
	case entry.keyless && !entry.known:
		if linked := s.sessionOfLink(t, to); linked.known {
			linked.late, linked.trigger = true, entry.trigger
			*t.traces.change(trace) = linked
			s.release(trace, &linked)
		}
	}
}

// sessionOfLink returns the session for a trace that links to another. It is not known if that has none.
func (s *Sampler) sessionOfLink(t *tenantState, to buffer.TraceKey) session {
	linked := t.traces.find(to)
	for links := 1; links < maxLinks && linked != nil && linked.linked; links++ {
		linked = t.traces.find(linked.link())
	}
	if linked == nil || !linked.known {
		return session{}
	}
	return session{randomness: linked.randomness, threshold: linked.threshold, rank: uint8(len(s.policy.keys)), known: true, always: linked.always}
}

// setLink keeps the linked trace in the two words that a trace without a session has no use for.
func (s *session) setLink(to buffer.TraceKey) {
	s.linked, s.randomness, s.threshold = true, sampler.Randomness(to.High), sampler.Threshold(to.Low)
}

func (s *session) link() buffer.TraceKey {
	return buffer.TraceKey{High: uint64(s.randomness), Low: uint64(s.threshold)}
}

// learn gives a trace the session that one of its items shows, unless it has one of that rank or a higher.
func (s *Sampler) learn(t *tenantState, trace buffer.TraceKey, it *item) {
	shown, first := &it.session, t.traces.find(trace)
	if shown.rank > 0 {
		shown.provisional = !shown.always && s.policy.wait > 0
	}
	switch {
	case first == nil:
		t.traces.add(trace, shown)
	case first.known && first.rank <= shown.rank:
		if first.randomness != shown.randomness {
			s.countConflict(first, shown)
		}
		if !shown.always || first.always {
			it.adopt(first)
			return
		}
		first = t.traces.change(trace)
		first.always, first.provisional = true, false
		it.adopt(first)
	default:
		decided := first.keyless || first.settled() && !first.always && !isSame(first.randomness, shown.randomness)
		if first.known {
			s.countConflict(first, shown)
		}
		shown.late, shown.always = first.late || decided, first.always || shown.always
		shown.provisional = shown.provisional && !shown.always
		shown.trigger = cmp.Or(first.trigger, shown.trigger)
		*t.traces.change(trace) = *shown
	}
	if shown.settled() {
		s.release(trace, shown)
	}
}

func (s *Sampler) countConflict(first, shown *session) {
	switch {
	case isSame(first.randomness, shown.randomness) || !first.named || !shown.named:
	case first.rank == shown.rank:
		s.conflicts.SameKey++
	default:
		s.conflicts.LowerKey++
	}
}

// release decides the items that wait for a trace. known must not be in the trace cache, which may change meanwhile.
func (s *Sampler) release(trace buffer.TraceKey, known *session) {
	for it := range s.buffer.WaitingFor(trace) {
		it.Note.follow(known)
		s.endWait(it)
	}
}

func (t *tenantState) recall(trace buffer.TraceKey, it *item) {
	if first := t.traces.find(trace); first != nil && first.settled() {
		it.adopt(first)
	}
}

// adopt makes a trace's session the item's. A marked item stays in the session that its mark was made for.
func (it *item) adopt(of *session) {
	if it.marked && !isSame(it.session.randomness, of.randomness) {
		it.session.threshold, it.session.always = of.threshold, of.always
		return
	}
	it.ownKey = it.ownKey && isSame(it.session.randomness, of.randomness)
	mark := it.session.mark
	if it.session = *of; it.marked {
		it.session.mark = mark
	}
}

// bestKnown returns the session that a trace follows if no further key comes: that of a lower key, or
// else that of its link. The result is not known if it has neither. own is what one of its items shows.
func (s *Sampler) bestKnown(t *tenantState, trace buffer.TraceKey, own *session) session {
	best := *own
	if entry := t.traces.find(trace); entry != nil && (entry.known || !own.known) {
		best = *entry
	}
	if best.linked {
		if linked := s.sessionOfLink(t, best.link()); linked.known {
			linked.trigger = best.trigger
			return linked
		}
	}
	if best.provisional = false; !best.known && !best.keyless {
		best.linked, best.keyless, best.randomness, best.threshold = false, true, own.randomness, own.threshold
	}
	return best
}

// stopExpecting settles a trace by what is known of it, and returns that.
func (s *Sampler) stopExpecting(t *tenantState, trace buffer.TraceKey, own *session) session {
	best := s.bestKnown(t, trace, own)
	if entry := t.traces.find(trace); entry == nil || *entry != best {
		*t.traces.change(trace) = best
	}
	return best
}
