package histogram

import "math"

// RankBounds returns the least and the greatest share of the observations that
// the source buckets allow at or under v. Both are NaN if there are none.
func (r *Result) RankBounds(v float64) (lower, upper float64) {
	if r.Count() == 0 {
		return math.NaN(), math.NaN()
	}
	fewest, most := r.guaranteed().atOrUnder(v)
	return float64(fewest) / float64(r.Count()), float64(most) / float64(r.Count())
}
