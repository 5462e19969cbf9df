package histogram

import (
	"math"
	"strconv"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

// unit converts a source's values to the output's unit.
type unit struct{ times, over float64 }

// unitOf divides where it can: 1000 is exact in binary and 0.001 is not.
func unitOf(factor float64) unit {
	if over := math.Round(1 / factor); over > 1 && math.Abs(over*factor-1) < 1e-15 {
		return unit{1, over}
	}
	return unit{factor, 1}
}

// value converts v. A finite value stays finite.
func (u unit) value(v float64) float64 {
	if u.times == u.over || math.IsInf(v, 0) {
		return v
	}
	return ddsketch.Finite(v * u.times / u.over)
}

func (u unit) stats(s ddsketch.Stats) ddsketch.Stats {
	s.Sum, s.Min, s.Max = u.value(s.Sum), u.value(s.Min), u.value(s.Max)
	return s
}

// bounds converts bounds to what a person would have typed in the new unit:
// 1.1 s is 1100 ms, not 1100.0000000000002. The result may alias the argument.
func (u unit) bounds(bounds []float64) []float64 {
	if u.times == u.over {
		return bounds
	}
	mantissa, _ := math.Frexp(u.times * u.over)
	converted := make([]float64, len(bounds))
	for i, bound := range bounds {
		converted[i] = u.value(bound)
		if mantissa != 0.5 { // a power of two converts exactly
			// The only error is overflow, which gives an infinity.
			typed, _ := strconv.ParseFloat(strconv.FormatFloat(converted[i], 'e', 14, 64), 64)
			converted[i] = ddsketch.Finite(typed)
		}
	}
	return converted
}

// maxShiftError is how far, in a sketch's bins, shift may leave a bucket from its
// true place. Any point finer than the sketch comes that close.
const maxShiftError = 0.25

// shift converts an exponential point by moving it a whole number of buckets, which
// loses less than sharing each between two bins. It reports false, and spoils p,
// if that is too rough for a sketch of this scale or leaves the range of float64.
func (p *Point) shift(factor float64, scale int32) bool {
	exact := math.Ldexp(math.Log2(factor), int(p.Scale))
	u, by := unitOf(factor), int32(math.Round(exact))
	if p.Scale == scale && math.Abs(exact-float64(by)) > maxShiftError {
		return false
	}
	p.Stats, p.zeroThreshold = u.stats(p.Stats), u.value(p.zeroThreshold)
	move := func(b *ddsketch.Buckets) bool {
		b.Offset += by
		return len(b.Counts) == 0 || ddsketch.Holds(int64(b.Offset), int64(b.Last()), p.Scale)
	}
	return move(&p.Positive) && move(&p.Negative)
}
