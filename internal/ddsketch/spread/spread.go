// Package spread estimates where in their coarse buckets observations lie.
//
// No observation leaves its bucket, and counts stay whole and conserved. Within
// that, the shape comes from a smooth curve through the buckets' running total.
package spread

import (
	"math"
	"slices"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

// Spreader holds scratch space. The zero value is ready.
type Spreader struct {
	positive, negative []ddsketch.Bin
	curve              curve
}

// Into adds the observations of filled, ascending buckets to dst's bins, and
// leaves dst's Stats to the caller. The outermost edges may be infinite; a first
// bucket with no lower end holds no negative values unless it has to. sum is
// that of the observations.
func (s *Spreader) Into(dst *ddsketch.Sketch, buckets []ddsketch.Bin, sum float64) {
	s.positive, s.negative = s.positive[:0], s.negative[:0]
	for _, b := range buckets {
		if math.IsInf(b.Lower, -1) && b.Upper >= 0 {
			b.Lower = 0
		}
		switch {
		case b.Lower == 0 && b.Upper == 0:
			dst.Zero += b.Count
		case b.Lower >= 0:
			s.positive = append(s.positive, b)
		case b.Upper <= 0:
			s.negative = append(s.negative, ddsketch.Bin{Lower: -b.Upper, Upper: -b.Lower, Count: b.Count})
		default:
			s.splitAtZero(b)
		}
	}
	slices.Reverse(s.negative)
	if len(s.positive) > 0 && len(s.negative) > 0 {
		sum = 0 // it tells nothing of either side
	}
	s.curve.spread(dst, false, s.positive, sum)
	s.curve.spread(dst, true, s.negative, -sum)
}

// splitAtZero shares a bucket that holds both signs by the lengths of its parts.
func (s *Spreader) splitAtZero(b ddsketch.Bin) {
	if math.IsInf(b.Upper, 1) {
		b.Upper = -b.Lower
	}
	negatives := portion(b.Count, 1/(1-b.Upper/b.Lower))
	if negatives > 0 {
		s.negative = append(s.negative, ddsketch.Bin{Upper: -b.Lower, Count: negatives})
	}
	if negatives < b.Count {
		s.positive = append(s.positive, ddsketch.Bin{Upper: b.Upper, Count: b.Count - negatives})
	}
}

// portion returns a share of count, rounded. A share that is NaN counts as none.
func portion(count uint64, share float64) uint64 {
	switch {
	case share >= 1:
		return count
	case share > 0:
		return min(uint64(int64(share*float64(count)+0.5)), count)
	}
	return 0
}
