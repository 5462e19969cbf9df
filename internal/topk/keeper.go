package topk

import (
	"cmp"
	"math"
	"slices"

	"github.com/otelsketch/otelsketch/internal/cms"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

const (
	// decay is the share of a key's decayed weight that the next window inherits.
	decay = 2.0 / 3
	// clearLead is how many times heavier than the window's (k+1)th key a key must
	// be to win whatever came before.
	clearLead = 1.5
	// maxIdleWindows is how long a key without weight is remembered.
	maxIdleWindows = 30
	// usualSlots is how many keys are ranked with no allocation.
	usualSlots = 256
)

// Keeper chooses at most k winning keys in each of a run of windows. Until a window
// closes, each likely winner has a slot, on which the caller hangs its data.
//
// Keys rank by a decayed weight: that of this window plus two thirds of the last
// decayed weight, so near-ties do not churn. But a key more than 1.5 times as heavy
// as this window's (k+1)th always wins; so do all keys, if there are at most k.
// A key's weight is what it gained while it had its slot.
type Keeper struct {
	k      int
	sketch *Sketch
	// past describes the sketch's pinned slots, in their order: winners first.
	past []history
}

// history is what earlier windows know of a key. The zero value is nothing.
type history struct {
	decayed float64
	idle    uint64 // windows since it last had weight
}

type candidate struct {
	history
	slot           int32
	leads, wonLast bool
}

// Winner is a key that won a window, and its slot in that window.
type Winner struct {
	Slot int
	Key  string
}

// NewKeeper returns a Keeper of k winners, or of one if k is less.
func NewKeeper(k int) *Keeper { return &Keeper{k: max(k, 1), sketch: New(SizeFor(k))} }

// Slots returns the number of slots.
func (kp *Keeper) Slots() int { return kp.sketch.capacity }

// Tracked returns the number of slots that are in use.
func (kp *Keeper) Tracked() int { return kp.sketch.used }

// maxRemembered is at least 2k, so that runners-up have a past too. Without one, a
// key slightly heavier than a winner could never overtake it.
func (kp *Keeper) maxRemembered() int { return kp.Slots() / 4 }

// Add adds weight to key and returns its slot, or -1 if it has none. With a weight
// of 0, or any that is ignored, it only looks the key up.
//
// A key can lose its slot during any Add, unless it won the last window. The caller
// learns of that when the slot is given out again, with evicted set: what hangs on
// it by then belongs to no winner.
func (kp *Keeper) Add(key []byte, weight float64) (slot int, evicted bool) {
	if !cms.IsWeight(weight) {
		return kp.sketch.find(cms.HashOf(key), key), false
	}
	return kp.sketch.add(key, weight, weight)
}

// Outsiders returns the slots of the keys that did not win the last window, and would not
// win this one if it closed now. A caller that is short of memory can let go of their data.
func (kp *Keeper) Outsiders() []int {
	var slots []int
	for i, c := range kp.rank(make([]candidate, 0, usualSlots)) {
		if i >= kp.k && !c.wonLast {
			slots = append(slots, int(c.slot))
		}
	}
	return slots
}

// Close ends the window and returns its winners, the best first. A winner may have
// had no weight in it: one that goes quiet keeps its place until others take it,
// or for 30 windows. In the next window, nothing hangs on any slot.
func (kp *Keeper) Close() []Winner {
	ranked := kp.rank(make([]candidate, 0, usualSlots))
	winners := make([]Winner, 0, min(kp.k, len(ranked)))
	kp.past = kp.past[:0]
	for i, c := range ranked {
		kp.sketch.slots[i] = c.slot
		if c.decayed == 0 || i >= kp.maxRemembered() {
			continue
		}
		kp.past = append(kp.past, c.history)
		if i < kp.k {
			winners = append(winners, Winner{Slot: int(c.slot), Key: string(kp.sketch.entries[c.slot].key)})
		}
	}
	kp.sketch.restart(len(kp.past))
	return winners
}

// rank returns all tracked keys, in the storage of all: those to remember come first, and in order.
func (kp *Keeper) rank(all []candidate) []candidate {
	entries := kp.sketch.entries
	all = slices.Grow(all, kp.Tracked())
	for i, slot := range kp.sketch.tracked() {
		var past history
		if i < len(kp.past) {
			past = kp.past[i]
		}
		all = append(all, candidate{history: past.after(entries[slot].lower), slot: slot, wonLast: i < min(len(kp.past), kp.k)})
	}

	bar := clearLead * kp.firstLoserWeight(all)
	for i := range all {
		all[i].leads = entries[all[i].slot].lower > bar
	}
	betterFirst := func(a, b candidate) int {
		switch {
		case a.leads == b.leads:
			return byWeightThenKey(a.decayed, b.decayed, &entries[a.slot], &entries[b.slot])
		case a.leads:
			return -1
		}
		return 1
	}
	remembered := min(kp.maxRemembered(), len(all))
	partition(all, remembered, betterFirst)
	slices.SortFunc(all[:remembered], betterFirst)
	return all
}

// firstLoserWeight returns the window's (k+1)th greatest weight. It reorders all.
func (kp *Keeper) firstLoserWeight(all []candidate) float64 {
	if len(all) <= kp.k {
		return 0
	}
	entries := kp.sketch.entries
	partition(all, kp.k, func(a, b candidate) int { return cmp.Compare(entries[b.slot].lower, entries[a.slot].lower) })
	return entries[all[kp.k].slot].lower
}

// after returns the history once a window has added weight.
func (h history) after(weight float64) history {
	switch {
	case weight > 0:
		return history{decayed: saturate(weight + decay*h.decayed)}
	case h.idle < maxIdleWindows:
		// The least float64 keeps it ahead of the forgotten, whose weight is 0.
		return history{decayed: max(decay*h.decayed, math.SmallestNonzeroFloat64), idle: h.idle + 1}
	}
	return history{}
}

// Encode writes what the next window inherits from those that are closed: a list,
// the best first, of key, decayed weight and idle windows.
func (kp *Keeper) Encode(w *wire.Writer) {
	w.Len(len(kp.past))
	for i, past := range kp.past {
		w.Bytes(kp.sketch.entries[kp.sketch.slots[i]].key)
		w.Float(past.decayed)
		w.Uint(past.idle)
	}
}

// Decode reads into a new Keeper what Encode wrote, with this k or another.
func (kp *Keeper) Decode(r *wire.Reader) {
	for range r.Len() {
		key, past := r.Bytes(), history{decayed: r.Float(), idle: r.Uint()}
		hash := cms.HashOf(key)
		if r.Err() != nil || !cms.IsWeight(past.decayed) || kp.sketch.find(hash, key) != noSlot {
			r.Fail()
			return
		}
		if len(kp.past) < kp.maxRemembered() {
			kp.sketch.insert(hash, key, 0, 0)
			kp.sketch.pinned++
			kp.past = append(kp.past, past)
		}
	}
}
