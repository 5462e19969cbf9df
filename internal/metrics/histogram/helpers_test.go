package histogram

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/testkit/exact"
)

var (
	defaults         = &Options{Scale: 6, BinLimit: 2048, MaxBuckets: 2048}
	otelBounds       = []float64{0, 5, 10, 25, 50, 75, 100, 250, 500, 750, 1000, 2500, 5000, 7500, 10000}
	prometheusBounds = []float64{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10}
	inf              = math.Inf(1)
)

type (
	explicitPoint    = pmetric.HistogramDataPoint
	exponentialPoint = pmetric.ExponentialHistogramDataPoint
)

func sumOf[T uint64 | float64](values []T) (sum T) {
	for _, v := range values {
		sum += v
	}
	return sum
}

// explicit returns a point with no sum, min or max.
func explicit(bounds []float64, counts ...uint64) explicitPoint {
	dp := pmetric.NewHistogramDataPoint()
	dp.ExplicitBounds().FromRaw(bounds)
	dp.BucketCounts().FromRaw(counts)
	dp.SetCount(sumOf(counts))
	return dp
}

// exponential returns a point with no sum, min or max.
func exponential(scale, offset int32, counts ...uint64) exponentialPoint {
	dp := pmetric.NewExponentialHistogramDataPoint()
	dp.SetScale(scale)
	dp.Positive().SetOffset(offset)
	dp.Positive().BucketCounts().FromRaw(counts)
	dp.SetCount(sumOf(counts))
	return dp
}

func with[P statsPoint](dp P, sum, least, greatest float64) P {
	dp.SetSum(sum)
	dp.SetMin(least)
	dp.SetMax(greatest)
	return dp
}

// explicitOf records values as an SDK does.
func explicitOf(bounds, values []float64) explicitPoint {
	return with(explicit(bounds, exact.Buckets(bounds, values)...), sumOf(values), slices.Min(values), slices.Max(values))
}

// exponentialOf records values as an SDK does.
func exponentialOf(scale int32, values []float64) exponentialPoint {
	var s ddsketch.Sketch
	s.Reset(scale, maxSourceBuckets, ddsketch.CollapseUniform)
	for _, v := range values {
		s.Add(v, 1)
	}
	dp := pmetric.NewExponentialHistogramDataPoint()
	writeExponential(dp, &s.Histogram, 0)
	return dp
}

func tryRead[P explicitPoint | exponentialPoint](r *Reader, p *Point, dp P) refusal.Reason {
	if dp, ok := any(dp).(explicitPoint); ok {
		return r.Explicit(p, dp)
	}
	return r.Exponential(p, any(dp).(exponentialPoint))
}

func read[P explicitPoint | exponentialPoint](tb testing.TB, dp P) *Point {
	tb.Helper()
	var p Point
	require.Equal(tb, refusal.None, tryRead(new(Reader), &p, dp))
	return &p
}

func resolve(w *Window, o *Options) *Result {
	var r Result
	r.Resolve(w, o)
	return &r
}

func merged(points ...*Point) *Result {
	var w Window
	for _, p := range points {
		w.Add(p, 1, defaults)
	}
	return resolve(&w, defaults)
}

func written(r *Result) exponentialPoint {
	dp := pmetric.NewExponentialHistogramDataPoint()
	r.WriteExponential(dp)
	return dp
}

func writtenExplicit(r *Result, bounds []float64) []uint64 {
	dp := pmetric.NewHistogramDataPoint()
	r.WriteExplicit(dp, bounds)
	return dp.BucketCounts().AsRaw()
}

func bucketTotal(dp exponentialPoint) uint64 {
	total := func(counts pcommon.UInt64Slice) uint64 { return sumOf(counts.AsRaw()) }
	return dp.ZeroCount() + total(dp.Positive().BucketCounts()) + total(dp.Negative().BucketCounts())
}

func exactQuantile(sorted []float64, q float64) float64 {
	return sorted[exact.Rank(len(sorted), q)]
}
