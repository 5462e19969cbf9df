package topk

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/cms"
)

func sketchOf(exact truth) *Sketch {
	s := New(Size{Entries: 8, Width: 1000, Depth: 2})
	for key, weight := range exact {
		s.Add([]byte(key), weight)
	}
	return s
}

func assertTop(t *testing.T, s *Sketch, k int, want []Item, wantUnlistedMax float64) {
	t.Helper()
	items, unlistedMax := s.Top(k)
	assert.Equal(t, want, items)
	assert.Equal(t, wantUnlistedMax, unlistedMax)
}

func TestFewKeysAreExactAndTiesGoByKey(t *testing.T) {
	s := sketchOf(truth{"c": 2, "a": 2, "b": 2, "": 7.5, "d": 1})
	assertTop(t, s, 3, []Item{{"", 7.5, 7.5}, {"a", 2, 2}, {"b", 2, 2}}, 2)
	assertTop(t, s, 9, []Item{{"", 7.5, 7.5}, {"a", 2, 2}, {"b", 2, 2}, {"c", 2, 2}, {"d", 1, 1}}, 0)
	assertTop(t, s, 0, []Item{}, 7.5)
	assert.Equal(t, 14.5, s.Total())
	assert.Equal(t, Description{Entries: 8, Tracked: 5, CountMin: cms.Description{Width: 1000, Depth: 2}}, s.Describe())
}

func TestAddCopiesItsKey(t *testing.T) {
	s, key := sketchOf(nil), []byte("a")
	s.Add(key, 1)
	key[0] = 'b'
	assertTop(t, s, 1, []Item{{"a", 1, 1}}, 0)
}

func TestShrinkMovesLosersToTheCountMin(t *testing.T) {
	s := sketchOf(truth{"a": 9, "b": 5, "c": 3})
	s.Shrink(1)
	assertTop(t, s, 3, []Item{{"a", 9, 9}}, 5)
	assert.Equal(t, Item{"c", 0, 3}, s.Estimate([]byte("c")))
	assert.Equal(t, Item{"never", 0, 0}, s.Estimate([]byte("never")))
	assert.Equal(t, 3.0, s.CountMinEstimate([]byte("c")))
	assert.Equal(t, Description{8, 1, 5, cms.Description{Width: 1000, Depth: 2, Fill: 0.002, Bytes: 16000}}, s.Describe())

	s.Add([]byte("c"), 2)
	assertTop(t, s, 3, []Item{{"a", 9, 9}}, 5)
	s.Add([]byte("c"), 2)
	assertTop(t, s, 3, []Item{{"a", 9, 9}, {"c", 2, 7}}, 5)
}

func TestMergeAddsWeightedBounds(t *testing.T) {
	s, other := sketchOf(truth{"a": 1, "b": 2}), sketchOf(truth{"b": 10, "c": 8, "a": 4})
	other.Shrink(2)
	require.NoError(t, s.Merge(other, 0.5))
	assertTop(t, s, 3, []Item{{"b", 7, 7}, {"c", 4, 4}, {"a", 1, 3}}, 2)
	assert.Equal(t, 14.0, s.Total())

	before := s.Clone()
	require.Error(t, s.Merge(New(SizeFor(10)), 1))
	assert.Equal(t, before, s)
}

func TestMergeListGrantsWhatEachListLeftOut(t *testing.T) {
	s := sketchOf(nil)
	s.MergeList([]Item{{"a", 9, 10}, {"b", 3, 3}}, 3, 20)
	s.MergeList([]Item{{"a", 5, 5}, {"c", 4, 4}}, 2, 15)
	assertTop(t, s, 3, []Item{{"a", 14, 15}, {"c", 4, 7}, {"b", 3, 5}}, 5)
	assert.Equal(t, 35.0, s.Total())
}

func TestBadWeightsAreIgnored(t *testing.T) {
	s := sketchOf(truth{"a": 1})
	for _, bad := range []float64{0, -1, math.NaN(), math.Inf(1), math.Inf(-1)} {
		s.Add([]byte("a"), bad)
		s.Add([]byte("b"), bad)
		s.MergeList([]Item{{"a", 1, bad}, {"c", bad, 1}}, bad, bad)
		require.NoError(t, s.Merge(s, bad))
	}
	assertTop(t, s, 3, []Item{{"c", 0, 5}, {"a", 1, 1}}, 0)
	assert.Equal(t, 1.0, s.Total())
}

func TestHugeWeightsSaturate(t *testing.T) {
	const huge = math.MaxFloat64
	s := sketchOf(nil)
	for i := range 40 {
		s.Add([]byte(strconv.Itoa(i/2)), huge)
	}
	require.NoError(t, s.Merge(s, huge))
	s.MergeList([]Item{{"0", huge, huge}}, huge, huge)
	assertTop(t, s, 1, []Item{{"0", huge, huge}}, huge)
	assert.Equal(t, Item{"19", 0, huge}, s.Estimate([]byte("19")))
	assert.Equal(t, huge, s.Total())
	assert.Equal(t, huge, s.Describe().UntrackedMax)
}

func TestPercentiles(t *testing.T) {
	s := sketchOf(truth{"a": 9, "b": 5, "c": 5, "d": 2, "e": 1})
	for key, want := range map[string]float64{"a": 100, "b": 80, "c": 80, "d": 40, "e": 20} {
		rank, tracked := s.PercentileRank([]byte(key))
		assert.True(t, tracked)
		assert.Equal(t, want, rank, key)
	}
	_, tracked := s.PercentileRank([]byte("never"))
	assert.False(t, tracked)

	assert.Equal(t, []string{"b", "c", "d"}, keysOf(s.Range(40, 80, true)))
	assert.Equal(t, []string{"e", "d", "c", "b", "a"}, keysOf(s.Range(0, 100, false)))
	assert.Equal(t, []Item{{"a", 9, 9}}, s.Range(90, 100, true))
	assert.Empty(t, s.Range(50, 70, true))
	assert.Empty(t, sketchOf(nil).Range(0, 100, true))
}

func TestCloneSharesNothingAndResetForgetsAll(t *testing.T) {
	s := sketchOf(truth{"a": 9, "b": 5})
	s.Shrink(1)
	s.MergeList(nil, 1, 1)
	clone := s.Clone()
	s.Reset()
	s.Add([]byte("b"), 1)
	assertTop(t, s, 2, []Item{{"b", 1, 1}}, 0)
	assert.Equal(t, 1.0, s.Total())
	assertTop(t, clone, 2, []Item{{"a", 9, 10}}, 6)
	assert.Equal(t, Item{"b", 0, 6}, clone.Estimate([]byte("b")))
}

func TestPartitionAgreesWithSorting(t *testing.T) {
	rng := seeded(1)
	for range 500 {
		values := make([]int, 1+rng.IntN(200))
		for i := range values {
			values[i] = rng.IntN(len(values))
		}
		sorted, n := slices.Sorted(slices.Values(values)), rng.IntN(len(values))
		partition(values, n, cmp.Compare)
		require.Equal(t, sorted[n], values[n])
		require.Equal(t, sorted[:n+1], slices.Sorted(slices.Values(values[:n+1])))
	}
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	keys := make([][]byte, 20_000)
	for i := range keys {
		keys[i] = fmt.Appendf(nil, "customer-%06d", i)
	}
	s, kp, list := New(SizeFor(100)), NewKeeper(100), []Item{{"customer-000001", 1, 2}}
	assert.Zero(t, testing.AllocsPerRun(3, func() {
		s.Reset()
		s.MergeList(list, 1, 3)
		for _, key := range keys {
			s.Add(key, 1)
			kp.Add(key, 1)
		}
	}))
}

// heapOf returns the live bytes of one sketch for the top 100 of so many 16-byte keys.
func heapOf(distinct int) float64 {
	live := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	sketches, key, before := make([]*Sketch, max(1, 10_000/distinct)), make([]byte, 16), live()
	for i := range sketches {
		sketches[i] = New(SizeFor(100))
		for id := range uint64(distinct) {
			binary.LittleEndian.PutUint64(key, id)
			sketches[i].Add(key, 1)
		}
	}
	defer runtime.KeepAlive(sketches)
	return (live() - before) / float64(len(sketches))
}

func TestMemoryGrowsWithKeysOnlyUpToTheSize(t *testing.T) {
	for distinct, limit := range map[int]float64{5: 1000, 100: 14_000, 100_000: 255_000, 2_000_000: 255_000} {
		bytes := heapOf(distinct)
		t.Logf("%d keys: %.0f bytes", distinct, bytes)
		assert.Less(t, bytes, limit)
	}
}

func BenchmarkAdd(b *testing.B) {
	for _, exponent := range []float64{0.8, 1, 1.2} {
		keys := newZipf(exponent).draw(seeded(1), 1<<20)
		b.Run(fmt.Sprint("zipf=", exponent), func(b *testing.B) {
			s := New(SizeFor(100))
			for i := 0; b.Loop(); i++ {
				s.Add(keys[i%(1<<20)], 1)
			}
		})
	}
}

func BenchmarkMergeListOf100(b *testing.B) {
	agent, gateway := New(SizeFor(100)), New(SizeFor(100))
	for _, key := range newZipf(1).draw(seeded(1), 10_000) {
		agent.Add(key, 1)
	}
	items, unlistedMax := agent.Top(100)
	for b.Loop() {
		gateway.MergeList(items, unlistedMax, agent.Total())
	}
}
