package histogram

import (
	"math"
	"slices"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

// WriteExponential sets the count, sum, min, max, scale and buckets of a new point.
func (r *Result) WriteExponential(dp pmetric.ExponentialHistogramDataPoint) {
	zero := r.estimated().zero
	emitted := r.emit()
	zero.unify(emitted)
	writeExponential(dp, emitted, zero.widest)
}

// emit returns the result at the scale that it goes out at, until the next call.
func (r *Result) emit() *ddsketch.Histogram {
	r.emitted.Reset(r.estimated().measuredScale(), r.options.MaxBuckets, ddsketch.CollapseUniform)
	r.mergeInto(&r.emitted)
	return &r.emitted.Histogram
}

func (r *Result) mergeInto(dst *ddsketch.Sketch) {
	filled := r.estimated().sketch.Histogram
	filled.Positive.Trim()
	filled.Negative.Trim()
	dst.Merge(&filled)
}

// WriteExplicit sets the count, sum, min, max, bounds and buckets of a new point.
// bounds must rise. The counts are exact at bounds that the sources share.
func (r *Result) WriteExplicit(dp pmetric.HistogramDataPoint, bounds []float64) {
	writeExplicit(dp, &r.stats, bounds, r.explicitCounts(bounds))
}

// explicitCounts returns the count of each bucket, until the next call.
func (r *Result) explicitCounts(bounds []float64) []uint64 {
	r.counts = r.counts[:0]
	var below uint64
	for _, bound := range bounds {
		upTo := max(r.atOrUnder(bound), below)
		r.counts, below = append(r.counts, upTo-below), upTo
	}
	r.counts = append(r.counts, r.Count()-below)
	return r.counts
}

// DefaultBounds returns bounds in steps of 1, 2.5 and 5 that reach at least ten
// times past the data each way, or as far as a dozen decades allow, with 0, and
// mirrored if there are negative values.
func (r *Result) DefaultBounds() []float64 {
	const maxDecades, maxExponent = 12, 300
	least, greatest, negative := math.Inf(1), 0.0, false
	for bin := range r.Bins() {
		if magnitude := max(-bin.Lower, bin.Upper); magnitude > 0 {
			least, greatest, negative = min(least, magnitude), max(greatest, magnitude), negative || bin.Lower < 0
		}
	}
	if greatest == 0 {
		least, greatest = 1, 1
	}
	decade := func(v float64) int { return min(max(int(math.Floor(math.Log10(v))), -maxExponent), maxExponent) }
	first, last := decade(least)-1, decade(greatest)+2
	if median := math.Abs(r.Quantile(0.5)); last-first > maxDecades {
		if median > 0 {
			last = min(last, max(decade(median)+maxDecades/2, first+maxDecades))
		}
		first = last - maxDecades
	}

	bounds := []float64{0}
	for exponent := first; exponent < last; exponent++ {
		bounds = append(bounds, unit{math.Pow10(exponent), 1}.bounds([]float64{1, 2.5, 5})...)
	}
	bounds = append(bounds, math.Pow10(last))
	if negative {
		for _, bound := range bounds[1:] {
			bounds = append(bounds, -bound)
		}
		slices.Sort(bounds)
	}
	return bounds
}

// statsPoint is what the two kinds of OTLP histogram point have in common.
type statsPoint interface {
	SetCount(uint64)
	SetSum(float64)
	SetMin(float64)
	SetMax(float64)
}

func writeStats[P statsPoint](dp P, stats *ddsketch.Stats) {
	dp.SetCount(stats.Count)
	dp.SetSum(stats.Sum)
	if stats.Count > 0 && !stats.LooseMin {
		dp.SetMin(stats.Min)
	}
	if stats.Count > 0 && !stats.LooseMax {
		dp.SetMax(stats.Max)
	}
}

func writeExplicit(dp pmetric.HistogramDataPoint, stats *ddsketch.Stats, bounds []float64, counts []uint64) {
	writeStats(dp, stats)
	dp.ExplicitBounds().FromRaw(bounds)
	dp.BucketCounts().FromRaw(counts)
}

func writeExponential(dp pmetric.ExponentialHistogramDataPoint, h *ddsketch.Histogram, zeroThreshold float64) {
	writeStats(dp, &h.Stats)
	dp.SetScale(h.Scale)
	dp.SetZeroCount(h.Zero)
	dp.SetZeroThreshold(zeroThreshold)
	writeBuckets(dp.Positive(), h.Positive)
	writeBuckets(dp.Negative(), h.Negative)
}

func writeBuckets(dst pmetric.ExponentialHistogramDataPointBuckets, b ddsketch.Buckets) {
	if b.Trim(); len(b.Counts) > 0 {
		dst.SetOffset(b.Offset)
		dst.BucketCounts().FromRaw(b.Counts)
	}
}
