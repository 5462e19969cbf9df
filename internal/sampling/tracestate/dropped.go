package tracestate

import (
	"strings"

	"github.com/otelsketch/otelsketch/sampler"
)

// A span that is dropped in its service never shows the collector its key, but
// its trace's log records still arrive. So in place of a mark it carries its
// session's randomness, for those records to pick up:
//
//	otelsketch=r:44bc2cf5ad7709
const droppedPrefix = "r:"

// Dropped returns the value of MarkKey on a dropped span whose session has randomness r.
func Dropped(r sampler.Randomness) string {
	var buffer [32]byte
	return string(appendHex(append(buffer[:0], droppedPrefix...), uint64(r)))
}

// ParseDropped reads a value that Dropped wrote. It returns the state of an item
// of that session which has been sampled at 100%, so that a collector decides it
// as it would on the key.
func ParseDropped(mark string) (State, bool) {
	randomness, ok := strings.CutPrefix(mark, droppedPrefix)
	state := Fields{Threshold: "0", Randomness: randomness, Mark: "0"}.State()
	return state, ok && state.Marked()
}
