package sampling

import (
	"errors"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
)

// sessionsShare is the part of the limit, inverted, that remembered sessions keep when waiting items need room too.
const sessionsShare = 4

var errNoRoom = errors.New("sketch cannot hold more for now: the next consumer is not taking the items that it has released. Send the request again later")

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
func (s *Sampler) roomFor(q *buffer.Queue[decision], id tenant.ID) room {
	s.mu.Lock()
	defer s.mu.Unlock()
	used := s.buffer.Memory.Usage
	own, all := s.buffer.Memory.Of(id)[buffer.Undelivered], used[buffer.Undelivered]
	switch {
	case all >= s.capacity, own >= s.capacity/2, q.Blocked(id) && used[buffer.Waiting]+all >= s.capacity/2:
		return noRoom
	case own > 0 && used.Total()-used[buffer.History] > s.limit():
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

// shed gives up the look-back's oldest part, and then the longest idle sessions, until what is held
// is within the limit once that many bytes have been delivered. It reports whether that was enough.
func (s *Sampler) shed(leaving int64) bool {
	memory := &s.buffer.Memory
	for memory.Total()-leaving > s.limit() {
		if s.buffer.CutHistory() {
			continue
		}
		if memory.Usage[buffer.Sessions] <= s.capacity/sessionsShare {
			return false
		}
		s.sessions.forget(s.sessions.oldest)
		s.sessionsForgotten++
		s.logger.Warn("Sessions are forgotten before sampling::session_timeout, so one that goes on is taken for a new one. Raise limits::max_held_mib, or shorten session_timeout.")
	}
	return true
}

// evict is shed, and then decides the oldest items early.
func (s *Sampler) evict() {
	undelivered, hits := &s.buffer.Memory.Usage[buffer.Undelivered], s.heldHits
	before := *undelivered
	for it := range s.buffer.Oldest {
		if s.shed(*undelivered - before) {
			break
		}
		s.decideNow(it, Early)
		s.heldHits++
	}
	if s.shed(*undelivered - before); s.heldHits > hits {
		s.logger.Warn("Items are decided before their wait is over, so sessions may not be whole. Raise limits::max_held_mib, shorten sampling::wait, or spread the traces over more collectors.")
	}
}
