package topk

import (
	"slices"

	"github.com/otelsketch/otelsketch/internal/cms"
)

// Item is a key whose true weight is from Lower to Upper.
type Item struct {
	Key          string
	Lower, Upper float64
}

// Top returns the k tracked keys with the greatest upper bounds, in falling order
// and then by key, and the greatest weight that any other key can have.
func (s *Sketch) Top(k int) (items []Item, unlistedMax float64) {
	slots, unlistedMax := slices.Clone(s.tracked()), s.floor
	if k = max(k, 0); k < len(slots) {
		partition(slots, k, s.heavierFirst)
		slots, unlistedMax = slots[:k], max(unlistedMax, s.entries[slots[k]].upper)
	}
	slices.SortFunc(slots, s.heavierFirst)
	items = make([]Item, len(slots))
	for i, slot := range slots {
		e := &s.entries[slot]
		items[i] = s.item(e.key, e.lower, e.upper)
	}
	return items, saturate(unlistedMax + s.slack)
}

// Estimate returns the bounds of any key, tracked or not.
func (s *Sketch) Estimate(key []byte) Item {
	lower, upper := s.bounds(cms.HashOf(key), key)
	return s.item(key, lower, upper)
}

// CountMinEstimate returns what the Count-Min alone holds for key. That covers the
// time that the key spent outside the table, and no more.
func (s *Sketch) CountMinEstimate(key []byte) float64 { return s.outside.Estimate(cms.HashOf(key)) }

// bounds returns the bounds of any key, slack aside.
func (s *Sketch) bounds(hash cms.Hash, key []byte) (lower, upper float64) {
	if slot := s.find(hash, key); slot != noSlot {
		return s.entries[slot].lower, s.entries[slot].upper
	}
	return 0, s.outside.Estimate(hash)
}

func (s *Sketch) item(key []byte, lower, upper float64) Item {
	upper = saturate(upper + s.slack)
	return Item{Key: string(key), Lower: min(lower, upper), Upper: upper}
}

// PercentileRank returns the percentage of the tracked keys whose upper bound is
// at most that of key: 100 for the heaviest. A key that is not tracked has none.
func (s *Sketch) PercentileRank(key []byte) (percentile float64, tracked bool) {
	slot := s.find(cms.HashOf(key), key)
	if slot == noSlot {
		return 0, false
	}
	atMost := 0
	for _, other := range s.tracked() {
		if s.entries[other].upper <= s.entries[slot].upper {
			atMost++
		}
	}
	return s.percentile(atMost), true
}

// Range returns the tracked keys whose percentile ranks are from fromPercentile to
// toPercentile, both included: in the order of Top if descending, or else reversed.
func (s *Sketch) Range(fromPercentile, toPercentile float64, descending bool) []Item {
	slots := slices.SortedFunc(slices.Values(s.tracked()), s.heavierFirst)
	var items []Item
	var rank float64
	for i, slot := range slots {
		e := &s.entries[slot]
		if i == 0 || e.upper < s.entries[slots[i-1]].upper {
			rank = s.percentile(len(slots) - i)
		}
		if fromPercentile <= rank && rank <= toPercentile {
			items = append(items, s.item(e.key, e.lower, e.upper))
		}
	}
	if !descending {
		slices.Reverse(items)
	}
	return items
}

func (s *Sketch) percentile(keys int) float64 { return 100 * float64(keys) / float64(s.used) }

// Tracked returns the number of keys in the table.
func (s *Sketch) Tracked() int { return s.used }

// Description is the state of a Sketch.
type Description struct {
	// Tracked of the table's Entries are in use.
	Entries, Tracked int
	// UntrackedMax is the greatest weight that a key outside the table can have.
	// While it is 0, every weight is exact.
	UntrackedMax float64
	CountMin     cms.Description
}

// Describe returns the state of s.
func (s *Sketch) Describe() Description {
	return Description{
		Entries:      s.capacity,
		Tracked:      s.used,
		UntrackedMax: saturate(s.floor + s.slack),
		CountMin:     s.outside.Describe(),
	}
}
