package tracestate

import (
	"encoding/binary"

	"github.com/otelsketch/otelsketch/sampler"
)

const (
	// HistoryAttribute is true on an item that other items already stand for, and that therefore weighs nothing.
	HistoryAttribute = "otelsketch.history"
	// RescuedAttribute says why an item's session or trace was rescued. Later tiers keep such an item.
	RescuedAttribute = "otelsketch.rescued_by"

	// MaxWeight caps what one item can add to a count. It is that of a percentage of 0.0001.
	MaxWeight = 1_000_000
)

// AdjustedCount returns the number of items that the threshold alone says this one stands for.
func (s State) AdjustedCount() float64 { return 1 / s.threshold.Fraction() }

// Weight is AdjustedCount up to MaxWeight, or 1 if the item's own randomness
// shows that its threshold cannot have kept it.
func (s State) Weight(traceID [16]byte) float64 {
	if (s.hasRandomness || traceID != [16]byte{}) && !s.threshold.Keeps(s.Randomness(traceID)) {
		return 1
	}
	return min(s.AdjustedCount(), MaxWeight)
}

// Randomness returns the item's own, or else that of its trace id.
func (s State) Randomness(traceID [16]byte) sampler.Randomness {
	if s.hasRandomness {
		return s.randomness
	}
	return sampler.Randomness(binary.BigEndian.Uint64(traceID[8:]) % whole)
}
