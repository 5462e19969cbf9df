// Package exact computes the right answers from raw values, with none of the product's code.
package exact

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Quantile returns the item of the nearest rank, ceil(qn).
func Quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[Rank(len(values), q)]
}

// Rank returns the index of quantile q among n sorted items.
func Rank(n int, q float64) int { return max(int(math.Ceil(q*float64(n)-1e-9)), 1) - 1 }

// Sum adds up values.
func Sum(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum
}

// Error is the relative error of got: 0 for the right answer, even if that is 0.
func Error(want, got float64) float64 {
	if got == want {
		return 0
	}
	return math.Abs((got - want) / want)
}

// Buckets counts the values under explicit bounds.
func Buckets(bounds, values []float64) []uint64 {
	counts := make([]uint64, len(bounds)+1)
	for _, value := range values {
		bucket, _ := slices.BinarySearch(bounds, value)
		counts[bucket]++
	}
	return counts
}

// Interpolate reads a quantile from explicit buckets as PromQL's histogram_quantile does.
func Interpolate(bounds []float64, counts []uint64, q float64) float64 {
	var rank, lower float64
	for _, count := range counts {
		rank += q * float64(count)
	}
	for i, upper := range bounds {
		count := float64(counts[i])
		if count > 0 && rank <= count {
			return lower + (upper-lower)*rank/count
		}
		rank, lower = rank-count, upper
	}
	return lower
}

// Top returns the k heaviest keys, heaviest first.
func Top(weights map[string]float64, k int) []string {
	keys := slices.SortedFunc(maps.Keys(weights), func(a, b string) int {
		return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b))
	})
	return keys[:min(k, len(keys))]
}

// Kept is the published session decision, with the default seed.
func Kept(key string, percentage float64) bool {
	const scale = 1 << 56
	return xxhash.Sum64String(key)>>8 >= scale-uint64(math.Round(percentage/100*scale))
}
