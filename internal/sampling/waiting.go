package sampling

import (
	"errors"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
	"github.com/otelsketch/otelsketch/sampler"
)

var errNoRoom = errors.New("sketch cannot hold more for now: the next consumer is not taking the items that it has released. Send the request again later")

// pending is the note on an item in the buffer. While the item waits, it says what becomes of it if no key comes.
type pending struct {
	session session
	verdict verdict
	// history says that other items stand for this one in counts.
	history bool
	passed  tracestate.ThresholdPrefix
}

// room says whether a tenant may have more items held.
type room uint8

const (
	hasRoom room = iota
	// roomAfterDelivery needs the next consumer to take the tenant's kept items first.
	roomAfterDelivery
	noRoom
)

// roomFor finds none while deciding other items early would free nothing. A tenant whose next
// consumer refuses or is far behind stops at half the limit, which leaves room for the others.
func (s *Sampler) roomFor(q *buffer.Queue[pending], id tenant.ID) room {
	s.mu.Lock()
	defer s.mu.Unlock()
	memory := &s.buffer.Memory
	own, all := memory.Of(id)[buffer.Undelivered], memory.Usage[buffer.Undelivered]
	switch {
	case all >= s.capacity, own >= s.capacity/2, q.Blocked(id) && memory.Usage[buffer.Waiting]+all >= s.capacity/2:
		return noRoom
	case own > 0 && memory.Total() > s.limit():
		return roomAfterDelivery
	}
	return hasRoom
}

func (s *Sampler) refuse(items int) error {
	s.mu.Lock()
	s.heldHits += int64(items)
	s.mu.Unlock()
	s.logger.Warn("Requests are refused for now, because the next consumer is not taking released items. Check the exporter and the size of its queue, or raise limits::max_held_mib.")
	return errNoRoom
}

// limit leaves room for one more request like the last, since what makes way for it is freed only once it is delivered.
func (s *Sampler) limit() int64 { return s.capacity - s.headroom }

// hold starts a group's wait. It reports whether the limit is passed until the queues have been emptied.
func (s *Sampler) hold(group *buffer.Group[pending]) (overLimit bool) {
	s.lock()
	before := s.buffer.Memory.Total()
	s.buffer.Add(group, s.now)
	s.headroom = min(s.buffer.Memory.Total()-before, s.capacity/8)
	for i := range group.Items {
		// Its trace may have shown a key since it was judged.
		it := &group.Items[i]
		if known := s.traces.find(it.Trace); known != nil && known.known {
			s.decideBySession(it, known)
		}
	}
	evicted := s.evict()
	s.heldHits += evicted
	overLimit = s.buffer.Memory.Total() > s.limit()
	s.mu.Unlock()
	if evicted > 0 {
		s.logger.Warn("Items are decided before their wait is over, so sessions may not be whole. Raise limits::max_held_mib, shorten sampling::wait, or spread the traces over more collectors.")
	}
	return overLimit
}

// evict decides the oldest items early, until what is held will be within the
// limit once the kept ones among them are delivered. It returns their number.
func (s *Sampler) evict() (evicted int64) {
	memory := &s.buffer.Memory
	before := memory.Usage[buffer.Undelivered]
	for it := range s.buffer.Oldest {
		if memory.Total()-(memory.Usage[buffer.Undelivered]-before) <= s.limit() {
			break
		}
		s.decideWithoutKey(it, Early)
		evicted++
	}
	return evicted
}

// expire decides the items whose wait has ended.
func (s *Sampler) expire() {
	s.lock()
	defer s.mu.Unlock()
	for it := range s.buffer.Oldest {
		if it.Arrived()+s.policy.wait > s.now {
			break
		}
		s.decideWithoutKey(it, MissingKey)
	}
	s.buffer.Shrink()
}

// stopWaiting decides one pipeline's items early, at its shutdown. If a successor may
// take over, those that would be dropped go on waiting instead.
func (s *Sampler) stopWaiting(q *buffer.Queue[pending], maySucceed bool) {
	s.lock()
	defer s.mu.Unlock()
	for it := range s.buffer.Oldest {
		switch note := &it.Note; {
		case it.Queue() != q:
		case note.verdict.keep || !maySucceed:
			s.decideWithoutKey(it, Early)
		case note.verdict.recording == recordTraceID && note.session.threshold != sampler.KeepNone:
			// The traces that go out now are a sample of all that wait.
			note.history = true
			s.buffer.NoteChanged(it)
		}
	}
}

// keepAllWaiting is for a successor that keeps everything, and so looks for no keys.
func (s *Sampler) keepAllWaiting() {
	for it := range s.buffer.Oldest {
		it.Note.verdict = verdict{keep: true, reason: KeepAll}
		s.endWait(it)
	}
}

func (s *Sampler) decideWithoutKey(it *buffer.Item[pending], reason Reason) {
	if s.traces.find(it.Trace) == nil {
		s.traces.add(it.Trace, &session{threshold: it.Note.session.threshold}) // So that a key which comes now is known to be late.
	}
	it.Note.verdict.reason = reason
	s.endWait(it)
}

func (s *Sampler) decideBySession(it *buffer.Item[pending], known *session) {
	if note := &it.Note; known.keptByTraceIDEarlier(note.passed) && note.verdict.recording == recordTraceID {
		note.verdict.reason = LateKey
	} else {
		note.session, note.verdict = *known, known.verdict(TraceKey)
	}
	s.endWait(it)
}

func (s *Sampler) endWait(it *buffer.Item[pending]) {
	s.decisions[it.Queue().Name.Signal].count(it.Note.verdict)
	if it.Note.verdict.keep {
		s.buffer.Keep(it)
	} else {
		s.buffer.Drop(it)
	}
}
