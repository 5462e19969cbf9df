package sampling

import (
	"slices"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
	"github.com/otelsketch/otelsketch/sampler"
)

// Reason says what decided an item.
type Reason uint8

// The reasons, whose numbers are stored. Only MissingKey and Early can leave a session in pieces, and
// LateKey shows that they did.
const (
	// OwnKey is a key on the item or on its resource.
	OwnKey Reason = iota
	// TraceKey is a key or a mark on another item of the trace.
	TraceKey
	// LateKey is a key that came after some of its trace had been decided without it.
	LateKey
	// EarlierTier is the mark of another collector, or of the SDK adapter.
	EarlierTier
	// Forced is sampling.priority, keep_errors or always_keep.
	Forced
	// MissingKey is the option of that name, after the whole wait.
	MissingKey
	// Early is the same option before the wait's end: at a limit, or at shutdown.
	Early
	// NoTrace is the lack of both a key and a trace id.
	NoTrace
	// KeepAll is a percentage of 100, which needs no key.
	KeepAll
	// Rescued is a rescue, of an item that would have been dropped.
	Rescued
	// Thinned is max_session_items.
	Thinned
	// Reasons is the number of values above.
	Reasons
)

// String returns the reason's label in the component's own metrics.
func (r Reason) String() string {
	return [Reasons]string{
		OwnKey: "own_key", TraceKey: "trace_key", LateKey: "late_key", EarlierTier: "earlier_tier", Forced: "forced",
		MissingKey: "missing_key", Early: "early", NoTrace: "no_trace", KeepAll: "keep_all", Rescued: "rescue", Thinned: "thinned",
	}[r]
}

// Decisions counts items once each, however often their request is refused.
type Decisions struct {
	Kept, Dropped [Reasons]int64
	// ForeignRandomness counts kept items that carry no threshold, because their
	// randomness is someone else's.
	ForeignRandomness int64
	// FailedConditions counts the times that a condition of rescue could not be evaluated.
	FailedConditions int64
}

func (d *Decisions) count(v verdict) {
	if v.keep {
		d.Kept[v.reason]++
	} else {
		d.Dropped[v.reason]++
	}
}

func (d *Decisions) add(other *Decisions) {
	for reason := range Reasons {
		d.Kept[reason] += other.Kept[reason]
		d.Dropped[reason] += other.Dropped[reason]
	}
	d.ForeignRandomness += other.ForeignRandomness
	d.FailedConditions += other.FailedConditions
}

// Status implements inspect.Sampler.
func (s *Sampler) Status() inspect.SamplingStatus {
	if !s.opened.Load() {
		return inspect.SamplingStatus{}
	}
	tenants, budget, holders := s.tenants.Len(), s.ledger.Limit(), inspect.MemoryOf(s.ledger)
	var keys []string
	for _, key := range s.policy.keys {
		keys = append(keys, string(key))
	}
	s.lock()
	defer s.mu.Unlock()
	return inspect.SamplingStatus{
		Percentage: 100 * s.thresholdNow().Fraction(),
		Memory:     holders,
		Keys:       keys,
		KeepErrors: s.policy.keepErrors,
		Conflicts:  s.conflicts,
		Sessions:   s.sessionsStatus(),
		Rescue:     s.rescueStatus(),
		Spans:      s.statusOf(buffer.Spans),
		Logs:       s.statusOf(buffer.Logs),
		Limits: []telemetry.Limit{
			{Name: "max_held_mib", Used: s.buffer.Memory.Total(), Capacity: int64(s.settings.Limits.MaxHeldMiB) << 20, Hits: s.heldHits, InMiB: true},
			s.traces.usage(),
			{Name: "sampling_tenants", Used: int64(tenants), Capacity: int64(s.settings.Tenants.MetadataCardinalityLimit), Hits: s.tenantHits},
			budget,
		},
	}
}

// thresholdNow returns that of a session which begins now.
func (s *Sampler) thresholdNow() sampler.Threshold {
	ceiling := s.policy.schedule.at(time.Now().UnixNano())
	s.budget.Advance(s.now)
	return max(ceiling, s.floorUnder(ceiling))
}

func (s *Sampler) sessionsStatus() *inspect.SessionsStatus {
	if !s.policy.tracks {
		return nil
	}
	status := &inspect.SessionsStatus{
		Remembered: int64(len(s.sessions.byID)), Forgotten: s.sessionsForgotten, Cut: s.sessionsCut,
		Budget: s.policy.budget, KeptPerSecond: s.budget.Kept(), Heaviest: []inspect.HeavySession{},
	}
	ceiling := s.policy.schedule.at(time.Now().UnixNano())
	for _, r := range slices.Backward(slices.SortedFunc(slices.Values(s.sessions.heaviest), byItems)) {
		heavy := inspect.HeavySession{TenantID: r.tenant.id, Items: r.items, Thinned: r.items - r.counted, Kept: r.keeps(ceiling) || s.policy.always[r.randomness]}
		if r.key != nil {
			heavy.Key = r.key.text
		}
		status.Heaviest = append(status.Heaviest, heavy)
	}
	return status
}

func (s *Sampler) rescueStatus() *inspect.RescueStatus {
	if !s.policy.rescues {
		return nil
	}
	status := &inspect.RescueStatus{
		LookBackSeconds: s.policy.lookBack.Seconds(), LengthSeconds: s.lookBackLength().Seconds(),
		Bytes: s.buffer.Memory.Usage[buffer.History], CutItems: s.buffer.CutItems, WholeSessions: s.policy.rescuesSessions,
	}
	for by := byError; by < triggerKinds; by++ {
		rescues := s.rescues[by]
		rescues.Reason = by.String()
		status.Sessions = append(status.Sessions, rescues)
	}
	return status
}

// HeldBytes returns the memory that counts against max_held_mib.
func (s *Sampler) HeldBytes() int64 {
	if !s.opened.Load() {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.buffer.Memory.Total()
}

func (s *Sampler) statusOf(signal buffer.Signal) inspect.SignalStatus {
	counts, d := &s.buffer.Counts[signal], &s.decisions[signal]
	status := inspect.SignalStatus{
		Waiting: counts.Waiting, Undelivered: counts.Undelivered, Lost: counts.Lost, ForeignRandomness: d.ForeignRandomness,
		History: s.buffer.Fetched[signal], FailedConditions: d.FailedConditions,
	}
	for reason := range Reasons {
		status.Decisions = append(status.Decisions, inspect.Decisions{Reason: reason.String(), Kept: d.Kept[reason], Dropped: d.Dropped[reason]})
	}
	return status
}

// Ask implements inspect.Sampler.
func (s *Sampler) Ask(key string) inspect.SessionAnswer {
	randomness, ceiling := s.policy.seed.Hash(key), s.policy.schedule.at(time.Now().UnixNano())
	answer := inspect.SessionAnswer{Key: key, Always: s.policy.always[randomness], Ignored: s.policy.placeholders.Has(key), KeptFrom: randomness.KeptFrom()}
	threshold := ceiling
	if s.policy.tracks && s.opened.Load() {
		s.lock()
		threshold = s.thresholdNow()
		for _, t := range s.states {
			if r := s.sessions.byID[t.mask.idOf(randomness)]; r != nil && r.admitted {
				if threshold = max(ceiling, r.floor); r.trigger != noTrigger && r.keeps(ceiling) {
					answer.RescuedBy = r.trigger.String()
				}
			}
		}
		s.mu.Unlock()
	}
	answer.Kept = !answer.Ignored && (answer.Always || answer.RescuedBy != "" || threshold.Keeps(randomness))
	answer.Percentage = 100 * threshold.Fraction()
	return answer
}
