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
