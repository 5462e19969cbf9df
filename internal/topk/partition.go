package topk

import (
	"math/bits"
	"slices"
)

// partition puts into s[n] the element that sorting would, and the lesser ones
// before it, in linear time on average (Hoare's FIND). It does nothing if s has
// no element n.
func partition[E any](s []E, n int, compare func(a, b E) int) {
	if n >= len(s) {
		return
	}
	// Sorting ends a run of bad pivots, which would take quadratic time.
	for tries := 2 * bits.Len(uint(len(s))); tries > 0 && len(s) > 8; tries-- {
		pivot := s[len(s)/2]
		i, j := 0, len(s)-1
		for i <= j {
			for compare(s[i], pivot) < 0 {
				i++
			}
			for compare(pivot, s[j]) < 0 {
				j--
			}
			if i <= j {
				s[i], s[j] = s[j], s[i]
				i, j = i+1, j-1
			}
		}
		switch {
		case n <= j:
			s = s[:j+1]
		case n >= i:
			s, n = s[i:], n-i
		default:
			return
		}
	}
	slices.SortFunc(s, compare)
}
