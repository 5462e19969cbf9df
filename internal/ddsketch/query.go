package ddsketch

import (
	"iter"
	"math"
)

// Bin is a range of values and the number of observations in it.
type Bin struct {
	Lower, Upper float64
	Count        uint64
}

// Middle returns the value with the least relative error over a range of one sign.
func Middle(lower, upper float64) float64 {
	if lower == upper {
		return lower
	}
	near, far := lower, upper
	if math.Abs(near) > math.Abs(far) {
		near, far = far, near
	}
	return near * (2 / (1 + near/far))
}

// Quantile estimates the observation of rank floor(q(Count-1)). It is NaN if h is empty.
func (h *Histogram) Quantile(q float64) float64 { return h.AtRank(h.RankOf(q)) }

// AtRank estimates the observation of a rank, from 0 to Count-1. It is NaN if h is empty.
func (h *Histogram) AtRank(rank uint64) float64 {
	switch {
	case h.Count == 0:
		return math.NaN()
	case rank == 0 && !h.LooseMin:
		return h.Min
	case rank == h.Count-1 && !h.LooseMax:
		return h.Max
	}
	negatives := total(h.Negative.Counts)
	switch {
	case rank < negatives:
		return h.Clamp(-h.middle(h.Negative.fromTop(rank)))
	case rank < negatives+h.Zero:
		return h.Clamp(0)
	}
	return h.Clamp(h.middle(h.Positive.fromTop(h.Count - 1 - rank)))
}

func (h *Histogram) middle(index int32) float64 {
	return Middle(max(Edge(index, h.Scale), math.SmallestNonzeroFloat64), Edge(index+1, h.Scale))
}

// fromTop returns the bucket of the observation that has above greater
// magnitudes. The quantiles that people ask for are mostly near the top.
func (b *Buckets) fromTop(above uint64) int32 {
	i := len(b.Counts) - 1
	for ; i > 0 && above >= b.Counts[i]; i-- {
		above -= b.Counts[i]
	}
	return b.Offset + int32(i)
}

// Rank returns how many observations are at or under v. It counts all of v's
// own bin, so it is exact for a value within one bin's width above v.
func (h *Histogram) Rank(v float64) uint64 {
	switch {
	case h.Count == 0 || v < h.Min || math.IsNaN(v):
		return 0
	case v >= h.Max:
		return h.Count
	case v < 0:
		return h.Negative.totalFrom(Index(Finite(-v), h.Scale))
	case v == 0:
		return total(h.Negative.Counts) + h.Zero
	}
	return h.Count - h.Positive.totalFrom(Index(v, h.Scale)+1)
}

func (b *Buckets) totalFrom(first int32) uint64 {
	return total(b.Counts[min(max(int(first)-int(b.Offset), 0), len(b.Counts)):])
}

// Bins yields the filled bins in ascending order, the zeros as the bin from 0
// to 0. A bin holds its edge of greater magnitude and not the other.
func (h *Histogram) Bins() iter.Seq[Bin] {
	return func(yield func(Bin) bool) {
		// Ranging over slices.Backward here would move every caller's h to the heap.
		for index := h.Negative.Last(); index >= h.Negative.Offset; index-- {
			n := h.Negative.Counts[index-h.Negative.Offset]
			if n > 0 && !yield(Bin{-Edge(index+1, h.Scale), -Edge(index, h.Scale), n}) {
				return
			}
		}
		if h.Zero > 0 && !yield(Bin{Count: h.Zero}) {
			return
		}
		for i, n := range h.Positive.Counts {
			index := h.Positive.Offset + int32(i)
			if n > 0 && !yield(Bin{Edge(index, h.Scale), Edge(index+1, h.Scale), n}) {
				return
			}
		}
	}
}

// Reach returns one of s's Bins widened to all that a collapse may have folded
// into it, which is up to zero or infinity.
func (s *Sketch) Reach(bin Bin) Bin {
	if s.collapse == CollapseUniform || len(s.Positive.Counts)+len(s.Negative.Counts) < s.binLimit {
		return bin
	}
	kept, other, inner, outer, sign := &s.Positive, &s.Negative, &bin.Lower, &bin.Upper, 1.0
	if s.collapse == CollapseHighest {
		kept, other, inner, outer, sign = other, kept, outer, inner, -1
	}
	switch {
	case len(other.Counts) > 0 && *inner == -sign*Edge(other.Last()+1, s.Scale):
		*inner = math.Inf(int(-sign))
	case len(other.Counts) <= 1 && len(kept.Counts) > 0 && *outer == sign*Edge(kept.Offset+1, s.Scale):
		*inner = 0
	}
	return bin
}
