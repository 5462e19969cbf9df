package histogram

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
)

func TestMalformedExplicitPointsAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		dp   explicitPoint
		want refusal.Reason
	}{
		"too few counts":   {explicit([]float64{1, 2}, 1, 1), refusal.BucketCount},
		"too many counts":  {explicit([]float64{1}, 1, 1, 1), refusal.BucketCount},
		"no counts":        {explicit([]float64{1}), refusal.BucketCount},
		"unsorted":         {explicit([]float64{2, 1}, 1, 1, 1), refusal.Bounds},
		"repeated":         {explicit([]float64{1, 1}, 1, 1, 1), refusal.Bounds},
		"NaN":              {explicit([]float64{math.NaN()}, 1, 1), refusal.Bounds},
		"two infinities":   {explicit([]float64{inf, inf}, 1, 1, 1), refusal.Bounds},
		"total wraps":      {explicit([]float64{1}, math.MaxUint64, 2), refusal.OutOfRange},
		"too many buckets": {explicit(nil, make([]uint64, maxSourceBuckets+1)...), refusal.TooManyBuckets},
	} {
		assert.Equal(t, c.want, new(Reader).Explicit(new(Point), c.dp), name)
	}
}

func TestImpossibleExponentialPointsAreRefused(t *testing.T) {
	badThreshold := exponential(0, 0, 1)
	badThreshold.SetZeroThreshold(math.NaN())
	for name, dp := range map[string]exponentialPoint{
		"above float64":  exponential(0, 1024, 1),
		"below float64":  exponential(0, -1076, 1),
		"index wraps":    exponential(30, math.MaxInt32, 1, 1),
		"scale too low":  exponential(-53, 0, 1),
		"total wraps":    exponential(0, 0, 1<<63, 1<<63),
		"zero threshold": badThreshold,
	} {
		assert.Equal(t, refusal.OutOfRange, new(Reader).Exponential(new(Point), dp), name)
	}
}

func TestInfiniteBoundsGiveTheCleanPoint(t *testing.T) {
	want := slices.Collect(merged(read(t, explicit([]float64{1, 2}, 3, 4, 5))).Bins())
	for _, dp := range []explicitPoint{
		explicit([]float64{1, 2, inf}, 3, 4, 5),
		explicit([]float64{1, 2, inf}, 3, 4, 5, 0),
		explicit([]float64{-inf, 1, 2, inf}, 0, 3, 4, 4, 1),
	} {
		assert.Equal(t, want, slices.Collect(merged(read(t, dp)).Bins()))
	}
}

func TestBucketsRuleOverTheCount(t *testing.T) {
	dp := explicit([]float64{1}, 3, 4)
	dp.SetCount(8)
	assert.EqualValues(t, 7, written(merged(read(t, dp))).Count())
}

func TestObservationsWithoutBucketsSitAtTheirMean(t *testing.T) {
	bare, bareExponential, unbounded := pmetric.NewHistogramDataPoint(), pmetric.NewExponentialHistogramDataPoint(), explicit(nil, 4)
	for _, dp := range []statsPoint{bare, bareExponential, unbounded} {
		dp.SetCount(4)
		dp.SetSum(100)
	}
	for _, p := range []*Point{read(t, bare), read(t, bareExponential), read(t, unbounded)} {
		r := merged(p)
		lower, upper := r.QuantileBounds(0.5)
		assert.Equal(t, []float64{4, 100, -inf, inf}, []float64{float64(r.Count()), r.Sum(), lower, upper})
		assert.InEpsilon(t, 25, r.Quantile(0.5), 0.01)
		assert.Nil(t, p.Bounds(1))
	}
}

func TestBadSumMinOrMaxPoisonsNothing(t *testing.T) {
	for _, bad := range [][3]float64{{math.NaN(), math.NaN(), math.NaN()}, {inf, -inf, inf}, {-inf, 1, 900}, {inf, 9, 6}} {
		good := read(t, explicitOf(otelBounds, []float64{7, 8}))
		dp := written(merged(good, read(t, with(explicit([]float64{5, 10}, 0, 4, 0), bad[0], bad[1], bad[2]))))
		assert.EqualValues(t, 6, bucketTotal(dp))
		assert.Equal(t, 15+4*7.5, dp.Sum())
		assert.False(t, dp.HasMin() || dp.HasMax())
	}
}

func TestBoundsConvertToWhatAPersonWouldType(t *testing.T) {
	convert := func(factor float64, bounds ...float64) []float64 {
		return read(t, explicit(bounds, make([]uint64, len(bounds)+1)...)).Bounds(factor)
	}
	assert.Equal(t, []float64{0, 0.00007, 0.0001, 0.005, 0.009, 0.075, 7.5}, convert(0.001, 0, 0.07, 0.1, 5, 9, 75, 7500))
	assert.Equal(t, []float64{5, 1100, 4350}, convert(1000, 0.005, 1.1, 4.35))
	assert.Equal(t, []float64{0.003, 1}, convert(1e-9, 3e6, 1e9))
	assert.Equal(t, []float64{0x1p-30}, convert(0x1p-30, 1))
}

func TestBucketsUnderTheZeroThresholdHoldZeros(t *testing.T) {
	dp := exponential(0, 0, 1, 2, 4)
	dp.SetZeroThreshold(5)
	assert.Equal(t, []Bin{{Count: 3}, {Lower: 4, Upper: 8, Count: 4}}, slices.Collect(read(t, dp).Bins()))
}
