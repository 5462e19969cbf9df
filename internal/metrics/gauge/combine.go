package gauge

import (
	"math"
	"slices"

	"github.com/otelsketch/otelsketch/internal/dataseries"
)

// Combine says how the values of several streams make one gauge.
type Combine uint8

// The ways to combine streams.
const (
	Sum Combine = iota
	Min
	Max
	Mean
)

// combined is the combined value of some streams. The zero value stands for none.
type combined struct {
	value   float64 // for Mean, the sum
	streams int
}

func (how Combine) both(a, b combined) combined {
	if a.streams == 0 {
		return b
	}
	if b.streams == 0 {
		return a
	}
	t := combined{streams: a.streams + b.streams}
	switch how {
	case Min:
		t.value = min(a.value, b.value)
	case Max:
		t.value = max(a.value, b.value)
	case Sum, Mean:
		t.value = max(-math.MaxFloat64, min(a.value+b.value, math.MaxFloat64))
	}
	return t
}

func (how Combine) value(t combined) float64 {
	if how == Mean {
		return t.value / float64(t.streams)
	}
	return t.value
}

// last combines the last values of one or more series. It pairs them up as union
// does, so that both round alike.
func (how Combine) last(series []dataseries.Table[combined]) combined {
	if len(series) == 1 {
		return series[0][len(series[0])-1].Value
	}
	half := len(series) / 2
	return how.both(how.last(series[:half]), how.last(series[half:]))
}

// union appends to dst the combination of one or more series. Halving makes it cost
// n log n, and adds each instant's values up afresh, so that sums cannot drift.
func (how Combine) union(dst dataseries.Table[combined], series []dataseries.Table[combined]) dataseries.Table[combined] {
	if len(series) == 1 {
		return append(dst, series[0]...)
	}
	// The halves are worked out at the end of dst, and then replaced by their union.
	// Were they left lazy, every stream would have a coroutine at once.
	half, base := len(series)/2, len(dst)
	dst = how.union(dst, series[:half])
	middle := len(dst)
	dst = how.union(dst, series[half:])
	top := len(dst)
	dst = slices.AppendSeq(dst, dataseries.Compact(dataseries.Combine(dst[base:middle].All(), dst[middle:].All(), how.both)))
	return append(dst[:base], dst[top:]...)
}
