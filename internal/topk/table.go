package topk

import (
	"bytes"
	"slices"

	"github.com/otelsketch/otelsketch/internal/cms"
)

// noSlot stands for a key without an entry.
const noSlot = -1

// cellsPerEntry keeps the index so sparse that most look-ups end at the first cell.
const cellsPerEntry = 4

// entry is a tracked key. Its bounds may reach +Inf, and saturate when they are read.
type entry struct {
	hash         cms.Hash
	lower, upper float64
	key          []byte
}

// table finds entries by key. An entry stays in its slot, and a freed slot keeps
// its key's memory for the next. The zero value is empty. With a Go map as its
// index, the benchmark row "Top-100 add" takes 45% longer.
type table struct {
	entries []entry // by slot
	slots   []int32 // every slot once: first the used ones, then the free
	used    int
	index   []int32 // slot+1 by hash, with linear probing; 0 is an empty cell
	// keyBytes is the capacity of all the keys.
	keyBytes int
}

// tracked returns the slots in use, which the caller may reorder.
func (t *table) tracked() []int32 { return t.slots[:t.used] }

func (t *table) find(hash cms.Hash, key []byte) int {
	if len(t.index) == 0 {
		return noSlot
	}
	mask := cms.Hash(len(t.index) - 1)
	for i := hash & mask; t.index[i] != 0; i = (i + 1) & mask {
		slot := int(t.index[i] - 1)
		if e := &t.entries[slot]; e.hash == hash && bytes.Equal(e.key, key) {
			return slot
		}
	}
	return noSlot
}

// insert gives a slot to a key that has none. reused tells that the slot has had
// weight since the last clearWeights.
func (t *table) insert(hash cms.Hash, key []byte, lower, upper float64) (slot int, reused bool) {
	if t.used == len(t.slots) {
		t.grow()
	}
	slot = int(t.slots[t.used])
	t.used++
	e := &t.entries[slot]
	reused = e.lower > 0
	t.keyBytes -= cap(e.key)
	*e = entry{hash: hash, lower: lower, upper: upper, key: append(e.key[:0], key...)}
	t.keyBytes += cap(e.key)
	t.link(int32(slot))
	return slot, reused
}

func (t *table) grow() {
	t.slots = append(t.slots, int32(len(t.entries)))
	t.entries = append(t.entries, entry{})
	if cellsPerEntry*len(t.entries) > len(t.index) {
		t.index = make([]int32, max(2*len(t.index), cellsPerEntry))
		t.truncate(t.used)
	}
}

func (t *table) link(slot int32) {
	mask := cms.Hash(len(t.index) - 1)
	i := t.entries[slot].hash & mask
	for t.index[i] != 0 {
		i = (i + 1) & mask
	}
	t.index[i] = slot + 1
}

// truncate frees all but the first n tracked slots.
func (t *table) truncate(n int) {
	t.used = n
	clear(t.index)
	for _, slot := range t.tracked() {
		t.link(slot)
	}
}

func (t *table) clearWeights() {
	for i := range t.entries {
		t.entries[i].lower, t.entries[i].upper = 0, 0
	}
}

// heavierFirst orders slots by falling upper bound, and then by key.
func (t *table) heavierFirst(a, b int32) int {
	x, y := &t.entries[a], &t.entries[b]
	return byWeightThenKey(x.upper, y.upper, x, y)
}

func byWeightThenKey(weightX, weightY float64, x, y *entry) int {
	switch {
	case weightX > weightY:
		return -1
	case weightX < weightY:
		return 1
	}
	return bytes.Compare(x.key, y.key)
}

func (t *table) clone() table {
	c := table{entries: slices.Clone(t.entries), slots: slices.Clone(t.slots), used: t.used, index: slices.Clone(t.index)}
	for i := range c.entries {
		c.entries[i].key = slices.Clone(c.entries[i].key)
		c.keyBytes += cap(c.entries[i].key)
	}
	return c
}
