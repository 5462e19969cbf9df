package ddsketch

import (
	"math"
	"math/big"
)

// The scales of the grid. At scale s, bucket i holds the magnitudes in
// (2^(i/2^s), 2^((i+1)/2^s)], so each bucket is two of the next scale's:
//
//	scale 0   |      -1       |       0       |
//	scale 1   |  -2   |  -1   |   0   |   1   |
//	         1/2              1               2
const (
	MinScale = -10
	MaxScale = 10
)

const (
	perOctave    = 1 << MaxScale
	mantissaBits = 52
	mantissaMask = 1<<mantissaBits - 1
	exponentBias = 1023
	minNormal    = 1 << mantissaBits
	infinity     = 0x7ff << mantissaBits
	// cellBits makes cells narrower than any bucket, so a cell holds at most one edge.
	cellBits = MaxScale + 1
)

// edges holds the mantissa of each edge in an octave, rounded down, so that
// comparing a float64 with it is comparing with the real number. cells holds,
// for the top bits of a mantissa, the number that carries it into its bucket's
// index. Neither changes.
var edges, cells = tables()

func tables() (edges [perOctave + 1]uint64, cells [1 << cellBits]uint64) {
	const precision = 128
	step := big.NewFloat(2).SetPrec(precision)
	for range MaxScale {
		step.Sqrt(step)
	}
	edge := big.NewFloat(minNormal).SetPrec(precision)
	for i := range perOctave {
		whole, _ := edge.Uint64()
		edges[i] = whole - minNormal
		edge.Mul(edge, step)
	}
	edges[perOctave] = minNormal

	var bucket uint64
	for c := range cells {
		if uint64(c)<<(mantissaBits-cellBits) >= edges[bucket+1] {
			bucket++
		}
		cells[c] = (bucket+1)<<mantissaBits - edges[bucket+1]
	}
	return edges, cells
}

// Index returns the bucket of a positive, finite magnitude. It is exact.
func Index(magnitude float64, scale int32) int32 {
	const lift = 64
	bits := math.Float64bits(magnitude)
	if bits <= minNormal {
		return (normalIndex(math.Float64bits(magnitude*(1<<lift))) - lift*perOctave) >> shiftTo(scale)
	}
	return normalIndex(bits) >> shiftTo(scale)
}

// normalIndex is Index at MaxScale for the bits of a number above minNormal.
func normalIndex(bits uint64) int32 {
	bits-- // an edge belongs to the bucket below it
	mantissa := bits & mantissaMask
	within := (mantissa + cells[mantissa>>(mantissaBits-cellBits)]) >> mantissaBits
	return (int32(bits>>mantissaBits)-exponentBias)<<MaxScale + int32(within)
}

func shiftTo(scale int32) uint32 { return uint32(MaxScale-scale) & 31 }

// Edge returns the lower edge of a bucket, which is the upper edge of the one
// before. It is at most math.MaxFloat64.
func Edge(index, scale int32) float64 {
	fine := int64(index) << shiftTo(scale)
	exponent, mantissa := fine>>MaxScale, edges[fine&(perOctave-1)]
	switch {
	case exponent > exponentBias:
		return math.MaxFloat64
	case exponent <= -exponentBias:
		return math.Float64frombits((minNormal | mantissa) >> (1 - exponentBias - exponent))
	}
	return math.Float64frombits(uint64(exponent+exponentBias)<<mantissaBits | mantissa)
}

// Holds reports whether every bucket from first to last can hold a float64.
func Holds(first, last int64, scale int32) bool {
	const lowest, highest = -1074*perOctave - 1, 1024*perOctave - 1
	return first >= int64(lowest)>>shiftTo(scale) && last <= int64(highest)>>shiftTo(scale)
}

// Accuracy returns the greatest relative error of a quantile at a scale.
func Accuracy(scale int32) float64 {
	gamma := Edge(1, scale)
	return (gamma - 1) / (gamma + 1)
}

// ScaleFor returns the smallest scale from 0 up that meets a relative accuracy,
// or MaxScale if none does.
func ScaleFor(relativeAccuracy float64) int32 {
	scale := int32(0)
	for scale < MaxScale && Accuracy(scale) > relativeAccuracy {
		scale++
	}
	return scale
}

// Finite returns v, or the nearest finite number if v has overflowed.
func Finite(v float64) float64 {
	if math.Abs(v) > math.MaxFloat64 {
		return math.Copysign(math.MaxFloat64, v)
	}
	return v
}

// IsFinite reports whether v is neither infinite nor NaN.
func IsFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
