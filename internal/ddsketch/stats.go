package ddsketch

import (
	"math"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// MaxCount is the most observations that anything here holds. Two counts within
// it add up without wrapping.
const MaxCount = math.MaxInt64

// Stats is what is known of a set of observations beside their buckets. The
// other fields mean nothing while Count is 0.
type Stats struct {
	Count uint64
	// Sum stops at the largest finite numbers.
	Sum float64
	// No observation is under Min or over Max.
	Min, Max float64
	// A loose limit, which may be infinite, is not known to be an observation.
	LooseMin, LooseMax bool
}

// Fits reports whether n more observations stay within MaxCount.
func (s *Stats) Fits(n uint64) bool { return n <= MaxCount-s.Count }

// Include adds other's observations, which must fit.
func (s *Stats) Include(other *Stats) {
	switch {
	case other.Count == 0:
		return
	case s.Count == 0:
		*s = *other
		return
	}
	s.Count += other.Count
	s.Sum = Finite(s.Sum + other.Sum)
	if other.Min < s.Min || other.Min == s.Min && s.LooseMin {
		s.Min, s.LooseMin = other.Min, other.LooseMin
	}
	if other.Max > s.Max || other.Max == s.Max && s.LooseMax {
		s.Max, s.LooseMax = other.Max, other.LooseMax
	}
}

// spans reports whether observing v would leave the limits as they are.
func (s *Stats) spans(v float64) bool {
	return (v > s.Min || v == s.Min && !s.LooseMin) && (v < s.Max || v == s.Max && !s.LooseMax)
}

// Clamp returns the nearest value to v within Min and Max.
func (s *Stats) Clamp(v float64) float64 { return min(max(v, s.Min), s.Max) }

// RankOf returns the rank, from 0, of quantile q: floor(q(Count-1)). Count must
// not be 0. A q outside 0 to 1 counts as the nearer end, and NaN as 0.
func (s *Stats) RankOf(q float64) uint64 {
	last := s.Count - 1
	switch {
	case q >= 1:
		return last
	case q > 0:
		return min(uint64(q*float64(last)), last)
	}
	return 0
}

// NearestRank is RankOf by the rule that PromQL's histogram_quantile follows: the
// ceil(q Count)th observation. With few observations, a high q is then the greatest.
func (s *Stats) NearestRank(q float64) uint64 {
	// Without this, 0.07 of 100 would be just over 7.
	const rounding = 1 - 0x1p-51
	if q > 0 && q < 1 {
		return min(max(uint64(math.Ceil(q*float64(s.Count)*rounding)), 1), s.Count) - 1
	}
	return s.RankOf(q)
}

// Encode appends s.
func (s *Stats) Encode(w *wire.Writer) {
	w.Uint(s.Count)
	if s.Count == 0 {
		return
	}
	w.Float(s.Sum)
	w.Float(s.Min)
	w.Float(s.Max)
	w.Bool(s.LooseMin)
	w.Bool(s.LooseMax)
}

// Decode reads what Encode wrote. Sum may be any number.
func (s *Stats) Decode(r *wire.Reader) {
	*s = Stats{Count: r.Uint()}
	if s.Count == 0 {
		return
	}
	s.Sum, s.Min, s.Max, s.LooseMin, s.LooseMax = r.Float(), r.Float(), r.Float(), r.Bool(), r.Bool()
	ordered := s.Min <= s.Max
	if s.Count > MaxCount || !ordered || !s.LooseMin && math.IsInf(s.Min, 0) || !s.LooseMax && math.IsInf(s.Max, 0) {
		r.Fail()
	}
}
