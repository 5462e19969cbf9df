package ddsketch

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

func sketchOf(binLimit int, collapse Collapse, values ...float64) *Sketch {
	var s Sketch
	s.Reset(ScaleFor(0.01), binLimit, collapse)
	for _, v := range values {
		s.Add(v, 1)
	}
	return &s
}

func samples() map[string][]float64 {
	rng := rand.New(rand.NewPCG(1, 1))
	sets := map[string][]float64{}
	for range 1500 {
		for name, v := range map[string]float64{
			"constant":   42,
			"uniform":    rng.Float64(),
			"log-normal": math.Exp(2 * rng.NormFloat64()),
			"pareto":     math.Exp(rng.ExpFloat64()),
			"both signs": math.Round(100 * rng.NormFloat64()),
			"negative":   -rng.ExpFloat64(),
			"any size":   math.Ldexp(rng.NormFloat64(), rng.IntN(2000)-1000),
		} {
			sets[name] = append(sets[name], v)
		}
	}
	return sets
}

func TestIndexIsExactAtEveryEdge(t *testing.T) {
	// v is above edge i of MaxScale exactly when v^perOctave is above 2^i.
	above := func(v float64, i int32) bool {
		power := big.NewFloat(v).SetPrec(512)
		for range MaxScale {
			power.Mul(power, power)
		}
		return power.Cmp(new(big.Float).SetMantExp(big.NewFloat(1), int(i))) > 0
	}
	for i := int32(-perOctave); i <= perOctave; i++ {
		edge := Edge(i, MaxScale)
		next := math.Nextafter(edge, 4)
		require.True(t, !above(edge, i) && above(next, i), i)
		for scale := int32(MinScale); scale <= MaxScale; scale++ {
			require.Equal(t, (i-1)>>(MaxScale-scale), Index(edge, scale))
			require.Equal(t, i>>(MaxScale-scale), Index(next, scale))
		}
	}
	assert.EqualValues(t, -1075, Index(math.SmallestNonzeroFloat64, 0))
	assert.EqualValues(t, -1023, Index(0x1p-1022, 0))
	assert.EqualValues(t, 1023, Index(math.MaxFloat64, 0))
	assert.Equal(t, 0x1p-1070, Edge(-1070, 0))
}

func TestScaleFor(t *testing.T) {
	for accuracy, scale := range map[float64]int32{0.5: 0, 0.05: 3, 0.01: 6, 0.005: 7, 0.001: 9, 1e-9: MaxScale} {
		assert.Equal(t, scale, ScaleFor(accuracy), accuracy)
	}
}

func TestQuantilesAndRanksKeepTheirGuarantee(t *testing.T) {
	for name, values := range samples() {
		for _, limit := range []int{1 << 18, 2048, 128} {
			s, sorted := sketchOf(limit, CollapseUniform, values...), slices.Sorted(slices.Values(values))
			require.LessOrEqual(t, len(s.Positive.Counts)+len(s.Negative.Counts), limit)
			require.True(t, limit < 1<<18 || s.Scale == 6)
			require.Equal(t, sorted[0], s.Quantile(0))
			require.Equal(t, sorted[len(sorted)-1], s.Quantile(1))
			atOrUnder := func(v float64) int { return sort.Search(len(sorted), func(i int) bool { return sorted[i] > v }) }
			for q := 0.0; q < 1; q += 0.007 {
				want := sorted[int(q*float64(len(sorted)-1))]
				require.InDelta(t, want, s.Quantile(q), math.Abs(want)*Accuracy(s.Scale)*(1+1e-9), "%s, limit %d, q %v", name, limit, q)
				rank, gamma := int(s.Rank(want)), Edge(1, s.Scale)
				require.True(t, atOrUnder(want) <= rank && rank <= atOrUnder(max(want*gamma, want/gamma)), "%s, q %v", name, q)
			}
		}
	}
}

func TestOrderOfAddingAndMergingDoesNotMatter(t *testing.T) {
	for name, values := range samples() {
		for _, collapse := range []Collapse{CollapseUniform, CollapseLowest, CollapseHighest} {
			for _, limit := range []int{2048, 40} {
				sorted := slices.Sorted(slices.Values(values))
				whole, high, low := sketchOf(limit, collapse, values...), sketchOf(limit, collapse, sorted[900:]...), sketchOf(limit, collapse, sorted[:900]...)
				before := slices.Collect(low.Bins())
				high.Merge(&low.Histogram)
				require.Equal(t, slices.Collect(whole.Bins()), slices.Collect(high.Bins()), "%s, collapse %d", name, collapse)
				require.Equal(t, before, slices.Collect(low.Bins()))
				require.LessOrEqual(t, len(whole.Positive.Counts)+len(whole.Negative.Counts), limit)

				for bin := range whole.Bins() {
					bin = whole.Reach(bin)
					require.True(t, bin.Lower <= sorted[0] && sorted[bin.Count-1] <= bin.Upper, "%s, collapse %d", name, collapse)
					sorted = sorted[bin.Count:]
				}
				require.Empty(t, sorted)
			}
		}
	}
}

func TestOneSidedCollapseKeepsTheOtherEnd(t *testing.T) {
	values := []float64{1e-9, 1e-3, 100, 101, 110, 1e6, 1e9}
	assert.InEpsilon(t, 1e6, sketchOf(1024, CollapseLowest, values...).Quantile(0.9), 0.01)
	assert.InEpsilon(t, 1e-3, sketchOf(2048, CollapseHighest, values...).Quantile(0.2), 0.01)
}

func TestRankOfAQuantileRoundsDown(t *testing.T) {
	s := sketchOf(2048, CollapseUniform, 1607374726, 0, -3.1415)
	assert.Zero(t, s.Quantile(0.5))
	assert.Zero(t, s.Quantile(0.99))
	assert.Equal(t, Stats{Count: 3, Sum: 1607374726 - 3.1415, Min: -3.1415, Max: 1607374726}, s.Stats)
}

func TestWeightsAndWhatIsIgnored(t *testing.T) {
	s := sketchOf(2048, CollapseUniform, math.NaN(), math.Inf(1), math.Inf(-1))
	s.Add(7, 0)
	assert.True(t, math.IsNaN(s.Quantile(0.5)))
	s.Add(1, 10)
	s.Add(100, 10)
	s.Add(10, 80)
	s.Add(10, MaxCount)
	s.Add(10, math.MaxUint64)
	assert.Equal(t, Stats{Count: 100, Sum: 1810, Min: 1, Max: 100}, s.Stats)
	assert.InEpsilon(t, 10, s.Quantile(0.9), 0.01)
	s.Add(math.MaxFloat64, 5)
	assert.Equal(t, math.MaxFloat64, s.Sum)
}

func TestRefineSharesABucketEvenly(t *testing.T) {
	var s Sketch
	s.Reset(2, 100, CollapseUniform)
	s.Refine(&Histogram{Stats: Stats{Max: 4}, Positive: Buckets{Counts: []uint64{8, 6}}})
	assert.Equal(t, []uint64{2, 2, 2, 2, 2, 1, 2, 1}, s.Positive.Counts)
}

func TestRefineGivesTheBinsOfAddEvenly(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	for range 500 {
		scale, limit, collapse := rng.Int32N(6), MinBinLimit+rng.IntN(600), Collapse(rng.IntN(3))
		coarse := Histogram{Scale: scale, Positive: Buckets{Offset: rng.Int32N(40) - 20, Counts: make([]uint64, 1+rng.IntN(9))}}
		var refined, added Sketch
		refined.Reset(6, limit, collapse)
		added.Reset(6, limit, collapse)
		for i := range coarse.Positive.Counts {
			first, n := (coarse.Positive.Offset+int32(i))<<shiftTo(scale), 1+rng.Uint64N(1<<rng.IntN(40))
			coarse.Positive.Counts[i] = n
			added.AddEvenly(false, first, first+1<<shiftTo(scale)-1, n)
		}
		refined.Refine(&coarse)
		require.Equal(t, added.Histogram, refined.Histogram)
	}
}

func TestEncodingRoundTripsAndRefusesEveryPrefix(t *testing.T) {
	s := sketchOf(64, CollapseUniform, samples()["both signs"]...)
	var w wire.Writer
	s.Encode(&w)
	for n := range len(w) + 1 {
		var h Histogram
		r := wire.NewReader(w[:n])
		h.Decode(r)
		if n == len(w) {
			require.Equal(t, s.Histogram, h)
		} else {
			require.Error(t, r.Err())
		}
	}
}

func BenchmarkAdd(b *testing.B) {
	values := samples()["log-normal"][:1024]
	s := sketchOf(2048, CollapseUniform, values...)
	for i := 0; b.Loop(); i++ {
		s.Add(values[i&1023], 1)
	}
}

func BenchmarkMerge(b *testing.B) {
	s, other := sketchOf(2048, CollapseUniform), sketchOf(2048, CollapseUniform, samples()["log-normal"]...)
	for b.Loop() {
		s.Merge(&other.Histogram)
	}
}

func BenchmarkQuantile(b *testing.B) {
	s := sketchOf(2048, CollapseUniform, samples()["log-normal"]...)
	for b.Loop() {
		s.Quantile(0.9)
	}
}
