package histogram

import (
	"slices"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
	"github.com/otelsketch/otelsketch/internal/ddsketch/spread"
)

// estimate is layers converted to one sketch, in the output's unit.
type estimate struct {
	// sketch takes its Stats from stats: spreading changes none of them.
	sketch ddsketch.Sketch
	stats  ddsketch.Stats
	zero   thresholds
	// measured counts the observations by their source's scale, from usualScale up.
	measured [ddsketch.MaxScale + 1]uint64
	// offGrid says that some source's buckets are not made of whole bins.
	offGrid bool
	// converter must be set for addLayer.
	*converter
}

// converter is scratch space.
type converter struct {
	spreader spread.Spreader
	rest     ddsketch.Histogram
	buckets  []ddsketch.Bin
}

func (e *estimate) reset(o *Options) {
	e.sketch.Reset(o.Scale, o.BinLimit, o.Collapse)
	e.stats, e.zero, e.offGrid = ddsketch.Stats{}, thresholds{}, o.Collapse != ddsketch.CollapseUniform
	clear(e.measured[:])
}

func (e *estimate) addLayer(l *layer) {
	stats := l.outputStats()
	e.zero.include(thresholds{l.unit.value(l.zero.narrowest), l.unit.value(l.zero.widest)}, e.stats.Count == 0)
	e.measured[max(l.measuredScale(), usualScale)] += stats.Count
	e.offGrid = e.offGrid || l.layout != nil || l.factor != 1 || l.shifted
	switch {
	case l.layout != nil:
		e.addExplicit(l, &stats)
	case l.factor == 1 && !l.shifted && l.sketch.Scale >= e.sketch.Scale:
		e.sketch.Merge(&l.sketch.Histogram)
	default:
		e.addCoarse(l, &stats)
	}
	e.stats.Include(&stats)
	e.sketch.Stats = e.stats
}

func (e *estimate) merge(other *estimate) {
	e.zero.include(other.zero, e.stats.Count == 0)
	ddsketch.AddCounts(e.measured[:], other.measured[:])
	e.offGrid = true
	e.sketch.Merge(&other.sketch.Histogram)
	e.stats = e.sketch.Stats
}

func (e *estimate) addExplicit(l *layer, stats *ddsketch.Stats) {
	e.sketch.Merge(&l.sketch.Histogram)
	e.buckets = e.buckets[:0]
	for i, n := range l.counts {
		if n > l.pinned[i] {
			lower, upper := explicitBucket(l.bounds, i)
			e.addBucket(ddsketch.Bin{Lower: lower, Upper: upper, Count: n - l.pinned[i]}, stats)
		}
	}
	// A limit that came from a cumulative point is pinned here, once a window, so
	// that the outermost bins hold it.
	sum, pins := stats.Sum-l.sketch.Sum, &l.sketch.Stats
	if len(e.buckets) > 0 && !stats.LooseMin && e.buckets[0].Lower == stats.Min && (pins.Count == 0 || stats.Min < pins.Min) {
		sum -= e.pin(0, stats.Min)
	}
	if last := len(e.buckets) - 1; last >= 0 && !stats.LooseMax && e.buckets[last].Upper == stats.Max && (pins.Count == 0 || stats.Max > pins.Max) {
		sum -= e.pin(last, stats.Max)
	}
	e.spreader.Into(&e.sketch, e.buckets, sum)
}

// pin adds one observation of a bucket as v, and returns v.
func (e *estimate) pin(bucket int, v float64) float64 {
	e.sketch.Add(v, 1)
	if e.buckets[bucket].Count--; e.buckets[bucket].Count == 0 {
		e.buckets = slices.Delete(e.buckets, bucket, bucket+1)
	}
	return v
}

// addCoarse adds an exponential layer whose buckets are not single bins. Its
// exact limits go in as they are, so that the outermost bins hold them.
func (e *estimate) addCoarse(l *layer, stats *ddsketch.Stats) {
	rest, sum := &e.rest, stats.Sum
	rest.CopyFrom(&l.sketch.Histogram)
	if !stats.LooseMin && takeOutermost(rest, &rest.Negative, &rest.Positive) {
		e.sketch.Add(stats.Min, 1)
		sum -= stats.Min
	}
	if !stats.LooseMax && takeOutermost(rest, &rest.Positive, &rest.Negative) {
		e.sketch.Add(stats.Max, 1)
		sum -= stats.Max
	}
	if l.factor == 1 && rest.Scale >= min(usualScale, e.sketch.Scale) {
		e.sketch.Refine(rest)
		return
	}
	e.buckets = e.buckets[:0]
	for bin := range rest.Bins() {
		if bin.Lower == 0 && bin.Upper == 0 {
			e.sketch.Zero += bin.Count
		} else {
			e.addBucket(ddsketch.Bin{Lower: l.unit.value(bin.Lower), Upper: l.unit.value(bin.Upper), Count: bin.Count}, stats)
		}
	}
	e.spreader.Into(&e.sketch, e.buckets, sum)
}

func (e *estimate) addBucket(b ddsketch.Bin, stats *ddsketch.Stats) {
	b.Lower, b.Upper = stats.Clamp(b.Lower), stats.Clamp(b.Upper)
	e.buckets = append(e.buckets, b)
}

// takeOutermost removes from h's buckets the observation furthest in the direction
// of side, and reports whether it did. One in the zero bucket stays there.
func takeOutermost(h *ddsketch.Histogram, side, opposite *ddsketch.Buckets) bool {
	for i := len(side.Counts) - 1; i >= 0; i-- {
		if side.Counts[i] > 0 {
			side.Counts[i]--
			return true
		}
	}
	for i := 0; i < len(opposite.Counts) && h.Zero == 0; i++ {
		if opposite.Counts[i] > 0 {
			opposite.Counts[i]--
			return true
		}
	}
	return false
}

// measuredScale returns the finest scale that the sources of half of the
// observations reach, no coarser than usualScale and no finer than the sketch.
func (e *estimate) measuredScale() int32 {
	scale, reached := int32(ddsketch.MaxScale), e.measured[ddsketch.MaxScale]
	for scale > usualScale && reached < e.stats.Count-reached {
		scale--
		reached += e.measured[scale]
	}
	return min(scale, e.sketch.Scale)
}
