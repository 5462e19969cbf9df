// Package dataseries combines step series: values that hold from one instant
// until the next. Operations are lazy, and read their input only as far as
// their result is read.
package dataseries

import (
	"iter"
	"slices"
	"sort"
)

// Point starts a step: from Time until the next point, its series has Value, or
// no value if Hole is set. A hole's Value is the zero value.
type Point[V any] struct {
	Time  int64
	Value V
	Hole  bool
}

// Series yields points in strictly rising order of time, and can be read more
// than once. It has no value before its first point, and its last point holds
// for ever, so n steps that end take n+1 points.
type Series[V any] = iter.Seq[Point[V]]

// Stretch returns the series that has value from `from` up to, but not at,
// `until`. It is empty unless from < until.
func Stretch[V any](from, until int64, value V) Series[V] {
	return func(yield func(Point[V]) bool) {
		if from < until && yield(Point[V]{Time: from, Value: value}) {
			yield(Point[V]{Time: until, Hole: true})
		}
	}
}

// Compact merges equal neighbours: it yields only the points at which s changes.
func Compact[V comparable](s Series[V]) Series[V] {
	return func(yield func(Point[V]) bool) {
		last := Point[V]{Hole: true}
		for p := range s {
			if p.Hole == last.Hole && p.Value == last.Value {
				continue
			}
			last = p
			if !yield(p) {
				return
			}
		}
	}
}

// Table is a series that has been read to its end, for look-ups by time.
type Table[V any] []Point[V]

// Collect reads s into a Table.
func Collect[V any](s Series[V]) Table[V] { return slices.Collect(s) }

// All returns t as a series.
func (t Table[V]) All() Series[V] { return slices.Values(t) }

// At returns the value that holds at time, if there is one.
func (t Table[V]) At(time int64) (value V, ok bool) {
	next := sort.Search(len(t), func(i int) bool { return t[i].Time > time })
	if next == 0 {
		return value, false
	}
	return t[next-1].Value, !t[next-1].Hole
}
