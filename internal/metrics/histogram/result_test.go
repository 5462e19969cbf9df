package histogram

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/testkit/exact"
)

// ramp returns n values from 10 to 1000, evenly spaced in their logarithm.
func ramp(n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = 10 * math.Pow(100, float64(i)/float64(n-1))
	}
	return values
}

func TestOffsetsLineUp(t *testing.T) {
	dp := written(merged(read(t, exponential(4, 1, 1, 1, 1)), read(t, exponential(4, 0, 1, 1, 1))))
	assert.Equal(t, []int32{4, 0}, []int32{dp.Scale(), dp.Positive().Offset()})
	assert.Equal(t, []uint64{1, 2, 2, 1}, dp.Positive().BucketCounts().AsRaw())

	dp = written(merged(read(t, exponential(7, -3, 1, 2, 3, 4))))
	assert.Equal(t, []int32{6, -2}, []int32{dp.Scale(), dp.Positive().Offset()})
	assert.Equal(t, []uint64{1, 5, 4}, dp.Positive().BucketCounts().AsRaw())
}

func TestOneCoarsePodDoesNotBlurTheFleet(t *testing.T) {
	values := ramp(1000)
	for _, coarse := range []exponentialPoint{exponential(0, 0), exponential(0, 5, 3, 2), exponential(-10, 0, 5)} {
		r := merged(read(t, exponentialOf(8, values)), read(t, coarse))
		assert.EqualValues(t, 6, written(r).Scale())
		for _, q := range []float64{0.1, 0.5, 0.9} {
			assert.GreaterOrEqual(t, r.Quantile(q), exactQuantile(values, q-0.005)*0.99)
			assert.LessOrEqual(t, r.Quantile(q), exactQuantile(values, q+0.005)*1.01)
		}
	}
}

func TestFarApartOffsetsStayWithinTheBinLimit(t *testing.T) {
	dp := written(merged(read(t, exponential(20, -1000<<20, 1)), read(t, exponential(20, 1000<<20, 1))))
	assert.Equal(t, []int{0, 2001, 2}, []int{int(dp.Scale()), dp.Positive().BucketCounts().Len(), int(bucketTotal(dp))})
}

func TestTheWidestZeroThresholdWins(t *testing.T) {
	wide, narrow := exponential(3, 40, 1), exponential(3, 7, 1, 2, 4)
	wide.SetZeroThreshold(2.1)
	wide.SetZeroCount(10)
	wide.SetCount(11)
	narrow.SetCount(27)
	narrow.Negative().BucketCounts().FromRaw([]uint64{20})
	dp := written(merged(read(t, wide), read(t, narrow)))
	assert.InEpsilon(t, math.Exp2(9.0/8), dp.ZeroThreshold(), 1e-15)
	assert.Equal(t, []uint64{33, 38}, []uint64{dp.ZeroCount(), bucketTotal(dp)})
	assert.Equal(t, 2.1, written(merged(read(t, wide))).ZeroThreshold())
}

func TestQuantilesStayInTheSourceBucket(t *testing.T) {
	for name, c := range map[string]struct {
		dp           explicitPoint
		lower, upper float64
	}{
		"just above zero":  {explicit([]float64{0, 5}, 0, 3, 0), math.SmallestNonzeroFloat64, 5},
		"ends at zero":     {explicit([]float64{0, 5}, 3, 0, 0), 0, 0},
		"min is negative":  {with(explicit([]float64{0, 5}, 9, 0, 0), -40, -8, -2), -8, -2},
		"negative bounds":  {explicit([]float64{-10, -5}, 0, 9, 0), -10, -5},
		"all in the first": {explicit([]float64{-10, -5}, 9, 0, 0), -100, -10},
		"all in the last":  {with(explicit([]float64{5}, 0, 9), 600, 50, 80), 50, 80},
	} {
		r := merged(read(t, c.dp))
		for q := 0.0; q <= 1; q += 0.125 {
			assert.True(t, c.lower <= r.Quantile(q) && r.Quantile(q) <= c.upper, "%s: q %v is %v", name, q, r.Quantile(q))
		}
	}
	lower, upper := merged(read(t, explicit([]float64{5, 10}, 1, 5, 1))).QuantileBounds(0.5)
	assert.Equal(t, []float64{5, 10}, []float64{lower, upper})
}

func TestSharedBoundsComeOutExactAcrossUnits(t *testing.T) {
	millis := append(ramp(500), 5, 5, 10, 75, 75.001, 10000)
	seconds := read(t, explicitOf(otelBounds, millis)).Bounds(0.001)
	var w Window
	for _, v := range millis {
		w.Add(read(t, explicitOf(otelBounds, []float64{v})), 0.001, defaults)
		w.Add(read(t, explicitOf(seconds, []float64{v / 1000})), 1, defaults)
	}
	r, twice := resolve(&w, defaults), slices.Repeat(millis, 2)
	assert.Equal(t, exact.Buckets(otelBounds, twice), writtenExplicit(r, seconds))
	assert.Equal(t, exact.Buckets([]float64{5, 75}, twice), writtenExplicit(r, []float64{0.005, 0.075}))
	assert.Equal(t, 4/float64(len(twice)), r.Rank(0.005))
}

func TestFineSourcesKeepOnePercentAcrossUnits(t *testing.T) {
	values := ramp(300)
	for _, scale := range []int32{6, 7, 10} {
		var w Window
		w.Add(read(t, exponentialOf(scale, values)), 0.001, defaults)
		r := resolve(&w, defaults)
		nextTier := merged(read(t, written(r)))
		for permille := 0.0; permille < 1000; permille += 3 {
			q := permille / 1000
			require.InEpsilon(t, exactQuantile(values, q)/1000, r.Quantile(q), 0.0082)
			require.InEpsilon(t, exactQuantile(values, q)/1000, nextTier.Quantile(q), 0.0082)
		}
	}
}

func TestTheEmittedScaleIsThatOfHalfTheObservations(t *testing.T) {
	at := func(scale int32, n int) *Point { return read(t, exponentialOf(scale, ramp(n))) }
	for want, points := range map[int32][]*Point{
		3: {read(t, explicitOf(otelBounds, ramp(60))), at(6, 40), at(0, 10)},
		4: {at(6, 49), at(4, 2), at(0, 49)},
		5: {read(t, explicitOf([]float64{100, 110}, ramp(9)))},
		6: {at(9, 50), at(0, 50)},
	} {
		assert.Equal(t, want, written(merged(points...)).Scale())
	}
}

func TestMaxBucketsLeavesQuantilesAlone(t *testing.T) {
	var w Window
	values, o := ramp(1000), &Options{Scale: 6, BinLimit: 2048, MaxBuckets: 160}
	for _, v := range values {
		w.AddValue(v, 3, o)
	}
	r := resolve(&w, o)
	assert.EqualValues(t, 4, written(r).Scale())
	assert.InEpsilon(t, exactQuantile(values, 0.9), r.Quantile(0.9), 0.01)
}

func TestDefaultBounds(t *testing.T) {
	assert.Equal(t, []float64{0, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10}, merged(read(t, exponentialOf(6, []float64{0.3}))).DefaultBounds())
}

func TestAFullWindowDoesNotWrap(t *testing.T) {
	var w Window
	for range 3000 {
		w.Add(read(t, exponential(3, 0, maxPointCount)), 1, defaults)
	}
	assert.EqualValues(t, 1023*maxPointCount, bucketTotal(written(resolve(&w, defaults))))
}

func TestResetLetsGoOfIdleLayers(t *testing.T) {
	var w Window
	w.Add(read(t, explicitOf(otelBounds, ramp(5))), 1, defaults)
	w.AddValue(1, 1, defaults)
	w.Reset()
	w.AddValue(8, 1, defaults)
	assert.Equal(t, 8.0, resolve(&w, defaults).Sum())
	w.Reset()
	assert.Len(t, w.layers, 1)
	w.Reset()
	assert.Zero(t, w)
}

func TestACumulativeSeriesChangesScaleOnlyAfterAWhile(t *testing.T) {
	var total ExponentialTotal
	add := func(scale int32, windows int) (restarts int, _ int32, count uint64) {
		for range windows {
			if total.Add(merged(read(t, exponentialOf(scale, ramp(10)))), defaults, true) {
				restarts++
			}
		}
		dp := pmetric.NewExponentialHistogramDataPoint()
		total.Write(dp)
		return restarts, dp.Scale(), bucketTotal(dp)
	}
	for i, step := range []struct {
		scale             int32
		windows, restarts int
		wantScale         int32
		count             uint64
	}{
		{6, 1, 0, 6, 10}, {3, 4, 0, 6, 50}, {6, 1, 0, 6, 60}, {4, 5, 0, 4, 110}, {5, 4, 0, 4, 150}, {5, 1, 1, 5, 10},
	} {
		restarts, scale, count := add(step.scale, step.windows)
		assert.Equal(t, []int{step.restarts, int(step.wantScale), int(step.count)}, []int{restarts, int(scale), int(count)}, "step %d", i)
	}
}

func TestExplicitTotalAddsUp(t *testing.T) {
	var total ExplicitTotal
	total.Add(merged(read(t, explicitOf(otelBounds, []float64{1, 7}))), otelBounds)
	total.Add(merged(read(t, explicitOf(otelBounds, []float64{8, 300}))), otelBounds)
	dp := pmetric.NewHistogramDataPoint()
	total.Write(dp, otelBounds)
	assert.Equal(t, explicitOf(otelBounds, []float64{1, 7, 8, 300}), dp)
}
