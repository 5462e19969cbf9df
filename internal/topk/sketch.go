// Package topk finds the heaviest keys of a weighted stream in fixed memory.
//
// Sketch ranks keys, with bounds that always hold: a listed key's true weight is
// within its bounds, and any other key's is at most the reported maximum. Keeper
// chooses, window after window, the keys that deserve a series of their own.
//
// The method is Space-Saving (Metwally, Agrawal and El Abbadi, 2005) behind a
// Count-Min filter. A table counts the likely winners exactly from when they
// enter it. Other keys count in the Count-Min, and enter once their estimate
// passes the floor: the greatest weight that any of them can have. A full table
// drops its lighter half into the Count-Min, which raises the floor.
//
// Weights that are not finite and positive are ignored. Sums are exact for whole
// numbers below 2^53, round as float64 does otherwise, and saturate at
// math.MaxFloat64. The same calls give the same results in every process. Nothing
// here is safe for concurrent use.
package topk

import (
	"math"

	"github.com/otelsketch/otelsketch/internal/cms"
)

// Size is the most that a Sketch grows to.
type Size struct {
	// Entries is the size of the table. Up to that many keys, all weights are exact.
	Entries int
	// Width and Depth are those of the Count-Min.
	Width, Depth int
}

// SizeFor returns a size that finds the k heaviest keys of a long-tailed stream.
func SizeFor(k int) Size {
	// A small k needs more than its share: the tail is as long as for any other.
	k = max(k, 32)
	return Size{Entries: 8 * k, Width: 96 * k, Depth: 2}
}

// Sketch ranks keys by their total weight.
type Sketch struct {
	table
	capacity int
	// pinned is the number of leading tracked slots that are never freed.
	pinned int
	// outside bounds the weight of each key that is not in the table, and floor
	// bounds outside.
	outside *cms.Sketch
	floor   float64
	// slack is a part of every key's upper bound that is stored only here: what
	// merged lists may have left out, and weight of no known key.
	slack float64
	total float64
}

// New returns an empty Sketch. Its table grows with its keys, and its Count-Min is
// allocated only once the table overflows.
func New(size Size) *Sketch {
	return &Sketch{capacity: max(size.Entries, 1), outside: cms.New(size.Width, size.Depth)}
}

// Add adds weight to key in amortized constant time. It copies key if it keeps it.
func (s *Sketch) Add(key []byte, weight float64) {
	if cms.IsWeight(weight) {
		s.total += weight
		s.add(key, weight, weight)
	}
}

// AddUnknown adds weight that could be any key's.
func (s *Sketch) AddUnknown(weight float64) { s.MergeList(nil, weight, weight) }

// Widen raises every upper bound by weight that counts elsewhere, but could be any key's here.
func (s *Sketch) Widen(weight float64) { s.slack += weightOrZero(weight) }

// add adds to the bounds of key, and returns its slot as insert does, or noSlot.
func (s *Sketch) add(key []byte, lower, upper float64) (slot int, reused bool) {
	hash := cms.HashOf(key)
	if slot = s.find(hash, key); slot != noSlot {
		e := &s.entries[slot]
		e.lower += lower
		e.upper += upper
		return slot, false
	}
	if s.floor > 0 {
		estimate := s.outside.Add(hash, upper, s.floor)
		if estimate <= s.floor {
			return noSlot, false
		}
		upper = estimate
	}
	if s.used >= s.capacity {
		s.Shrink((s.pinned + s.capacity) / 2)
	}
	return s.insert(hash, key, lower, upper)
}

// Shrink keeps only the k keys that Top(k) lists. All bounds still hold.
func (s *Sketch) Shrink(k int) {
	k = max(k, s.pinned)
	if k >= s.used {
		return
	}
	partition(s.tracked()[s.pinned:], k-s.pinned, s.heavierFirst)
	for _, slot := range s.tracked()[k:] {
		e := &s.entries[slot]
		s.outside.Raise(e.hash, saturate(e.upper))
		s.floor = max(s.floor, e.upper)
	}
	s.truncate(k)
}

// Total returns the weight of all keys together.
func (s *Sketch) Total() float64 { return saturate(s.total) }

// Reset empties s and keeps its memory.
func (s *Sketch) Reset() { s.restart(0) }

// restart forgets all weights, and all keys but those of the first pinned slots.
func (s *Sketch) restart(pinned int) {
	s.truncate(pinned)
	s.clearWeights()
	s.outside.Reset()
	s.pinned, s.floor, s.slack, s.total = pinned, 0, 0, 0
}

// Clone returns a copy that shares nothing with s.
func (s *Sketch) Clone() *Sketch {
	c := *s
	c.table, c.outside = s.clone(), s.outside.Clone()
	return &c
}

func saturate(w float64) float64 { return min(w, math.MaxFloat64) }
