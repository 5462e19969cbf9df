// Package sampling samples spans and log records by session:
//
//	item → key → verdict, or a wait for its trace's key → record of sampling
//
// A Sampler has the state that all pipelines of one processor share: the sessions
// of recent traces, and the items that wait. A Lane takes one pipeline through it.
package sampling

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/zeebo/xxh3"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/platform/warn"
)

// lockStride is the number of traces that a request looks up each time it has the lock.
const lockStride = 32

var errNoRoom = errors.New("sketch cannot hold more for now: the next consumer is not taking the items that it has released. Send the request again later")

// Sampler is the state that lanes share. It is safe for concurrent use.
type Sampler struct {
	policy  policy
	tenants *tenant.Table
	logger  *zap.Logger
	secret  uint64
	born    time.Time
	maxHeld int64

	mu     eagerMutex
	memory memory
	room   room
	stats  Stats
}

// New returns a Sampler for a configuration that has passed its checks. A tenant
// gives up its place after tenantTTL without a request.
func New(cfg *Config, limits Limits, tenants tenant.Config, tenantTTL time.Duration, logger *zap.Logger) *Sampler {
	s := &Sampler{
		policy:  newPolicy(cfg),
		tenants: tenant.NewTable(tenants, tenantTTL),
		logger:  warn.Limited(logger),
		secret:  rand.Uint64(),
		born:    time.Now(),
		maxHeld: int64(limits.MaxHeldMiB) << 20,
		memory:  newMemory(int(limits.MaxTraces), cfg.Wait),
	}
	s.room = room{memory: &s.memory, newest: map[trace]*held{}}
	s.stats.HeldBytes.Capacity = s.maxHeld
	s.stats.Traces.Capacity = int64(limits.MaxTraces)
	s.stats.Tenants.Capacity = int64(tenants.MetadataCardinalityLimit)
	return s
}

// lock takes s.mu, and sets the memory's clock.
func (s *Sampler) lock() { s.lockAt(s.seconds()) }

func (s *Sampler) lockAt(seconds uint32) {
	s.mu.Lock()
	s.memory.now = max(s.memory.now, seconds)
}

func (s *Sampler) seconds() uint32 { return uint32(time.Since(s.born) / time.Second) }

func (s *Sampler) mask(id tenant.ID) trace {
	hash := xxh3.HashString128Seed(string(id), s.secret)
	return trace{hash.Hi, hash.Lo}
}

// share lets the items of a request teach the memory their sessions, and then
// gives the rest those that it knows. It is harmless to repeat, so it need not
// wait to see whether the next consumer takes the request.
func (s *Sampler) share(mask trace, items []item) {
	now, forgotten := s.seconds(), int64(0)
	// visit calls f with the items that have a trace, and either show a session or do not.
	visit := func(shown bool, f func(trace, *session)) {
		var (
			traces   [lockStride]trace
			sessions [lockStride]*session
		)
		for next := 0; next < len(items); {
			n := 0
			for ; next < len(items) && n < lockStride; next++ {
				if it := &items[next]; it.session.known == shown && !it.traceID.IsEmpty() {
					traces[n], sessions[n] = mask.of(&it.traceID), &it.session
					n++
				}
			}
			if n == 0 {
				return
			}
			s.lockAt(now)
			forgotten -= s.memory.forgotten
			s.memory.warm(traces[:n])
			for i := range n {
				f(traces[i], sessions[i])
			}
			forgotten += s.memory.forgotten
			s.mu.Unlock()
		}
	}
	visit(true, s.learn)
	visit(false, s.recall)
	if forgotten > 0 {
		s.logger.Warn("Traces are forgotten before their wait is over, so their late items may be parted from their sessions. Raise limits::max_traces, or spread the traces over more collectors.")
	}
}

func (s *Sampler) recall(t trace, unknown *session) {
	if first := s.memory.find(t); first != nil && first.known {
		*unknown = *first
	}
}

// learn remembers the first session that a trace shows. A later one keeps its
// own randomness, but takes the first one's percentage.
func (s *Sampler) learn(t trace, shown *session) {
	first := s.memory.find(t)
	if first != nil && first.known {
		first.always = first.always || shown.always
		shown.threshold, shown.always, shown.late = first.threshold, first.always, first.late
		return
	}
	if first != nil {
		shown.late = true
	}
	s.memory.add(t, shown)
	s.room.settle(t, shown)
}

// reserve refuses to hold more items while deciding others early would free
// nothing. A tenant whose releases are being refused stops at half the limit,
// which leaves room for the others.
func (s *Sampler) reserve(q *queue, id tenant.ID, items int) error {
	s.mu.Lock()
	full := s.room.undelivered >= s.maxHeld || q.refused[id] && s.room.bytes >= s.maxHeld/2
	if full {
		s.stats.HeldBytes.Hits += int64(items)
	}
	s.mu.Unlock()
	if !full {
		return nil
	}
	s.logger.Warn("Requests are refused for now, because the next consumer is not taking released items. Check the exporter and the size of its queue, or raise limits::max_held_mib.")
	return errNoRoom
}

// hold starts a batch's wait. It reports whether the limit is passed until the
// queues have been emptied.
func (s *Sampler) hold(b *batch) (crowded bool) {
	s.lock()
	b.deadline = time.Now().Add(s.policy.wait)
	s.room.admit(b)
	evicted := s.room.evict(s.maxHeld)
	s.stats.HeldBytes.Hits += evicted
	crowded = s.room.bytes > s.maxHeld
	s.mu.Unlock()
	if evicted > 0 {
		s.logger.Warn("Items are decided before their wait is over, so sessions may not be whole. Raise limits::max_held_mib, shorten sampling::wait, or spread the traces over more collectors.")
	}
	return crowded
}

// count adds up the decisions that were made without a wait.
func (s *Sampler) count(q *queue, d *Decisions) {
	early := d.Kept[Early] + d.Dropped[Early]
	s.mu.Lock()
	q.stats.add(d)
	s.stats.Tenants.Hits += early
	s.mu.Unlock()
	if early > 0 {
		s.logger.Warn("A tenant's items cannot wait for their keys, because there are too many tenants or its metadata takes more than 4 KiB. Raise metadata_cardinality_limit, or list fewer metadata_keys.")
	}
	if d.ForeignRandomness > 0 {
		s.logger.Warn("Kept items carry the randomness (rv) of another sampler, so they lose their threshold and cannot be scaled up in counts. Put sketch before that sampler, or stop it from writing rv.")
	}
}

func (s *Sampler) expire() {
	s.lock()
	defer s.mu.Unlock()
	s.room.expire(time.Now())
}
