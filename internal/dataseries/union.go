package dataseries

import "iter"

// Side tells which series of a union have a value.
type Side uint8

// The sides of a union. Where neither has a value, the union has a hole.
const (
	LeftOnly Side = 1 << iota
	RightOnly
	Both = LeftOnly | RightOnly
)

// Pair is a value of a union. The side that has no value holds the zero value.
type Pair[L, R any] struct {
	Left  L
	Right R
	Side  Side
}

// Union yields one point at each time at which either series has one, with what
// both hold from then on.
func Union[L, R any](left Series[L], right Series[R]) Series[Pair[L, R]] {
	return func(yield func(Point[Pair[L, R]]) bool) {
		nextRight, stop := iter.Pull(right)
		defer stop()

		l, r := Point[L]{Hole: true}, Point[R]{Hole: true}
		ahead, more := nextRight()
		for p := range left {
			for ; more && ahead.Time <= p.Time; ahead, more = nextRight() {
				r = ahead
				if r.Time < p.Time && !yield(pairAt(r.Time, l, r)) {
					return
				}
			}
			l = p
			if !yield(pairAt(l.Time, l, r)) {
				return
			}
		}
		for more && yield(pairAt(ahead.Time, l, ahead)) {
			ahead, more = nextRight()
		}
	}
}

func pairAt[L, R any](time int64, l Point[L], r Point[R]) Point[Pair[L, R]] {
	pair := Pair[L, R]{Left: l.Value, Right: r.Value}
	if !l.Hole {
		pair.Side |= LeftOnly
	}
	if !r.Hole {
		pair.Side |= RightOnly
	}
	return Point[Pair[L, R]]{Time: time, Value: pair, Hole: pair.Side == 0}
}

// Combine is the union of two series of one type: both(left, right) where both
// have a value, and elsewhere the value of the one that has.
func Combine[V any](left, right Series[V], both func(left, right V) V) Series[V] {
	return func(yield func(Point[V]) bool) {
		for p := range Union(left, right) {
			value := p.Value.Left
			switch p.Value.Side {
			case Both:
				value = both(value, p.Value.Right)
			case RightOnly:
				value = p.Value.Right
			case LeftOnly:
			}
			if !yield(Point[V]{Time: p.Time, Value: value, Hole: p.Hole}) {
				return
			}
		}
	}
}
