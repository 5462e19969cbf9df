package sampling

import (
	"errors"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
)

var errNoRoom = errors.New("sketch cannot hold more for now: the next consumer is not taking the items that it has released. Send the request again later")

// pending is the note on an item in the buffer. While the item waits, it says what becomes of it if no key comes.
type pending struct {
	session session
	verdict verdict
	kind    signalKind
	passed  tracestate.ThresholdPrefix
}

// reserve refuses to hold more items while deciding others early would free
// nothing. A tenant with a backlog stops at half the limit, which leaves room for the others.
func (s *Sampler) reserve(q *buffer.Queue[pending], id tenant.ID, items int) error {
	s.mu.Lock()
	memory, limit := &s.buffer.Memory, s.held.Capacity
	full := memory.Undelivered() >= limit || q.Blocked(id) && memory.Total() >= limit/2
	if full {
		s.held.Hits += int64(items)
	}
	s.mu.Unlock()
	if !full {
		return nil
	}
	s.logger.Warn("Requests are refused for now, because the next consumer is not taking released items. Check the exporter and the size of its queue, or raise limits::max_held_mib.")
	return errNoRoom
}

// hold starts a group's wait. It reports whether the limit is passed until the queues have been emptied.
func (s *Sampler) hold(group *buffer.Group[pending]) (overLimit bool) {
	s.lock()
	s.buffer.Add(group, time.Now().Add(s.policy.wait))
	for i := range group.Items {
		// Its trace may have shown a key since it was judged.
		it := &group.Items[i]
		if known := s.traces.find(it.Trace); known != nil && known.known {
			s.decideBySession(it, known)
		}
	}
	evicted := s.evict()
	s.held.Hits += evicted
	overLimit = s.buffer.Memory.Total() > s.held.Capacity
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
	before := memory.Undelivered()
	for it := range s.buffer.Oldest {
		if memory.Total()-(memory.Undelivered()-before) <= s.held.Capacity {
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
	now := time.Now()
	for it := range s.buffer.Oldest {
		if it.Deadline().After(now) {
			break
		}
		s.decideWithoutKey(it, MissingKey)
	}
	s.buffer.Shrink()
}

// decideAllOf decides one pipeline's items early, and leaves the others to wait.
func (s *Sampler) decideAllOf(q *buffer.Queue[pending]) {
	s.lock()
	defer s.mu.Unlock()
	for it := range s.buffer.Oldest {
		if q.Owns(it) {
			s.decideWithoutKey(it, Early)
		}
	}
}

func (s *Sampler) decideWithoutKey(it *buffer.Item[pending], reason Reason) {
	if s.traces.find(it.Trace) == nil {
		s.traces.add(it.Trace, &session{}) // So that a key which comes now is known to be late.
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
	s.stats[it.Note.kind].count(it.Note.verdict)
	if it.Note.verdict.keep {
		s.buffer.Keep(it)
	} else {
		s.buffer.Drop(it)
	}
}
