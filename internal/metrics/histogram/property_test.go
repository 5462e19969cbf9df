package histogram

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

// source is one pod's point, with its observations and their buckets in the output's unit.
type source struct {
	point   *Point
	factor  float64
	values  []float64
	buckets []Bin
}

func randomSource(t *testing.T, rng *rand.Rand, signed bool, layouts [][]float64) source {
	s := source{factor: []float64{1, 1, 0.001, 1e-6}[rng.IntN(4)]}
	values, median := make([]float64, 1+rng.IntN(1+rng.IntN(60))), math.Exp(3+rng.NormFloat64())
	for i := range values {
		values[i] = median * math.Exp(rng.NormFloat64())
		switch rng.IntN(12) {
		case 0:
			values[i] = 0
		case 1, 2:
			values[i] = math.Ceil(values[i]) // often on a bound
		}
		if signed && rng.IntN(3) == 0 {
			values[i] = 0 - values[i]
		}
		s.values = append(s.values, unitOf(s.factor).value(values[i]))
	}
	limited := rng.IntN(3) > 0
	if rng.IntN(2) == 0 {
		bounds := layouts[rng.IntN(len(layouts))]
		dp := explicitOf(bounds, values)
		if !limited {
			dp.RemoveMin()
			dp.RemoveMax()
		}
		s.point = read(t, dp)
		for i, n := range dp.BucketCounts().All() {
			lower, upper := explicitBucket(bounds, i)
			s.buckets = append(s.buckets, Bin{Lower: lower, Upper: upper, Count: n})
		}
	} else {
		dp := exponentialOf([]int32{0, 3, 5, 6, 9}[rng.IntN(5)], values)
		if !limited {
			dp.RemoveMin()
			dp.RemoveMax()
		}
		s.point = read(t, dp)
		s.buckets = slices.Collect(s.point.Bins())
	}
	if rng.IntN(3) == 0 {
		new(Baseline).Set(s.point) // the first point of a cumulative stream
	}
	for i, b := range s.buckets {
		s.buckets[i].Lower, s.buckets[i].Upper = unitOf(s.factor).value(b.Lower), unitOf(s.factor).value(b.Upper)
	}
	return s
}

// requireInSourceBuckets matches each observation of r with one of a source
// bucket that its bin overlaps. Serving the bucket that ends first finds a
// matching if there is one.
func requireInSourceBuckets(t *testing.T, r *Result, buckets []Bin) {
	bins := slices.Collect(r.Bins())
	slices.SortFunc(buckets, func(a, b Bin) int { return int(math.Copysign(1, min(a.Upper, 1e300)-min(b.Upper, 1e300))) })
	for _, b := range buckets {
		for i := range bins {
			if bins[i].Upper >= b.Lower && bins[i].Lower <= b.Upper {
				n := min(b.Count, bins[i].Count)
				b.Count, bins[i].Count = b.Count-n, bins[i].Count-n
			}
		}
		require.Zero(t, b.Count, "observations left the bucket %v to %v", b.Lower, b.Upper)
	}
}

func TestRandomFleets(t *testing.T) {
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(seed, 0))
		o := &Options{Scale: 6, BinLimit: []int{8192, 256, 16}[rng.IntN(3)], Collapse: ddsketch.Collapse(max(rng.IntN(6)-3, 0))}
		o.MaxBuckets = min(o.BinLimit, 16+rng.IntN(4000))
		layouts, crowded := [][]float64{otelBounds, {-20, -3, 7, 40}, {}}, seed%9 == 0
		if crowded {
			for range 3 * maxLayers {
				layouts = append(layouts, []float64{rng.Float64(), 1 + 20*rng.Float64(), 30 + 100*rng.Float64()})
			}
		}
		var sources []source
		var values []float64
		var buckets []Bin
		var w Window
		for range 1 + rng.IntN(4*len(layouts)) {
			s := randomSource(t, rng, seed%2 == 0, layouts)
			sources, values, buckets = append(sources, s), append(values, s.values...), append(buckets, s.buckets...)
			w.Add(s.point, s.factor, o)
		}
		slices.Sort(values)
		r := resolve(&w, o)
		requireTrue(t, r, values, o, seed)
		// Converting a unit after a collapse keeps observations in the collapsed bucket only.
		converted := slices.ContainsFunc(sources, func(s source) bool { return s.factor != 1 })
		if o.BinLimit == 8192 || o.Collapse == ddsketch.CollapseUniform && !converted {
			requireInSourceBuckets(t, r, buckets)
		}

		rng.Shuffle(len(sources), func(i, j int) { sources[i], sources[j] = sources[j], sources[i] })
		var parts [3]Window
		for _, s := range sources {
			parts[rng.IntN(len(parts))].Add(s.point, s.factor, o)
		}
		parts[1].Merge(&parts[2], o)
		parts[0].Merge(&parts[1], o)
		again := resolve(&parts[0], o)
		requireTrue(t, again, values, o, seed)
		if w.overflow == nil {
			require.Equal(t, slices.Collect(r.Bins()), slices.Collect(again.Bins()), "seed %d", seed)
			require.Equal(t, written(r).Scale(), written(again).Scale(), "seed %d", seed)
			require.Equal(t, r.Quantile(0.9), again.Quantile(0.9), "seed %d", seed)
		}
	}
}

func requireTrue(t *testing.T, r *Result, sorted []float64, o *Options, seed uint64) {
	dp := written(r)
	require.EqualValues(t, len(sorted), dp.Count(), "seed %d", seed)
	require.Equal(t, dp.Count(), bucketTotal(dp), "seed %d", seed)
	require.Equal(t, dp.Count(), sumOf(writtenExplicit(r, r.DefaultBounds())), "seed %d", seed)
	require.InDelta(t, sumOf(sorted), dp.Sum(), 1e-6, "seed %d", seed)
	require.LessOrEqual(t, dp.Positive().BucketCounts().Len()+dp.Negative().BucketCounts().Len(), o.MaxBuckets, "seed %d", seed)
	if dp.HasMin() {
		require.Equal(t, sorted[0], dp.Min(), "seed %d", seed)
	}
	if dp.HasMax() {
		require.Equal(t, sorted[len(sorted)-1], dp.Max(), "seed %d", seed)
	}
	for _, q := range []float64{0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1} {
		lower, upper := r.QuantileBounds(q)
		for _, v := range []float64{exactQuantile(sorted, q), r.Quantile(q)} {
			require.True(t, lower <= v && v <= upper, "seed %d, q %v: %v is outside %v to %v", seed, q, v, lower, upper)
		}
		v := exactQuantile(sorted, q)
		atOrUnder := sort.Search(len(sorted), func(i int) bool { return sorted[i] > v })
		lower, upper = r.RankBounds(v)
		for _, share := range []float64{float64(atOrUnder) / float64(len(sorted)), r.Rank(v)} {
			require.True(t, lower <= share && share <= upper, "seed %d, rank of %v: %v is outside %v to %v", seed, v, share, lower, upper)
		}
	}
}

func TestCumulativeIncreasesAddUp(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 1))
		var b Baseline
		var values []float64
		scale := int32(8)
		for range 12 {
			fresh := make([]float64, 1+rng.IntN(20))
			for i := range fresh {
				fresh[i] = math.Round(40*rng.NormFloat64() + 30)
			}
			values, scale = append(values, fresh...), scale-int32(rng.IntN(4)/3)
			p, want := read(t, exponentialOf(scale, values)), read(t, exponentialOf(scale, fresh))
			if seed%2 == 0 {
				p, want = read(t, explicitOf(otelBounds, values)), read(t, explicitOf(otelBounds, fresh))
			}
			require.Equal(t, Rose, b.Advance(p), "seed %d", seed)
			require.Equal(t, slices.Collect(want.Bins()), slices.Collect(p.Bins()), "seed %d", seed)
			require.Equal(t, want.Sum, p.Sum)
			require.True(t, p.Min == want.Min || p.LooseMin && p.Min < want.Min, "seed %d", seed)
			require.True(t, p.Max == want.Max || p.LooseMax && p.Max > want.Max, "seed %d", seed)
			b = storedAgain(t, &b)
		}
	}
}
