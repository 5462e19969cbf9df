package sampling

import (
	"errors"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
)

const (
	// A tenant's sessions keep 1/sessionsShare of its memory when waiting items need room too.
	sessionsShare = 4
	// stepsInLimit sets how much the largest tenant gives back before the largest is looked for again.
	stepsInLimit = 256
	// crowdedTimeout is the idle time after which a session is forgotten while the budget is nearly full.
	crowdedTimeout = 5 * time.Minute
)

var errNoRoom = errors.New("sketch cannot hold more for now: the next consumer is not taking the items that it has released. Send the request again later")

// admission says whether a tenant may have more items held.
type admission uint8

const (
	hasRoom admission = iota
	// roomAfterDelivery needs the next consumer to take the tenant's kept items first.
	roomAfterDelivery
	noRoom
)

// roomFor finds none while deciding other items early would free nothing. A tenant whose next
// consumer refuses or is far behind stops at half the limit, which leaves room for the others.
func (s *Sampler) roomFor(q *buffer.Queue[decision], id tenant.ID) admission {
	s.mu.Lock()
	defer s.mu.Unlock()
	used := s.buffer.Memory.Usage
	own, all := s.buffer.Memory.Of(id)[buffer.Undelivered], used[buffer.Undelivered]
	switch {
	case all >= s.capacity, own >= s.capacity/2, q.Blocked(id) && used[buffer.Waiting]+all >= s.capacity/2:
		return noRoom
	case own > 0 && s.isOver(id, used[buffer.History]):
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
func (s *Sampler) limit() int64 { return int64(s.settings.Limits.MaxHeldMiB)<<20 - s.headroom }

// isOver reports whether a tenant has no room for more waiting items, even without so many bytes.
func (s *Sampler) isOver(id tenant.ID, without int64) bool {
	return s.buffer.Memory.Total()-without > s.limit() || s.budgetIsTight() && s.ledger.Of(id).Room(memory.Waiting)+without < 0
}

// budgetIsTight spares the usual request a look at its tenant's share. Below three quarters of the budget, nothing has to give way.
func (s *Sampler) budgetIsTight() bool {
	s.buffer.Memory.Report()
	return s.ledger.Used() >= s.ledger.Capacity()/4*3
}

// shed meets the limits, after a tenant has grown, as far as it can without deciding any item early.
func (s *Sampler) shed(id tenant.ID) {
	s.obeyLimit(false)
	s.obeyBudget(id, false)
}

// evict is shed, but may decide items early.
func (s *Sampler) evict(id tenant.ID) {
	s.obeyLimit(true)
	s.obeyBudget(id, true)
}

// rebalance is for the tenants that have not grown, but whose share has shrunk since others have.
func (s *Sampler) rebalance() {
	if s.obeyLimit(false); s.budgetIsTight() {
		for id := range s.buffer.Memory.Tenants() {
			s.obeyBudget(id, true)
		}
	}
}

// obeyLimit takes from the tenant that holds the most, until all is within max_held_mib once what it has kept early
// is delivered: first the look-back's oldest part, then the longest idle sessions, and then the oldest waiting items.
func (s *Sampler) obeyLimit(decideEarly bool) {
	used := &s.buffer.Memory
	undelivered := used.Usage[buffer.Undelivered]
	excess := func() int64 { return used.Total() - (used.Usage[buffer.Undelivered] - undelivered) - s.limit() }
	for excess() > 0 {
		id, usage := s.largestTenant()
		goal := max(excess()-s.capacity/stepsInLimit, 0)
		switch t := s.states[id]; {
		case s.buffer.CutHistory(id):
		case usage[buffer.Sessions] > 0 && usage[buffer.Sessions] >= usage.Total()/sessionsShare:
			s.heldHits += s.forgetSessions(t, func() bool { return excess() > goal })
		case !decideEarly:
			return
		default:
			decided := s.decideEarly(id, func() bool { return excess() > goal })
			if s.heldHits += decided; decided == 0 {
				return
			}
		}
	}
}

// largestTenant leaves out what only a next consumer can free.
func (s *Sampler) largestTenant() (largest tenant.ID, most buffer.Usage) {
	for id, usage := range s.buffer.Memory.Tenants() {
		if usage[buffer.Undelivered] = 0; usage.Total() > most.Total() {
			largest, most = id, usage
		}
	}
	return largest, most
}

// obeyBudget takes from a tenant that is over its share of the memory that all components share.
func (s *Sampler) obeyBudget(id tenant.ID, decideEarly bool) {
	if !s.budgetIsTight() {
		return
	}
	account, hits := s.ledger.Of(id), int64(0)
	excess := func(kind memory.Kind) int64 {
		s.buffer.Memory.Report()
		return account.Excess(kind)
	}
	for excess(memory.LookBack) > 0 && s.buffer.CutHistory(id) {
		continue
	}
	if t := s.states[id]; t != nil {
		if account.Bytes(memory.LookBack) == 0 {
			s.dropIdle(t, account)
		}
		// Sessions and traces give way in turn, whichever takes more.
		hits = s.forgetSessions(t, func() bool {
			usage := s.buffer.Memory.Of(id)
			return usage[buffer.Sessions] > usage[buffer.Traces] && excess(memory.Sessions) > 0
		})
		for t.traces.size > pageSize && excess(memory.Sessions) > 0 {
			s.forgetPage(t)
		}
	}
	if decideEarly {
		// Kept items are about to go. Where they cannot, their tenant's requests are refused.
		hits += s.decideEarly(id, func() bool { return excess(memory.Waiting) > account.Bytes(memory.Backlog) })
	}
	for range hits {
		account.Hit()
	}
}

// dropIdle gives back what a crowded tenant is least likely to need again.
func (s *Sampler) dropIdle(t *tenantState, account *memory.Account) {
	for t.traces.size > pageSize && !t.traces.needsOldest() && account.Crowded() {
		s.forgetPage(t)
	}
	if account.Crowded() {
		s.sessions.expire(t, s.now-crowdedTimeout)
	}
}

func (s *Sampler) forgetPage(t *tenantState) {
	for range min(pageSize, t.traces.size) {
		t.traces.forgetOldest()
	}
	s.buffer.Memory.Report()
}

// forgetSessions forgets a tenant's longest idle sessions while it must, and returns their number.
func (s *Sampler) forgetSessions(t *tenantState, must func() bool) (forgotten int64) {
	for ; t.sessions.oldest != nil && must(); forgotten++ {
		s.sessions.forget(t.sessions.oldest)
	}
	if s.sessionsForgotten += forgotten; forgotten > 0 {
		s.logger.Warn("Sessions are forgotten before sampling::session_timeout, so one that goes on is taken for a new one. Raise limits::max_held_mib or limits::memory_mib, or shorten session_timeout.")
	}
	return forgotten
}

// decideEarly decides a tenant's oldest items while it must, and returns their number.
func (s *Sampler) decideEarly(id tenant.ID, must func() bool) (decided int64) {
	for it := range s.buffer.Oldest(id, s.now) {
		if !must() {
			break
		}
		s.decideNow(it, Early)
		decided++
	}
	if decided > 0 {
		s.logger.Warn("Items are decided before their wait is over, so sessions may not be whole. Raise limits::max_held_mib or limits::memory_mib, shorten sampling::wait, or spread the traces over more collectors.")
	}
	return decided
}
