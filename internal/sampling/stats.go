package sampling

import (
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
)

// Reason says what decided an item.
type Reason uint8

// The reasons. Only MissingKey and Early can leave a session in pieces, and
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
	// Reasons is the number of values above.
	Reasons
)

// String returns the reason's label in the component's own metrics.
func (r Reason) String() string {
	return [Reasons]string{
		OwnKey: "own_key", TraceKey: "trace_key", LateKey: "late_key", EarlierTier: "earlier_tier", Forced: "forced",
		MissingKey: "missing_key", Early: "early", NoTrace: "no_trace", KeepAll: "keep_all",
	}[r]
}

// Decisions counts items once each, however often their request is refused.
type Decisions struct {
	Kept, Dropped [Reasons]int64
	// ForeignRandomness counts kept items that carry no threshold, because their
	// randomness is someone else's.
	ForeignRandomness int64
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
}

// Status implements inspect.Sampler.
func (s *Sampler) Status() inspect.SamplingStatus {
	if !s.opened.Load() {
		return inspect.SamplingStatus{}
	}
	tenants := s.tenants.Len()
	s.lock()
	defer s.mu.Unlock()
	return inspect.SamplingStatus{
		Percentage: 100 * s.policy.schedule.at(time.Now().UnixNano()).Fraction(),
		Spans:      s.statusOf(buffer.Spans),
		Logs:       s.statusOf(buffer.Logs),
		Limits: []telemetry.Limit{
			{Name: "max_held_mib", Used: s.buffer.Memory.Total(), Capacity: s.capacity, Hits: s.heldHits, InMiB: true},
			s.traces.usage(),
			{Name: "sampling_tenants", Used: int64(tenants), Capacity: int64(s.settings.Tenants.MetadataCardinalityLimit), Hits: s.tenantHits},
		},
	}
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
	status := inspect.SignalStatus{Waiting: counts.Waiting, Undelivered: counts.Undelivered, Lost: counts.Lost, ForeignRandomness: d.ForeignRandomness}
	for reason := range Reasons {
		status.Decisions = append(status.Decisions, inspect.Decisions{Reason: reason.String(), Kept: d.Kept[reason], Dropped: d.Dropped[reason]})
	}
	return status
}

// Ask implements inspect.Sampler.
func (s *Sampler) Ask(key string) inspect.SessionAnswer {
	randomness, threshold := s.policy.seed.Hash(key), s.policy.schedule.at(time.Now().UnixNano())
	always := s.policy.always[randomness]
	return inspect.SessionAnswer{
		Key:        key,
		Kept:       always || threshold.Keeps(randomness),
		Always:     always,
		KeptFrom:   randomness.KeptFrom(),
		Percentage: 100 * threshold.Fraction(),
	}
}
