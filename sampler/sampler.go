// Package sampler decides which sessions to keep, from the session key alone,
// so that every service and collector agrees without talking:
//
//	R = XXH64(key as UTF-8, seed) >> 8
//	T = 2^56 - round(percentage/100 * 2^56)
//	keep if R >= T
//
// The rule never changes. Raising the percentage only adds sessions.
// testdata/hash_vectors.json, at the root of the module, holds values that an
// implementation in another language can check itself against.
package sampler

import (
	"fmt"
	"math"
)

// Randomness is a session's place in the order of keeping, below 2^56. The
// higher it is, the lower the percentage from which the session is kept.
type Randomness uint64

// Threshold is the least Randomness that is kept, as in OpenTelemetry's
// probability sampling.
type Threshold uint64

// The thresholds of 100% and of 0%.
const (
	KeepAll  Threshold = 0
	KeepNone Threshold = 1 << 56
)

// NewThreshold returns the threshold that keeps a percentage, from 0 to 100, of sessions.
func NewThreshold(percentage float64) (Threshold, error) {
	if percentage >= 0 && percentage <= 100 {
		return thresholdOf(percentage), nil
	}
	return KeepNone, fmt.Errorf("percentage is %v: set it between 0 and 100", percentage)
}

func thresholdOf(percentage float64) Threshold {
	return KeepNone - Threshold(math.Round(percentage/100*float64(KeepNone)))
}

// Keeps reports whether a session of randomness r is kept.
func (t Threshold) Keeps(r Randomness) bool { return uint64(r) >= uint64(t) }

// Fraction returns the share of sessions that t keeps, from 0 to 1.
func (t Threshold) Fraction() float64 { return float64(KeepNone-t) / float64(KeepNone) }

// KeptFrom returns the lowest percentage at which the session is kept.
func (r Randomness) KeptFrom() float64 {
	// Rounding rules out a formula. Positive floats are ordered as their bits are.
	dropped, kept := math.Float64bits(0), math.Float64bits(100)
	for kept-dropped > 1 {
		middle := dropped + (kept-dropped)/2
		if thresholdOf(math.Float64frombits(middle)).Keeps(r) {
			kept = middle
		} else {
			dropped = middle
		}
	}
	return math.Float64frombits(kept)
}

// Sampler keeps a percentage of sessions. The zero value keeps all. It is safe
// for concurrent use.
type Sampler struct {
	seed      Seed
	threshold Threshold
}

// New returns a Sampler that keeps a percentage, from 0 to 100, of sessions.
func New(percentage float64, seed Seed) (Sampler, error) {
	threshold, err := NewThreshold(percentage)
	return Sampler{seed: seed, threshold: threshold}, err
}

// Keep reports whether the session with this key is kept. An empty key names
// no session, and callers should not ask about it.
func (s Sampler) Keep(key string) bool { return s.threshold.Keeps(s.seed.Hash(key)) }
