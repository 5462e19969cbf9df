package histogram

import (
	"iter"
	"math"
	"slices"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

// Bin is a range of values and the number of observations in it.
type Bin = ddsketch.Bin

// Result is a window converted for output. The zero value is empty, and a Result
// can be resolved again and again.
type Result struct {
	stats   ddsketch.Stats
	options Options
	// layers and overflow are the window's. They are the source of estimate and limits, which are each
	// worked out on first use: output at the sources' own bounds needs no estimate.
	layers                     []layer
	overflow                   *overflowLayers
	estimate                   estimate
	converter                  converter
	limits                     limits
	estimateKnown, limitsKnown bool
	// emitted and total are scratch space.
	emitted, total ddsketch.Sketch
	counts         []uint64
}

// Resolve makes r the result of w, and leaves w alone. w must not change while r is in use.
func (r *Result) Resolve(w *Window, o *Options) {
	r.layers, r.overflow, r.options = r.layers[:0], w.overflow, *o
	r.stats, r.estimateKnown, r.limitsKnown = ddsketch.Stats{}, false, false
	for packed := range w.filled {
		r.layers = slices.Grow(r.layers, 1)[:len(r.layers)+1]
		l := &r.layers[len(r.layers)-1]
		l.unpack(packed, o)
		stats := l.outputStats()
		r.stats.Include(&stats)
	}
	if w.overflow != nil {
		r.stats.Include(&w.overflow.estimate.stats)
	}
}

func (r *Result) estimated() *estimate {
	if !r.estimateKnown {
		r.estimate.converter = &r.converter
		r.estimate.reset(&r.options)
		for i := range r.layers {
			r.estimate.addLayer(&r.layers[i])
		}
		if r.overflow != nil {
			r.estimate.merge(&r.overflow.estimate)
		}
		r.estimateKnown = true
	}
	return &r.estimate
}

func (r *Result) guaranteed() *limits {
	if !r.limitsKnown {
		r.limits.reset()
		for i := range r.layers {
			r.limits.addLayer(&r.layers[i])
		}
		if r.overflow != nil {
			r.limits.addOverflow(r.overflow)
		}
		r.limits.sort()
		r.limitsKnown = true
	}
	return &r.limits
}

// Count returns the number of observations.
func (r *Result) Count() uint64 { return r.stats.Count }

// Sum returns the sum of the observations, estimated for sources that gave none.
func (r *Result) Sum() float64 { return r.stats.Sum }

// HasNegative reports whether any observation is under zero.
func (r *Result) HasNegative() bool { return r.Sum() < 0 || r.estimated().sketch.AtRank(0) < 0 }

// Quantile estimates the observation of the nearest rank, ceil(q Count). It lies within
// QuantileBounds, and is NaN if there are none.
func (r *Result) Quantile(q float64) float64 {
	sketch := &r.estimated().sketch
	v := sketch.AtRank(sketch.NearestRank(q))
	if r.Count() == 0 || !r.estimated().offGrid && sketch.Scale == r.options.Scale {
		return v
	}
	lower, upper, exact := r.limitsOf(q)
	const rounding = 1 + 1e-12
	if ratio := upper.value / lower.value; !exact && ratio > 0 && max(ratio, 1/ratio) <= ddsketch.Edge(1, sketch.Scale)*rounding {
		// The source's bucket is as narrow as a bin, and a bin that straddles it is further off.
		v = ddsketch.Middle(lower.value, upper.value)
	}
	return min(max(v, lower.value), upper.value)
}

// QuantileBounds returns what the source buckets guarantee of the true quantile.
// A bound is infinite if its bucket is open, and NaN if there are no observations.
func (r *Result) QuantileBounds(q float64) (lower, upper float64) {
	if r.Count() == 0 {
		return math.NaN(), math.NaN()
	}
	from, to, _ := r.limitsOf(q)
	if from.open {
		from.value = math.Nextafter(from.value, math.Inf(-1))
	}
	// A source's min or max can cut into the bin whose middle is the estimate.
	v := r.Quantile(q)
	return min(from.value, v), max(to.value, v)
}

func (r *Result) limitsOf(q float64) (lower, upper edge, exact bool) {
	stats := &r.stats
	switch rank := stats.NearestRank(q); {
	case rank == 0 && !stats.LooseMin:
		return edge{value: stats.Min}, edge{value: stats.Min}, true
	case rank == stats.Count-1 && !stats.LooseMax:
		return edge{value: stats.Max}, edge{value: stats.Max}, true
	default:
		lower, upper = r.guaranteed().ofRank(rank)
		return lower, upper, false
	}
}

// Rank estimates the share of the observations at or under v. It is exact at a
// bound that all sources share, and NaN if there are none.
func (r *Result) Rank(v float64) float64 { return float64(r.atOrUnder(v)) / float64(r.Count()) }

// RankBounds returns the least and the greatest share of the observations that
// the source buckets allow at or under v. Both are NaN if there are none.
func (r *Result) RankBounds(v float64) (lower, upper float64) {
	if r.Count() == 0 {
		return math.NaN(), math.NaN()
	}
	fewest, most := r.guaranteed().atOrUnder(v)
	return float64(fewest) / float64(r.Count()), float64(most) / float64(r.Count())
}

func (r *Result) atOrUnder(v float64) uint64 {
	if r.Count() == 0 {
		return 0
	}
	fewest, most := r.guaranteed().atOrUnder(v)
	if fewest == most {
		return most
	}
	return min(max(r.estimated().sketch.Rank(v), fewest), most)
}

// Bins yields the filled bins at full resolution, in ascending order.
func (r *Result) Bins() iter.Seq[Bin] { return r.estimated().sketch.Bins() }
