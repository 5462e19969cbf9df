// Package sampling samples spans and log records by session:
//
//	item → key → verdict, or a wait for its trace's key → record of sampling
//
// A Sampler has the state that all pipelines of one processor share: the sessions
// of recent traces, and the items that wait. A Pipeline takes one of them through it.
package sampling

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/zeebo/xxh3"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
)

// lockStride is the number of traces that a request looks up each time it has the lock.
const lockStride = 32

// Sampler is the state that pipelines share. It is safe for concurrent use.
type Sampler struct {
	policy  policy
	tenants *tenant.Table
	logger  *zap.Logger
	secret  uint64
	started time.Time

	// mu guards what follows.
	mu     sync.Mutex
	traces traceCache
	buffer buffer.Buffer[pending]
	stats  [signalKinds]SignalStats
	// The hits of held are items decided early or refused, and those of tenantLimit are items that could not wait.
	held, tenantLimit telemetry.Limit
}

// New returns a Sampler for a configuration that has passed its checks. A tenant
// gives up its place after tenantTTL without a request.
func New(cfg *Config, limits Limits, tenants tenant.Config, tenantTTL time.Duration, logger *zap.Logger) *Sampler {
	return &Sampler{
		policy:  newPolicy(cfg),
		tenants: tenant.NewTable(tenants, tenantTTL),
		logger:  telemetry.RateLimited(logger),
		secret:  rand.Uint64(),
		started: time.Now(),
		traces:  newTraceCache(int(limits.MaxTraces), cfg.Wait),

		held:        telemetry.Limit{Name: "max_held_mib", Capacity: int64(limits.MaxHeldMiB) << 20, InMiB: true},
		tenantLimit: telemetry.Limit{Name: "sampling_tenants", Capacity: int64(tenants.MetadataCardinalityLimit)},
	}
}

// lock takes s.mu, and sets the trace cache's clock.
func (s *Sampler) lock() { s.lockAt(s.seconds()) }

func (s *Sampler) lockAt(seconds uint32) {
	s.mu.Lock()
	s.traces.now = max(s.traces.now, seconds)
}

func (s *Sampler) seconds() uint32 { return uint32(time.Since(s.started) / time.Second) }

func (s *Sampler) mask(id tenant.ID) tenantMask {
	hash := xxh3.HashString128Seed(string(id), s.secret)
	return tenantMask{hash.Hi, hash.Lo}
}

// share remembers the sessions that the items of a request show, and then gives
// the other items those of their traces. It is harmless to repeat, so it need not
// wait to see whether the next consumer takes the request.
func (s *Sampler) share(mask tenantMask, items []item) {
	now, forgotten := s.seconds(), int64(0)
	// visit calls f with the items that have a trace, and either show a session or do not.
	visit := func(shown bool, f func(buffer.TraceKey, *session)) {
		var (
			traces   [lockStride]buffer.TraceKey
			sessions [lockStride]*session
		)
		for next := 0; next < len(items); {
			n := 0
			for ; next < len(items) && n < lockStride; next++ {
				if it := &items[next]; it.session.known == shown && !it.traceID.IsEmpty() {
					traces[n], sessions[n] = mask.keyOf(&it.traceID), &it.session
					n++
				}
			}
			if n == 0 {
				return
			}
			s.lockAt(now)
			forgotten -= s.traces.forgotten
			for i := range n {
				f(traces[i], sessions[i])
			}
			forgotten += s.traces.forgotten
			s.mu.Unlock()
		}
	}
	visit(true, s.learn)
	visit(false, s.recall)
	if forgotten > 0 {
		s.logger.Warn("Traces are forgotten before their wait is over, so their late items may be parted from their sessions. Raise limits::max_traces, or spread the traces over more collectors.")
	}
}

func (s *Sampler) recall(t buffer.TraceKey, unknown *session) {
	if first := s.traces.find(t); first != nil && first.known {
		*unknown = *first
	}
}

// learn remembers the first session that a trace shows. A later one keeps its
// own randomness, but takes the first one's percentage.
func (s *Sampler) learn(t buffer.TraceKey, shown *session) {
	first := s.traces.find(t)
	if first != nil && first.known {
		first.always = first.always || shown.always
		shown.threshold, shown.always, shown.late = first.threshold, first.always, first.late
		return
	}
	if first != nil {
		shown.late = true
	}
	s.traces.add(t, shown)
	for it := range s.buffer.WaitingFor(t) {
		s.decideBySession(it, shown)
	}
}

// count adds up the decisions that were made without a wait.
func (s *Sampler) count(kind signalKind, d *Decisions) {
	early := d.Kept[Early] + d.Dropped[Early]
	s.mu.Lock()
	s.stats[kind].add(d)
	s.tenantLimit.Hits += early
	s.mu.Unlock()
	if early > 0 {
		s.logger.Warn("A tenant's items cannot wait for their keys, because there are too many tenants or its metadata takes more than 4 KiB. Raise metadata_cardinality_limit, or list fewer metadata_keys.")
	}
	if d.ForeignRandomness > 0 {
		s.logger.Warn("Kept items carry the randomness (rv) of another sampler, so they lose their threshold and cannot be scaled up in counts. Put sketch before that sampler, or stop it from writing rv.")
	}
}
