package batch

import (
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Number is a sum of integers and floats. The integers are added exactly, and
// the sum is an integer as long as only integers went into it and it fits.
type Number struct {
	Int     int64
	Float   float64
	IsFloat bool
}

// Value returns n as a float.
func (n Number) Value() float64 { return float64(n.Int) + n.Float }

// Times returns n in another unit.
func (n Number) Times(factor float64) Number {
	if factor == 1 {
		return n
	}
	return Number{Float: n.Value() * factor, IsFloat: true}
}

// Add adds other to n.
func (n *Number) Add(other Number) {
	n.Float += other.Float
	n.IsFloat = n.IsFloat || other.IsFloat
	if sum := n.Int + other.Int; (sum < n.Int) == (other.Int < 0) {
		n.Int = sum
	} else {
		n.Float, n.IsFloat = n.Float+float64(other.Int), true
	}
}

// Minus returns the difference of two readings of a counter, neither of them negative.
func (n Number) Minus(earlier Number) Number {
	if n.IsFloat || earlier.IsFloat {
		return Number{Float: n.Value() - earlier.Value(), IsFloat: true}
	}
	return Number{Int: n.Int - earlier.Int}
}

// Write sets the value of dp.
func (n Number) Write(dp pmetric.NumberDataPoint) {
	if n.IsFloat {
		dp.SetDoubleValue(n.Value())
	} else {
		dp.SetIntValue(n.Int)
	}
}

// Encode writes n.
func (n Number) Encode(w *wire.Writer) {
	w.Int(n.Int)
	w.Bool(n.IsFloat)
	if n.IsFloat {
		w.Float(n.Float)
	}
}

// DecodeNumber reads a Number.
func DecodeNumber(r *wire.Reader) Number {
	n := Number{Int: r.Int(), IsFloat: r.Bool()}
	if n.IsFloat {
		n.Float = r.Float()
	}
	return n
}
