package sampling

import (
	"time"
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

// Stats is a snapshot of a Sampler's counts, over all its lanes and tenants.
type Stats struct {
	Spans, Logs SignalStats
	// HeldBytes is max_held_mib. Its hits are items decided early or refused.
	HeldBytes Usage
	// Traces is max_traces. It counts the traces first seen within the last wait,
	// and its hits are those forgotten so young. Older ones stay while there is room.
	Traces Usage
	// Tenants is metadata_cardinality_limit. Its hits are items that could not wait.
	Tenants Usage
}

// Usage says how full a limit is, and how often it has changed what became of something.
type Usage struct{ Used, Capacity, Hits int64 }

// SignalStats counts the items of one signal.
type SignalStats struct {
	Decisions
	// Waiting items wait for a key, and Undelivered ones for the next consumer.
	Waiting, Undelivered int64
	// Lost items were held and kept, but the next consumer never took them.
	Lost int64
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

// Stats returns the current counts.
func (s *Sampler) Stats() Stats {
	tenants := s.tenants.Len()
	s.lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.HeldBytes.Used = s.room.bytes
	stats.Traces.Used, stats.Traces.Hits = int64(s.memory.recent()), s.memory.forgotten
	stats.Tenants.Used = int64(tenants)
	return stats
}

// Answer says how a session fares.
type Answer struct {
	// Kept says whether a trace of the session that starts now is kept.
	Kept bool
	// Always says that the key is listed in always_keep.
	Always bool
	// KeptFrom is the lowest percentage at which the key's hash keeps the session.
	KeptFrom float64
	// Percentage is the one in force now.
	Percentage float64
}

// Ask tells how the session with this key fares. An integer key is given in
// decimal, and a binary one in lower-case hex.
func (s *Sampler) Ask(key string) Answer {
	randomness, threshold := s.policy.seed.Hash(key), s.policy.schedule.at(time.Now().UnixNano())
	always := s.policy.always[randomness]
	return Answer{
		Kept:       always || threshold.Keeps(randomness),
		Always:     always,
		KeptFrom:   randomness.KeptFrom(),
		Percentage: 100 * threshold.Fraction(),
	}
}
