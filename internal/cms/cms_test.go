package cms

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const noLimit = math.MaxFloat64

func hashOf(id uint64) Hash { return HashOf(strconv.AppendUint(nil, id, 10)) }

// fill adds a long-tailed stream to s, and returns the true weights and their total.
func fill(s *Sketch, seed uint64, n int) (truth map[Hash]float64, total float64) {
	rng := rand.New(rand.NewPCG(seed, 0))
	zipf := rand.NewZipf(rng, 1.01, 1, 1e5)
	truth = map[Hash]float64{}
	for range n {
		h, weight := hashOf(zipf.Uint64()), float64(1+rng.IntN(9))
		s.Add(h, weight, noLimit)
		truth[h] += weight
		total += weight
	}
	return truth, total
}

func TestDimensionsFor(t *testing.T) {
	for _, c := range []struct {
		errorRate, probability float64
		width, depth           int
	}{
		{0.001, 0.01, 2719, 5},
		{0.5, 0.5, 6, 1},
		{0, 0, math.MaxInt32, math.MaxInt32},
		{-1, 2, 1, 1},
		{math.NaN(), math.NaN(), 1, 1},
	} {
		width, depth := DimensionsFor(c.errorRate, c.probability)
		assert.Equal(t, [2]int{c.width, c.depth}, [2]int{width, depth}, "%+v", c)
	}
}

func TestHashIsUnseededXXH64(t *testing.T) {
	assert.Equal(t, Hash(0xef46db3751d8e999), HashOf(nil))
}

func TestEstimatesMeetTheGuarantee(t *testing.T) {
	for seed, errorRate := range []float64{0.05, 0.01, 0.001} {
		const probability = 0.01
		s := New(DimensionsFor(errorRate, probability))
		truth, total := fill(s, uint64(seed), 50_000)
		var misses float64
		for h, weight := range truth {
			require.GreaterOrEqual(t, s.Estimate(h), weight)
			if s.Estimate(h) > weight+errorRate*total {
				misses++
			}
		}
		assert.LessOrEqual(t, misses/float64(len(truth)), probability)
	}
}

func TestRowsCollideIndependently(t *testing.T) {
	const width, depth, keys = 8, 3, 200_000
	s := New(width, depth)
	s.Add(hashOf(0), 1, noLimit)
	var collisions float64
	for id := range uint64(keys) {
		collisions += s.Estimate(hashOf(id + 1))
	}
	assert.InEpsilon(t, keys/math.Pow(width, depth), collisions, 0.15)
}

func TestRaiseNeverLowers(t *testing.T) {
	s, h := New(64, 3), hashOf(1)
	s.Raise(h, 5)
	s.Raise(h, 3)
	assert.Equal(t, 7.5, s.Add(h, 2.5, noLimit))
}

func TestAddRecordsNothingAboveItsLimit(t *testing.T) {
	s, h := New(64, 3), hashOf(1)
	assert.Equal(t, 5.0, s.Add(h, 5, 5))
	assert.Equal(t, 6.0, s.Add(h, 1, 5))
	assert.Equal(t, 5.0, s.Estimate(h))
}

func TestMergeWithWeight(t *testing.T) {
	a, b := New(500, 3), New(500, 3)
	truthA, _ := fill(a, 1, 5000)
	truthB, _ := fill(b, 2, 5000)
	before := b.Clone()
	require.NoError(t, a.Merge(b, 2.5))
	assert.Equal(t, before, b)
	for _, truth := range []map[Hash]float64{truthA, truthB} {
		for h := range truth {
			require.GreaterOrEqual(t, a.Estimate(h), truthA[h]+2.5*truthB[h])
		}
	}

	empty := New(500, 3)
	require.NoError(t, empty.Merge(b, 0.5))
	assert.Equal(t, b.Estimate(hashOf(0))/2, empty.Estimate(hashOf(0)))
}

func TestMergeRefusesOtherDimensions(t *testing.T) {
	require.EqualError(t, New(4, 3).Merge(New(3, 4), 1), "cannot merge a Count-Min of width 3 and depth 4 into one of width 4 and depth 3")
	require.Error(t, New(4, 3).Merge(New(4, 2), 1))
}

func TestBadWeightsAreIgnoredAndHugeOnesSaturate(t *testing.T) {
	s, h := New(16, 2), hashOf(1)
	s.Add(h, 1, noLimit)
	for _, bad := range []float64{0, -1, math.NaN(), math.Inf(1), math.Inf(-1)} {
		s.Raise(h, bad)
		require.NoError(t, s.Merge(s, bad))
		assert.Equal(t, 1.0, s.Add(h, bad, noLimit))
	}
	s.Add(h, math.MaxFloat64, noLimit)
	assert.Equal(t, math.MaxFloat64, s.Add(h, math.MaxFloat64, noLimit))
	require.NoError(t, s.Merge(s, 3))
	assert.Equal(t, math.MaxFloat64, s.Estimate(h))
}

func TestCellsAreAllocatedOnceAndOnlyWhenNeeded(t *testing.T) {
	s, h := New(10, 2), hashOf(1)
	require.NoError(t, s.Merge(New(10, 2), 1))
	assert.Zero(t, s.Estimate(h))
	assert.Equal(t, Description{Width: 10, Depth: 2}, s.Describe())

	s.Add(h, 1, noLimit)
	clone := s.Clone()
	s.Reset()
	assert.Equal(t, Description{Width: 10, Depth: 2, Bytes: 160}, s.Describe())
	assert.Equal(t, Description{Width: 10, Depth: 2, Fill: 0.1, Bytes: 160}, clone.Describe())
	assert.Zero(t, testing.AllocsPerRun(10, func() { s.Reset(); s.Add(h, 1, noLimit) }))
}

func BenchmarkAdd(b *testing.B) {
	s, h := New(9600, 2), hashOf(1)
	for b.Loop() {
		h = h*6364136223846793005 + 1
		s.Add(h, 1, noLimit)
	}
}
