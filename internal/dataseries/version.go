package dataseries

import "cmp"

// Versioned is a value that gives way to one of a higher version.
type Versioned[V cmp.Ordered] struct {
	Version int64
	Value   V
}

// Resolve lays two series over each other, and compacts the result. At each
// instant the highest version wins, and of equal versions the greater value; a
// hole gives way to any value. So it is commutative, associative and idempotent:
// any number of series resolve to the same points in any order.
func Resolve[V cmp.Ordered](left, right Series[Versioned[V]]) Series[Versioned[V]] {
	return Compact(Combine(left, right, func(a, b Versioned[V]) Versioned[V] {
		if cmp.Or(cmp.Compare(a.Version, b.Version), cmp.Compare(a.Value, b.Value)) < 0 {
			return b
		}
		return a
	}))
}
