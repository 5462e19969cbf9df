// Package histogram takes OTLP histogram points to sketches and back.
//
//	pdata → Reader → Point → Baseline (if cumulative) → Window → Result → pdata
//
// A Window keeps counts at the resolution that each source measured them, so
// adding is integer addition and its order cannot matter. A Result converts them
// once. Nothing here is safe for concurrent use.
package histogram

import (
	"math"
	"slices"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

// usualScale is the coarsest that a histogram goes out at by choice. Buckets
// this narrow (9%) need no curve to be spread.
const usualScale = 3

// Options are a rule's settings. BinLimit and MaxBuckets count the buckets of
// both signs together, and MaxBuckets is at most BinLimit.
type Options struct {
	Scale                int32
	BinLimit, MaxBuckets int
	Collapse             ddsketch.Collapse
}

// Point is a valid histogram point of either kind, in its source's unit.
//
// Count is the total of its buckets, which have no empty ones at either end.
// Sum is NaN if absent. Min and Max lie in the outermost buckets, and are loose
// if absent. An explicit point keeps its buckets in Positive, by their position.
type Point struct {
	ddsketch.Histogram
	// layout is nil for an exponential point.
	layout        *layout
	zeroThreshold float64
	// cumulative marks a point that has been through a Baseline. Which of a stream's
	// limits are seen depends on the order of arrival, so they are not pinned.
	cumulative bool
	// reader owns the counts, and lends scratch space.
	reader *Reader
}

// Total returns the sum of the observations, estimated if the source gave none.
func (p *Point) Total() float64 {
	if math.IsNaN(p.Sum) {
		return p.estimateSum()
	}
	return p.Sum
}

func (p *Point) estimateSum() (sum float64) {
	add := func(lower, upper float64, count uint64) {
		lower, upper = p.Clamp(lower), p.Clamp(upper)
		switch {
		case math.IsInf(lower, -1) && upper >= 0:
			lower = 0
		case math.IsInf(lower, -1):
			lower = 3 * upper // the mean of a Pareto tail is twice its edge
		}
		if math.IsInf(upper, 1) {
			upper = 3 * math.Abs(lower)
		}
		middle := ddsketch.Finite(lower)/2 + ddsketch.Finite(upper)/2
		if p.layout == nil && (lower > 0 || upper < 0) {
			middle = ddsketch.Middle(lower, upper)
		}
		sum = ddsketch.Finite(sum + ddsketch.Finite(middle*float64(count)))
	}
	if p.layout == nil {
		for bin := range p.Bins() {
			add(bin.Lower, bin.Upper, bin.Count)
		}
		return sum
	}
	for i, n := range p.Positive.Counts {
		lower, upper := explicitBucket(p.layout.bounds, int(p.Positive.Offset)+i)
		add(lower, upper, n)
	}
	return sum
}

// Bounds returns a copy of an explicit source's bounds, times factor. It returns
// nil for an exponential source, or one with no bounds.
func (p *Point) Bounds(factor float64) []float64 {
	if p.layout == nil || len(p.layout.bounds) == 0 {
		return nil
	}
	return slices.Compact(slices.Clone(unitOf(factor).bounds(p.layout.bounds)))
}

// outerBuckets returns the edges of the lowest and the highest bucket. p must not be empty.
func (p *Point) outerBuckets() (lowest, highest ddsketch.Bin) {
	if p.layout != nil {
		lowest.Lower, lowest.Upper = explicitBucket(p.layout.bounds, int(p.Positive.Offset))
		highest.Lower, highest.Upper = explicitBucket(p.layout.bounds, int(p.Positive.Last()))
		return lowest, highest
	}
	lowest.Upper, lowest.Lower = p.farBucket(&p.Negative, &p.Positive)
	lowest.Lower, lowest.Upper = 0-lowest.Lower, 0-lowest.Upper
	highest.Lower, highest.Upper = p.farBucket(&p.Positive, &p.Negative)
	return lowest, highest
}

// farBucket returns the edges of the bucket furthest in the direction of side,
// with that direction as the positive one.
func (p *Point) farBucket(side, opposite *ddsketch.Buckets) (lower, upper float64) {
	switch {
	case len(side.Counts) > 0:
		return ddsketch.Edge(side.Last(), p.Scale), ddsketch.Edge(side.Last()+1, p.Scale)
	case p.Zero > 0:
		return -p.zeroThreshold, p.zeroThreshold
	}
	return -ddsketch.Edge(opposite.Offset+1, p.Scale), -ddsketch.Edge(opposite.Offset, p.Scale)
}

// normalize trims the buckets and brings Min and Max within the outermost. An exact
// limit that the buckets contradict, or that is NaN, gives way to their edge.
func (p *Point) normalize() {
	p.Positive.Trim()
	p.Negative.Trim()
	if p.Count == 0 {
		p.Stats = ddsketch.Stats{}
		return
	}
	lowest, highest := p.outerBuckets()
	contradict := p.Min > p.Max
	if contradict || !within(p.Min, lowest) {
		p.Min, p.LooseMin = lowest.Lower, true
	}
	if contradict || !within(p.Max, highest) {
		p.Max, p.LooseMax = highest.Upper, true
	}
}

// within reports whether v is finite and in a bucket or on either of its edges.
// Senders differ over which edge a bucket holds.
func within(v float64, bucket ddsketch.Bin) bool {
	return bucket.Lower <= v && v <= bucket.Upper && ddsketch.IsFinite(v)
}
