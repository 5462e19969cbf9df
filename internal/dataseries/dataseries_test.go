package dataseries

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const horizon = 24

func randomTable(rng *rand.Rand) Table[Versioned[int]] {
	var t Table[Versioned[int]]
	for time := range int64(horizon) {
		switch rng.IntN(8) {
		case 0:
			t = append(t, Point[Versioned[int]]{Time: time, Hole: true})
		case 1, 2:
			t = append(t, Point[Versioned[int]]{Time: time, Value: Versioned[int]{rng.Int64N(3), rng.IntN(3)}})
		}
	}
	return t
}

func TestUnionTellsTheSidesApart(t *testing.T) {
	left := Table[int]{{1, 130, false}, {3, 120, false}, {10, 95, false}, {20, 160, false}}
	right := Table[int]{{12, 105, false}, {15, 110, false}}
	type pair = Pair[int, int]
	assert.Equal(t, Table[pair]{
		{1, pair{130, 0, LeftOnly}, false},
		{3, pair{120, 0, LeftOnly}, false},
		{10, pair{95, 0, LeftOnly}, false},
		{12, pair{95, 105, Both}, false},
		{15, pair{95, 110, Both}, false},
		{20, pair{160, 110, Both}, false},
	}, Collect(Union(left.All(), right.All())))
}

func TestUnionOfStretches(t *testing.T) {
	type pair = Pair[string, int]
	assert.Equal(t, Table[pair]{
		{1, pair{"a", 0, LeftOnly}, false},
		{5, pair{"", 7, RightOnly}, false},
		{9, pair{}, true},
	}, Collect(Union(Stretch(1, 5, "a"), Stretch(5, 9, 7))))
	assert.Empty(t, Collect(Union(Stretch(5, 5, "a"), Stretch(9, 5, 7))))
}

func TestUnionAgreesWithItsSidesAtEveryInstant(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		left, right := randomTable(rng), randomTable(rng)
		union := Collect(Union(left.All(), right.All()))
		for i := 1; i < len(union); i++ {
			require.Less(t, union[i-1].Time, union[i].Time)
		}
		for time := int64(-1); time <= horizon; time++ {
			l, hasLeft := left.At(time)
			r, hasRight := right.At(time)
			got, ok := union.At(time)
			require.Equal(t, hasLeft || hasRight, ok)
			require.Equal(t, hasLeft, got.Side&LeftOnly != 0)
			require.Equal(t, hasRight, got.Side&RightOnly != 0)
			require.Equal(t, l, got.Left)
			require.Equal(t, r, got.Right)
		}
	}
}

func TestOperationsAreLazy(t *testing.T) {
	endless := func(step int64) Series[Versioned[int64]] {
		return func(yield func(Point[Versioned[int64]]) bool) {
			for time := int64(0); yield(Point[Versioned[int64]]{Time: time, Value: Versioned[int64]{Version: time}}); {
				time += step
			}
		}
	}
	want := []int64{0, 2, 3, 4, 6, 8, 9}
	for n := 1; n <= len(want); n++ {
		var times []int64
		for p := range Resolve(endless(2), endless(3)) {
			if times = append(times, p.Time); len(times) == n {
				break
			}
		}
		assert.Equal(t, want[:n], times)
	}
}

func TestCompactMergesEqualNeighbours(t *testing.T) {
	in := Table[int]{{0, 0, true}, {1, 0, false}, {2, 0, false}, {3, 5, false}, {4, 0, true}, {5, 0, true}, {6, 5, false}}
	assert.Equal(t, Table[int]{{1, 0, false}, {3, 5, false}, {4, 0, true}, {6, 5, false}}, Collect(Compact(in.All())))
}

func TestResolvePrefersVersionThenValue(t *testing.T) {
	type v = Versioned[int]
	got := Collect(Resolve(Resolve(Stretch(0, 10, v{1, 50}), Stretch(2, 4, v{2, 5})), Stretch(3, 12, v{1, 60})))
	assert.Equal(t, Table[v]{{0, v{1, 50}, false}, {2, v{2, 5}, false}, {4, v{1, 60}, false}, {12, v{}, true}}, got)

	for time, want := range map[int64]int{0: 50, 1: 50, 2: 5, 3: 5, 4: 60, 11: 60} {
		value, ok := got.At(time)
		assert.True(t, ok)
		assert.Equal(t, want, value.Value)
	}
	for _, time := range []int64{-1, 12} {
		_, ok := got.At(time)
		assert.False(t, ok)
	}
}

func TestResolveIsCommutativeAssociativeAndIdempotent(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 1000 {
		a, b, c := randomTable(rng).All(), randomTable(rng).All(), randomTable(rng).All()
		require.Equal(t, Collect(Resolve(a, b)), Collect(Resolve(b, a)))
		require.Equal(t, Collect(Resolve(Resolve(a, b), c)), Collect(Resolve(a, Resolve(b, c))))
		require.Equal(t, Collect(Compact(a)), Collect(Resolve(a, a)))
	}
}

func BenchmarkUnionOfTwoThousandPoints(b *testing.B) {
	var even, odd Table[int64]
	for i := range int64(1000) {
		even = append(even, Point[int64]{Time: 2 * i, Value: i})
		odd = append(odd, Point[int64]{Time: 2*i + 1, Value: i})
	}
	for b.Loop() {
		Union(even.All(), odd.All())(func(Point[Pair[int64, int64]]) bool { return true })
	}
}
