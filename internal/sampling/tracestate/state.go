// Package tracestate reads and writes the record of sampling that an item
// carries: OpenTelemetry's threshold and randomness, and our mark. A span has
// them in its tracestate, and a log record in three attributes:
//
//	ot=th:e6666666666666;rv:f3c1a07be2d954,otelsketch=e6666666666666
//
// The mark says that rv derives from the session's hash, and holds the session
// threshold that has been applied, written as th is. Its format never changes,
// but readers skip whatever follows a semicolon in it.
package tracestate

import (
	"math/bits"

	"github.com/otelsketch/otelsketch/sampler"
)

// whole is the number of randomness values.
const whole = uint64(sampler.KeepNone)

// State is what earlier samplers recorded on an item. The zero value records nothing.
//
// The fields of a session are grouped because Go keeps a struct in registers only up to four fields and four words.
type State struct {
	threshold sampler.Threshold
	session
	hasThreshold bool
	hasSession
}

type session struct {
	randomness sampler.Randomness
	mark       sampler.Threshold
}

type hasSession struct{ hasRandomness, hasMark bool }

// Marked reports whether the item has been sampled by session already. A mark
// without the threshold and randomness that it describes counts for nothing.
func (s State) Marked() bool { return s.hasMark && s.hasThreshold && s.hasRandomness }

// Foreign reports whether the item's randomness is someone else's.
func (s State) Foreign() bool { return s.hasRandomness && !s.Marked() }

// ThresholdPrefix is the leading bits of a threshold: enough to order two, and small enough to keep for every trace.
type ThresholdPrefix uint32

// Fraction returns about the share that the threshold keeps.
func (p ThresholdPrefix) Fraction() float64 { return (sampler.Threshold(p) << 24).Fraction() }

// PassedThreshold returns that of the threshold which an item has passed: its mark, if it is Marked.
func (s State) PassedThreshold() ThresholdPrefix {
	passed := s.threshold
	if s.Marked() {
		passed = s.mark
	}
	return ThresholdPrefix(passed >> 24)
}

// Session recovers the randomness of a Marked item's session: exactly if nothing
// else has sampled the item, and otherwise but for the last few bits.
func (s State) Session() sampler.Randomness {
	depth := min(depthOf(s.randomness), width(s.threshold)-1)
	depth, _ = scale(depth, width(s.mark), width(s.threshold))
	return atDepth(depth)
}

// BySession returns the state of an item that is not Marked, once t has kept
// its session, of randomness r.
//
// Earlier sampling by trace id is independent of the session's hash, so the two
// probabilities multiply. Shrinking r into the range that the earlier threshold
// left makes the new pair consistent, and keeps the order of sessions.
func (s State) BySession(r sampler.Randomness, t sampler.Threshold) State {
	if t == sampler.KeepAll {
		return s
	}
	return s.bySession(r, t)
}

func (s State) bySession(r sampler.Randomness, t sampler.Threshold) State {
	if s.hasRandomness {
		// A randomness may never be replaced, and no threshold is true of this one.
		s.threshold, s.hasThreshold, s.mark, s.hasMark = 0, false, 0, false
		return s
	}
	depth, _ := scale(depthOf(r), width(s.threshold), whole)
	s.threshold, s.randomness, s.mark = narrow(s.threshold, width(t), whole), atDepth(depth), t
	s.hasThreshold, s.hasRandomness, s.hasMark = true, true, true
	return s
}

// ByMark samples a Marked item again, so that the sessions left are those that
// t alone would keep. It returns the item's state, and whether to keep it.
func (s State) ByMark(t sampler.Threshold) (State, bool) {
	if t <= s.mark {
		return s, true
	}
	s.threshold, s.mark = narrow(s.threshold, width(t), width(s.mark)), t
	return s, s.threshold.Keeps(s.randomness)
}

// Thinned returns the state of an item that its session's threshold has kept, once a further
// draw has kept one trace in 2^halvings of that session, whose randomness is r.
func (s State) Thinned(r sampler.Randomness, halvings uint8) State {
	if !s.Marked() { // BySession records nothing at 100%.
		s = s.bySession(r, sampler.KeepAll)
	}
	if s.Marked() {
		s.threshold, s.randomness = narrow(s.threshold, whole>>halvings, whole), atDepth(depthOf(s.randomness)>>halvings)
	}
	return s
}

// ByTraceID applies OpenTelemetry's usual rule to an item that has no session.
// It returns the item's state, and whether to keep it.
func (s State) ByTraceID(id [16]byte, t sampler.Threshold) (State, bool) {
	r := s.Randomness(id)
	if t > s.threshold {
		s.threshold, s.hasThreshold, s.mark, s.hasMark = t, true, 0, false
	}
	return s, t.Keeps(r)
}

// width returns the number of randomness values that t keeps.
func width(t sampler.Threshold) uint64 { return whole - uint64(t) }

// depthOf returns the number of randomness values above r.
func depthOf(r sampler.Randomness) uint64 { return whole - 1 - uint64(r) }

func atDepth(depth uint64) sampler.Randomness { return sampler.Randomness(whole - 1 - depth) }

// narrow returns the threshold that keeps part/of of what t keeps, rounded up.
func narrow(t sampler.Threshold, part, of uint64) sampler.Threshold {
	kept, remainder := scale(width(t), part, of)
	return sampler.Threshold(whole - kept - min(remainder, 1))
}

// scale divides n*part by of, which must be at least n or part, and not 0.
func scale(n, part, of uint64) (quotient, remainder uint64) {
	high, low := bits.Mul64(n, part)
	if of == whole { // The usual case needs no division.
		return high<<8 | low>>56, low % whole
	}
	return bits.Div64(high, low, of)
}
