package histogram

import (
	"encoding/hex"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

func advance(before, p *Point) Step {
	var b Baseline
	b.Set(before)
	return b.Advance(p)
}

func TestAFallLeavesThePointAndTheBaselineAlone(t *testing.T) {
	for name, counts := range map[string][]uint64{"same range": {9, 4, 9}, "other range": {0, 9, 9, 9}, "lower count": {1, 1, 1}} {
		var b Baseline
		b.Set(read(t, exponential(3, 0, 5, 5, 5)))
		p := read(t, exponential(3, 0, counts...))
		require.Equal(t, Fell, b.Advance(p), name)
		assert.Equal(t, read(t, exponential(3, 0, counts...)).Positive, p.Positive, name)
		assert.Equal(t, Fell, b.Compare(p), name)
		assert.Equal(t, ddsketch.Buckets{Counts: []uint64{5, 5, 5}}, b.Point().Positive, name)
	}
}

func TestAFallingScaleIsNoReset(t *testing.T) {
	p := read(t, exponential(2, -2, 1, 7, 1))
	require.Equal(t, Rose, advance(read(t, exponential(3, -3, 1, 2, 3)), p))
	assert.Equal(t, ddsketch.Buckets{Offset: -1, Counts: []uint64{2, 1}}, p.Positive)
}

func TestAWiderZeroThresholdIsNoReset(t *testing.T) {
	for threshold, counts := range map[float64][]uint64{4: {0, 6}, 3: {1, 6}} {
		dp := exponential(0, 1, counts...)
		dp.SetZeroThreshold(threshold)
		dp.SetZeroCount(7 - counts[0])
		dp.SetCount(13)
		p := read(t, dp)
		require.Equal(t, Rose, advance(read(t, exponential(0, 0, 2, 3, 5)), p))
		assert.Equal(t, []Bin{{Count: 2}, {Lower: 4, Upper: 8, Count: 1}}, slices.Collect(p.Bins()))
	}
}

func TestOtherBoundsAreNeverSubtracted(t *testing.T) {
	before := read(t, explicit([]float64{1, 2}, 1, 1, 1))
	assert.Equal(t, Reshaped, advance(before, read(t, explicit([]float64{1, 3}, 2, 2, 2))))
	assert.Equal(t, Reshaped, advance(before, read(t, exponential(0, 0, 2, 2, 2))))
}

func TestBoundsThatIncludeTheOthersAreSubtractedWhereBothHaveOne(t *testing.T) {
	few, many := []float64{2, 8}, []float64{1, 2, 4, 8, 16}
	for name, points := range map[string][2]*Point{
		"more bounds":  {read(t, explicit(few, 1, 2, 3)), read(t, explicit(many, 0, 2, 1, 3, 5, 1))},
		"fewer bounds": {read(t, explicit(many, 1, 0, 1, 1, 0, 3)), read(t, explicit(few, 2, 4, 6))},
	} {
		p := points[1]
		require.Equal(t, Rose, advance(points[0], p), name)
		assert.Equal(t, few, p.Bounds(1), name)
		assert.Equal(t, ddsketch.Buckets{Counts: []uint64{1, 2, 3}}, p.Positive, name)
	}
	assert.Equal(t, Fell, advance(read(t, explicit(few, 3, 0, 0)), read(t, explicit(many, 1, 1, 9, 9, 9, 9))))
}

func TestLifetimeLimitsAreAWindowsOnlyIfTheyMoved(t *testing.T) {
	p := read(t, explicitOf(otelBounds, []float64{1, 60, 30, 70}))
	require.Equal(t, Rose, advance(read(t, explicitOf(otelBounds, []float64{1, 60})), p))
	dp := written(merged(p))
	assert.False(t, dp.HasMin())
	assert.Equal(t, []float64{70, 100}, []float64{dp.Max(), dp.Sum()})
}

func TestCountsOutgrowEachWidth(t *testing.T) {
	var b Baseline
	var before uint64
	for _, n := range []uint64{1, 1<<16 - 1, 1 << 16, 1<<17 + 5, 1<<32 - 1, 1 << 32, 1 << 40, 1<<48 + 1, 1 << 51} {
		dp := exponential(0, 0, n, 0, n)
		dp.Negative().BucketCounts().FromRaw([]uint64{n})
		dp.SetCount(3 * n)
		p := read(t, dp)
		require.Equal(t, Rose, b.Advance(p), n)
		assert.Equal(t, []uint64{n - before, 0, n - before, n - before}, slices.Concat(p.Positive.Counts, p.Negative.Counts))
		assert.Equal(t, Fell, advance(read(t, exponential(0, 0, n+1, n)), read(t, exponential(0, 0, n, n+1))), n)
		b, before = storedAgain(t, &b), n
	}
}

func TestBaselineIsSmall(t *testing.T) {
	for count, bytes := range map[uint64]int{60_000: 248, 4e9: 392} {
		var b Baseline
		b.Set(read(t, exponential(3, 0, slices.Repeat([]uint64{count}, 70)...)))
		assert.LessOrEqual(t, int(reflect.TypeFor[Baseline]().Size())+2*cap(b.words), bytes)
	}
}

func TestBaselineKeepsItsStoredFormat(t *testing.T) {
	const stats = "02" + "0000000000001040" + "000000000000f03f" + "0000000000000840" + "0000"
	for want, p := range map[string]*Point{
		"01" + "0140" + stats + "02000101":                               read(t, explicitOf([]float64{2}, []float64{1, 3})),
		"00" + "0000000000000000" + stats + "0000" + "0301010001" + "00": read(t, exponentialOf(0, []float64{1, 3})),
	} {
		var b Baseline
		var w wire.Writer
		b.Set(p)
		b.Encode(&w)
		assert.Equal(t, want, hex.EncodeToString(w))
	}
}

func TestSkippedExportsDoNotChangeTheResult(t *testing.T) {
	values := []float64{40, 60, 30, 90, 12, 200, 45, 11, 240}
	exports := func(lengths ...int) *Result {
		var b Baseline
		var points []*Point
		for _, n := range lengths {
			p := read(t, explicitOf(otelBounds, values[:n]))
			require.Equal(t, Rose, b.Advance(p))
			points = append(points, p)
		}
		return merged(points...)
	}
	assert.Equal(t, written(exports(9)), written(exports(2, 4, 6, 9)))
	nextTier := written(merged(read(t, written(exports(9)))))
	assert.Equal(t, []float64{11, 240}, []float64{nextTier.Min(), nextTier.Max()})
}
