// Package ddsketch is the quantile sketch of Masson, Rim and Lee (VLDB 2019) on
// the grid of OpenTelemetry's exponential histogram.
//
// Each quantile is within Accuracy(Scale) of the true one, relatively, whatever
// the data and the order of adding and merging. At its bin limit a sketch gives
// up some of that: see Collapse.
package ddsketch

import "math"

// Collapse says what a sketch gives up when its values span more bins than its limit.
type Collapse uint8

const (
	// CollapseUniform lowers the scale, so every quantile stays within the
	// accuracy of the new one.
	CollapseUniform Collapse = iota
	// CollapseLowest folds the lowest bins together. Quantiles above them keep their accuracy.
	CollapseLowest
	// CollapseHighest folds the highest bins together. Quantiles below them keep their accuracy.
	CollapseHighest
)

// MinBinLimit is the least bin limit: at MinScale it holds every float64.
const MinBinLimit = 6

// Sketch summarises a set of observations in bounded memory. Call Reset before
// first use. It is not safe for concurrent use.
type Sketch struct {
	Histogram
	binLimit int
	collapse Collapse
}

// Reset empties s, keeps its storage, and sets its parameters. binLimit counts
// both signs' bins, with the empty ones between filled ones.
func (s *Sketch) Reset(scale int32, binLimit int, collapse Collapse) {
	s.Stats, s.Scale, s.Zero = Stats{}, scale, 0
	s.Positive.Counts, s.Negative.Counts = s.Positive.Counts[:0], s.Negative.Counts[:0]
	s.binLimit, s.collapse = max(binLimit, MinBinLimit), collapse
}

// Add counts v weight times. It ignores NaN, infinities, and a weight that
// would take the count past MaxCount.
func (s *Sketch) Add(v float64, weight uint64) {
	// Most values are positive, set no record, and have a bin already.
	bits := math.Float64bits(v)
	bin := uint(normalIndex(bits)>>shiftTo(s.Scale) - s.Positive.Offset)
	sum := s.Sum + v*float64(int64(weight))
	if bits-(minNormal+1) < infinity-(minNormal+1) && bin < uint(len(s.Positive.Counts)) &&
		s.spans(v) && sum <= math.MaxFloat64 && s.Fits(weight) {
		s.Positive.Counts[bin] += weight
		s.Count += weight
		s.Sum = sum
		return
	}
	s.addAny(v, weight)
}

func (s *Sketch) addAny(v float64, weight uint64) {
	if weight == 0 || !s.Fits(weight) || !IsFinite(v) {
		return
	}
	s.Include(&Stats{Count: weight, Sum: Finite(v * float64(weight)), Min: v, Max: v})
	if v == 0 {
		s.Zero += weight
		return
	}
	index := Index(math.Abs(v), MaxScale)
	s.AddEvenly(v < 0, index, index, weight)
}

// Merge adds other's observations, and leaves other alone. The scale becomes the
// lower of the two. Merge ignores an other that would take the count past MaxCount.
func (s *Sketch) Merge(other *Histogram) {
	if other.Count == 0 || !s.Fits(other.Count) {
		return
	}
	s.Include(&other.Stats)
	s.Zero += other.Zero
	s.Downscale(other.Scale)
	shift := other.Scale - s.Scale
	positive, negative := other.Positive.span().downscaled(shift), other.Negative.span().downscaled(shift)
	if !s.Positive.span().contains(positive) || negative != noSpan && !s.Negative.span().contains(negative) {
		s.reserve(positive, negative)
		shift = other.Scale - s.Scale
	}
	s.Positive.add(&other.Positive, shift)
	if len(other.Negative.Counts) > 0 {
		s.Negative.add(&other.Negative, shift)
	}
}

// reserve makes room for these bins too, and collapses if they exceed the limit.
func (s *Sketch) reserve(positive, negative span) {
	positive, negative, shift := Limit{s.binLimit, s.collapse}.fit(positive.union(s.Positive.span()), negative.union(s.Negative.span()))
	s.Downscale(s.Scale - shift)
	s.Positive.resize(positive)
	s.Negative.resize(negative)
}

// Limit is the most bins that a sketch may have, and what it gives up for that.
type Limit struct {
	Bins     int
	Collapse Collapse
}

// fit returns the bins that stand for these within the limit, and by how much their scale is lower.
func (l Limit) fit(positive, negative span) (_, _ span, shift int32) {
	switch bins := max(l.Bins, MinBinLimit); l.Collapse {
	case CollapseUniform:
		for positive.len()+negative.len() > bins {
			positive, negative, shift = positive.downscaled(1), negative.downscaled(1), shift+1
		}
	case CollapseLowest:
		positive, negative = favour(positive, negative, bins)
	case CollapseHighest:
		negative, positive = favour(negative, positive, bins)
	}
	return positive, negative, shift
}

// favour fits two sides in limit bins, counted from the far end of the first.
// The second keeps at least a bin, so that no value changes sign.
func favour(kept, other span, limit int) (span, span) {
	if room := limit - min(other.len(), 1); kept.len() > room {
		kept.first = kept.last - int32(room) + 1
	}
	if room := limit - kept.len(); other.len() > room {
		other.last = other.first + int32(room) - 1
	}
	return kept, other
}

// SetBinLimit changes the bin limit, and collapses s if it holds more.
func (s *Sketch) SetBinLimit(binLimit int) {
	s.binLimit = max(binLimit, MinBinLimit)
	s.reserve(noSpan, noSpan)
}
