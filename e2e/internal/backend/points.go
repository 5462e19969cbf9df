package backend

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
)

// Points are queried the way a backend would.
type Points []Point

// Filter returns the points that match.
func (ps Points) Filter(match func(Point) bool) Points {
	var matching Points
	for _, p := range ps {
		if match(p) {
			matching = append(matching, p)
		}
	}
	return matching
}

// Named returns the points of one metric that have a value.
func (ps Points) Named(name string) Points {
	return ps.Filter(func(p Point) bool { return p.Name == name && !p.Ended })
}

// Where returns the points with the given label.
func (ps Points) Where(key, value string) Points {
	return ps.Filter(func(p Point) bool { return p.Label(key) == value })
}

// Group sorts the points by a key, keeping their order.
func (ps Points) Group(key func(Point) string) map[string]Points {
	groups := map[string]Points{}
	for _, p := range ps {
		k := key(p)
		groups[k] = append(groups[k], p)
	}
	return groups
}

// By groups the points by a label.
func (ps Points) By(label string) map[string]Points {
	return ps.Group(func(p Point) string { return p.Label(label) })
}

// Series groups the points by series.
func (ps Points) Series() map[string]Points { return ps.Group(Point.Series) }

// Disjoint leaves points that hold each observation once: all deltas, and the newest point of each incarnation of a cumulative series.
func (ps Points) Disjoint() Points {
	var disjoint Points
	newest := map[string]Point{}
	for _, p := range ps {
		if !p.Cumulative {
			disjoint = append(disjoint, p)
		} else if incarnation := fmt.Sprint(p.Series(), p.Start); p.Time >= newest[incarnation].Time {
			newest[incarnation] = p
		}
	}
	return slices.AppendSeq(disjoint, maps.Values(newest))
}

// Total adds up values, or the counts of histograms.
func (ps Points) Total() (total float64) {
	for _, p := range ps.Disjoint() {
		total += p.Value
	}
	return total
}

// Sum adds up the sums of histograms.
func (ps Points) Sum() (sum float64) {
	for _, p := range ps.Disjoint() {
		sum += p.Sum
	}
	return sum
}

// TotalBy is Total for each value of a label.
func (ps Points) TotalBy(label string) map[string]float64 {
	totals := map[string]float64{}
	for value, group := range ps.By(label) {
		totals[value] = group.Total()
	}
	return totals
}

// Quantile returns the value of the one gauge point for q, or NaN unless there is exactly one.
func (ps Points) Quantile(q float64) float64 {
	matching := ps.Where("quantile", strconv.FormatFloat(q, 'f', -1, 64))
	if len(matching) != 1 {
		return math.NaN()
	}
	return matching[0].Value
}

// Bucket is the range (Lower, Upper] of a histogram.
type Bucket struct{ Lower, Upper float64 }

// Buckets adds up the filled zero and positive buckets of exponential histograms.
func (ps Points) Buckets() map[Bucket]uint64 {
	counts := map[Bucket]uint64{}
	for _, p := range ps.Disjoint() {
		counts[Bucket{}] += p.Exponential.ZeroCount()
		bound := func(i int) float64 {
			return math.Exp2(math.Ldexp(float64(i+int(p.Exponential.Positive().Offset())), -int(p.Exponential.Scale())))
		}
		for i, count := range p.Exponential.Positive().BucketCounts().All() {
			counts[Bucket{bound(i), bound(i + 1)}] += count
		}
	}
	maps.DeleteFunc(counts, func(_ Bucket, count uint64) bool { return count == 0 })
	return counts
}

// BucketQuantile reads q from exponential histograms of one scale: the middle of the bucket that holds it.
func (ps Points) BucketQuantile(q float64) float64 {
	counts := ps.Buckets()
	rank := uint64(max(math.Ceil(q*ps.Total()-1e-9), 1)) - 1
	for _, bucket := range slices.SortedFunc(maps.Keys(counts), func(a, b Bucket) int { return cmp.Compare(a.Upper, b.Upper) }) {
		if rank < counts[bucket] {
			return math.Sqrt(bucket.Lower * bucket.Upper)
		}
		rank -= counts[bucket]
	}
	return math.NaN()
}
