package spread

import (
	"math"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

// dominance is the share of the doubt about the sum that one bucket must hold
// for the sum to be taken as that bucket's.
const dominance = 0.8

// aim gives a segment its mean if the sum tells it. That matters most when nearly
// everything is in one bucket, where the running total says nothing of the shape.
func (c *curve) aim(sum float64) {
	if g := &c.segments[0]; g.openBelow && g.openAbove {
		mean := sum / float64(g.count)
		if !(mean > 0) {
			mean = 1
		}
		at := min(max(position(mean), g.first), g.last)
		*g = segment{first: at, last: at, count: g.count}
		return
	}
	var leader *segment
	var guesses, doubts, leaderGuess, leaderDoubt float64
	for i := range c.segments {
		g := &c.segments[i]
		lower, upper := value(g.first), value(g.last)
		if g.openAbove {
			upper = 3 * lower // around the mean of its tail
		}
		guess, doubt := (lower+upper)/2*float64(g.count), (upper-lower)*float64(g.count)
		guesses, doubts = guesses+guess, doubts+doubt
		if doubt > leaderDoubt {
			leader, leaderGuess, leaderDoubt = g, guess, doubt
		}
	}
	if leader == nil || leaderDoubt < dominance*doubts || !(sum > 0) {
		return
	}
	// The sum's last digits depend on the order of adding, and must not matter.
	mean := (value(position(sum)) - (guesses - leaderGuess)) / float64(leader.count)
	const margin = 1.01 // for values that all lie on an edge
	if mean > value(leader.first)/margin && mean < value(leader.last)*margin {
		leader.mean = mean
	}
}

func value(position int32) float64 { return ddsketch.Edge(position+1, ddsketch.MaxScale) }

// tilt weights the pieces by a power of their value, so that they have the
// segment's mean. heights is their running total, before and after.
func (g *segment) tilt(heights []float64, start, stride int32) {
	var shares, values [maxPieces + 2]float64
	var below float64
	for i, height := range heights {
		first, last := g.piece(start+int32(i)*stride, stride)
		shares[i], values[i], below = max(height-below, 0), value((first+last)/2), height
	}
	// Each piece gains a factor of e^gain over the one before.
	const maxGain, steps = 4.0, 12
	gain := 0.0
	for step := range steps {
		var total, moment float64
		weight, ratio := 1.0, math.Exp(gain)
		for i := range heights {
			total += shares[i] * weight
			moment += shares[i] * weight * values[i]
			heights[i], weight = total, weight*ratio
		}
		gain += math.Copysign(maxGain/float64(int(2)<<step), g.mean*total-moment)
	}
}
