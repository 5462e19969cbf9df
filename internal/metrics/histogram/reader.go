package histogram

import (
	"math"
	"math/bits"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
)

const (
	maxSourceBuckets = 1 << 16
	// maxSourceScale is well past the 20 that SDKs stop at.
	maxSourceScale = 30
	// maxPointCount is where a float64 stops counting. A greater count is a
	// sender's underflow, and would leave its series no room for real ones.
	maxPointCount = 1 << 53
	// countSlack is how far the count may always be from the buckets' total.
	countSlack = 4
	// maxKeptArena is the most counts that a Reader keeps room for between requests.
	maxKeptArena = 1 << 21
)

// Reader validates OTLP points and copies them into Points. The zero value is ready.
type Reader struct {
	arena   []uint64
	layouts layoutCache
	// recent is the last layout read, from recentBounds: a metric's points nearly always share one.
	recent       *layout
	recentBounds pcommon.Float64Slice
}

// Reset makes r's storage free for reuse, which invalidates its Points.
func (r *Reader) Reset() {
	if r.arena = r.arena[:0]; cap(r.arena) > maxKeptArena {
		r.arena = nil
	}
}

// Explicit reads dp into dst, which is meaningless if dp is refused.
func (r *Reader) Explicit(dst *Point, dp pmetric.HistogramDataPoint) refusal.Reason {
	bounds, counts := dp.ExplicitBounds(), dp.BucketCounts()
	first, end, n := 0, bounds.Len(), counts.Len()
	// An infinite bound only spells out the open bucket at its end.
	if end > 0 && math.IsInf(bounds.At(end-1), 1) {
		end--
	}
	if end > 0 && math.IsInf(bounds.At(0), -1) {
		first++
	}
	switch {
	case n > maxSourceBuckets:
		return refusal.TooManyBuckets
	case n != end+1 && n != bounds.Len()+1 && n+bounds.Len() > 0:
		return refusal.BucketCount
	}
	*dst = Point{reader: r, layout: r.layout(bounds, first, end)}
	if dst.layout == nil {
		return refusal.Bounds
	}
	if n == 0 {
		r.withoutBuckets(dst, dp.Count())
	} else {
		own, total := r.copy(counts)
		if n > end+1 {
			own[end] += own[end+1]
		}
		if first > 0 {
			own[1] += own[0]
		}
		dst.Positive.Counts, dst.Count = own[first:end+1], total
		if total > dp.Count() && total <= maxPointCount && areRunning(counts, dp.Count()) {
			return refusal.RunningCounts
		}
	}
	return finish(dst, dp.Count(), optional(dp.Sum(), dp.HasSum()), optional(dp.Min(), dp.HasMin()), optional(dp.Max(), dp.HasMax()))
}

// Exponential reads dp into dst, which is meaningless if dp is refused.
func (r *Reader) Exponential(dst *Point, dp pmetric.ExponentialHistogramDataPoint) refusal.Reason {
	positive, negative := dp.Positive(), dp.Negative()
	n, scale, threshold := positive.BucketCounts().Len()+negative.BucketCounts().Len(), dp.Scale(), dp.ZeroThreshold()
	switch {
	case n > maxSourceBuckets:
		return refusal.TooManyBuckets
	case scale < ddsketch.MinScale || scale > maxSourceScale || dp.ZeroCount() > maxPointCount,
		!validThreshold(threshold):
		return refusal.OutOfRange
	}
	*dst = Point{reader: r, zeroThreshold: threshold}
	dst.Scale, dst.Zero, dst.Count = min(scale, ddsketch.MaxScale), dp.ZeroCount(), dp.ZeroCount()
	if n == 0 && dst.Zero == 0 && dp.Count() > 0 {
		*dst = Point{reader: r, layout: r.layouts.get(0, nil)}
		r.withoutBuckets(dst, dp.Count())
	} else if !r.side(dst, &dst.Positive, positive, scale) || !r.side(dst, &dst.Negative, negative, scale) {
		return refusal.OutOfRange
	}
	if dst.zeroThreshold > 0 {
		// Buckets wholly under the threshold hold zeros.
		first := ddsketch.Index(threshold, dst.Scale)
		dst.Zero += dst.Positive.CutBelow(first) + dst.Negative.CutBelow(first)
	}
	return finish(dst, dp.Count(), optional(dp.Sum(), dp.HasSum()), optional(dp.Min(), dp.HasMin()), optional(dp.Max(), dp.HasMax()))
}

// side reads one sign's buckets at p's scale, and reports whether they are in range.
func (r *Reader) side(p *Point, dst *ddsketch.Buckets, src pmetric.ExponentialHistogramDataPointBuckets, scale int32) bool {
	if src.BucketCounts().Len() == 0 {
		return true
	}
	counts, total := r.copy(src.BucketCounts())
	if total == 0 || total > maxPointCount {
		return total == 0
	}
	*dst = ddsketch.Buckets{Counts: counts}
	dst.Trim()
	first, last, shift := int64(src.Offset())+int64(dst.Offset), int64(src.Offset())+int64(dst.Last()), scale-p.Scale
	if last > math.MaxInt32 || !ddsketch.Holds(first>>shift, last>>shift, p.Scale) {
		return false
	}
	dst.Offset = int32(first)
	if shift > 0 {
		dst.Downscale(shift)
	}
	p.Count += total
	return true
}

// withoutBuckets puts a bare count in the one bucket of a layout with no bounds.
func (r *Reader) withoutBuckets(p *Point, count uint64) {
	p.Count, p.Positive.Counts = count, r.take(1)
	p.Positive.Counts[0] = count
}

// areRunning reports whether each bucket includes those before it, as in Prometheus's text format.
func areRunning(counts pcommon.UInt64Slice, count uint64) bool {
	return counts.At(counts.Len()-1) == count && count > 0 && slices.IsSorted(counts.AsRaw())
}

// disagree allows for a scrape that reads the count and the buckets moments apart. A count of 0 was left out.
func disagree(count, inBuckets uint64) bool {
	difference := max(count, inBuckets) - min(count, inBuckets)
	return count > 0 && difference > countSlack && difference > max(count, inBuckets)/4
}

func finish(p *Point, count uint64, sum, least, greatest float64) refusal.Reason {
	if p.Count > maxPointCount {
		return refusal.OutOfRange
	}
	if disagree(count, p.Count) {
		return refusal.CountMismatch
	}
	if math.IsInf(sum, 0) {
		sum = math.NaN()
	}
	p.Sum, p.Min, p.Max = sum, least, greatest
	p.normalize()
	return refusal.None
}

func optional(v float64, present bool) float64 {
	if present {
		return v
	}
	return math.NaN()
}

// layout returns the layout of bounds[first:end], or nil if they are not valid.
func (r *Reader) layout(bounds pcommon.Float64Slice, first, end int) *layout {
	if r.recent == nil || !bounds.Equal(r.recentBounds) {
		r.recent = r.layouts.get(end-first, func(i int) float64 { return bounds.At(first + i) })
		if r.recentBounds == (pcommon.Float64Slice{}) {
			r.recentBounds = pcommon.NewFloat64Slice()
		}
		bounds.CopyTo(r.recentBounds)
	}
	return r.recent
}

// copy returns counts in the arena, and their total, which stops at math.MaxUint64.
func (r *Reader) copy(counts pcommon.UInt64Slice) (own []uint64, total uint64) {
	own = r.take(counts.Len())
	var anyBits uint64
	i := 0
	for ; i < len(own)-3; i += 4 {
		d, c, b, a := counts.At(i+3), counts.At(i+2), counts.At(i+1), counts.At(i)
		own[i], own[i+1], own[i+2], own[i+3] = a, b, c, d
		total += a + b + c + d
		anyBits |= a | b | c | d
	}
	for ; i < len(own); i++ {
		n := counts.At(i)
		own[i] = n
		total += n
		anyBits |= n
	}
	if anyBits >= math.MaxUint64/maxSourceBuckets && wraps(own) {
		return own, math.MaxUint64
	}
	return own, total
}

func wraps(counts []uint64) bool {
	var total, carry uint64
	for _, n := range counts {
		if total, carry = bits.Add64(total, n, 0); carry != 0 {
			return true
		}
	}
	return false
}

// take returns room for n counts. Earlier Points keep an outgrown arena alive.
func (r *Reader) take(n int) []uint64 {
	if len(r.arena)+n > cap(r.arena) {
		r.arena = make([]uint64, 0, 2*cap(r.arena)+n)
	}
	start := len(r.arena)
	r.arena = r.arena[:start+n]
	return r.arena[start : start+n : start+n]
}
