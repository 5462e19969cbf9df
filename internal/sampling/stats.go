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

// signalKind tells spans from log records.
type signalKind uint8

const (
	ofSpans signalKind = iota
	ofLogs
	signalKinds
)

// SignalStats counts the items of one signal, over all pipelines and tenants.
type SignalStats struct {
	Decisions
	buffer.Counts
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

// Status implements inspect.Sampler.
func (s *Sampler) Status() inspect.SamplingStatus {
	tenants := s.tenants.Len()
	s.lock()
	defer s.mu.Unlock()
	s.held.Used, s.tenantLimit.Used = s.buffer.Memory.Total(), int64(tenants)
	return inspect.SamplingStatus{
		Percentage: 100 * s.policy.schedule.at(time.Now().UnixNano()).Fraction(),
		Spans:      s.stats[ofSpans].status(),
		Logs:       s.stats[ofLogs].status(),
		Limits:     []telemetry.Limit{s.held, s.traces.usage(), s.tenantLimit},
	}
}

// HeldBytes returns the memory that held items take.
func (s *Sampler) HeldBytes() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.buffer.Memory.Total()
}

func (s *SignalStats) status() inspect.SignalStatus {
	status := inspect.SignalStatus{Waiting: s.Waiting, Undelivered: s.Undelivered, Lost: s.Lost, ForeignRandomness: s.ForeignRandomness}
	for reason := range Reasons {
		status.Decisions = append(status.Decisions, inspect.Decisions{Reason: reason.String(), Kept: s.Kept[reason], Dropped: s.Dropped[reason]})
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
