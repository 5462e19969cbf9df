package topk

import "github.com/otelsketch/otelsketch/internal/cms"

// Merge adds other's stream, with each of its weights multiplied by weight, and
// leaves other alone. It refuses a sketch whose Count-Min has other dimensions,
// and then changes nothing.
func (s *Sketch) Merge(other *Sketch, weight float64) error {
	if !cms.IsWeight(weight) {
		return nil
	}
	// Newcomers need the bounds that s gave them before the Count-Mins merge.
	var newcomers []entry
	for _, slot := range other.tracked() {
		if e := other.entries[slot]; s.find(e.hash, e.key) == noSlot {
			e.lower, e.upper = weight*e.lower, weight*e.upper+s.outside.Estimate(e.hash)
			newcomers = append(newcomers, e)
		}
	}
	if err := s.outside.Merge(other.outside, weight); err != nil {
		return err
	}
	for _, slot := range s.tracked() {
		e := &s.entries[slot]
		lower, upper := other.bounds(e.hash, e.key)
		e.lower += weight * lower
		e.upper += weight * upper
	}
	for _, e := range newcomers {
		s.insert(e.hash, e.key, e.lower, e.upper)
	}
	s.floor += weight * other.floor
	s.slack += weight * other.slack
	s.total += weight * other.total
	s.Shrink(s.capacity)
	return nil
}

// MergeList adds a stream that is known only by its ranking: what Top and Total
// returned for it. The keys of items are distinct. It takes time in proportion to
// len(items), whatever the size of s.
func (s *Sketch) MergeList(items []Item, unlistedMax, total float64) {
	unlistedMax = weightOrZero(unlistedMax)
	s.slack += unlistedMax
	s.total += weightOrZero(total)

	key := make([]byte, 0, 256)
	for _, item := range items {
		if cms.IsWeight(item.Upper) {
			key = append(key[:0], item.Key...)
			// Through slack, every key has been granted unlistedMax already.
			s.add(key, min(weightOrZero(item.Lower), item.Upper), max(item.Upper-unlistedMax, 0))
		}
	}
}

func weightOrZero(w float64) float64 {
	if cms.IsWeight(w) {
		return w
	}
	return 0
}
