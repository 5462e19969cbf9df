package attr

// Table maps IDs to items. An ID is its own hash, so a look-up reads one cache
// line and calls nothing. With a Go map in its place, the benchmark row "Memory of
// 100,000 cumulative explicit streams" takes 44% longer.
// The zero value is empty. It is not safe for concurrent use.
type Table[T any] struct {
	// slots are probed in turn. Their number is a power of two.
	slots []slot[T]
	count int
}

type slot[T any] struct {
	id   ID
	item *T
}

const minSlots = 8

// Len returns the number of items.
func (t *Table[T]) Len() int { return t.count }

// Get returns the item of id, or nil.
func (t *Table[T]) Get(id ID) *T {
	if t.count == 0 {
		return nil
	}
	return t.slots[t.find(id)].item
}

// Home returns a word of the slot where Get will begin, for prefetching.
func (t *Table[T]) Home(id ID) int64 {
	if t.count == 0 {
		return 0
	}
	return int64(t.slots[t.home(id)].id.Lo)
}

func (t *Table[T]) home(id ID) int { return int(id.Lo>>32) & (len(t.slots) - 1) }

// find returns the slot of id, or the empty one where it belongs.
func (t *Table[T]) find(id ID) int {
	i := t.home(id)
	for t.slots[i].id != id && t.slots[i].item != nil {
		i = (i + 1) & (len(t.slots) - 1)
	}
	return i
}

// Put makes item, which is not nil, that of id.
func (t *Table[T]) Put(id ID, item *T) {
	if 4*(t.count+1) > 3*len(t.slots) {
		t.resize(max(2*len(t.slots), minSlots))
	}
	s := &t.slots[t.find(id)]
	if s.item == nil {
		t.count++
	}
	s.id, s.item = id, item
}

// Delete removes the item of id, if there is one.
func (t *Table[T]) Delete(id ID) {
	if t.Get(id) == nil {
		return
	}
	// Later items move up into the gap, unless that would put them before their home.
	gap, mask := t.find(id), len(t.slots)-1
	for i := (gap + 1) & mask; t.slots[i].item != nil; i = (i + 1) & mask {
		if (i-t.home(t.slots[i].id))&mask >= (i-gap)&mask {
			t.slots[gap], gap = t.slots[i], i
		}
	}
	t.slots[gap] = slot[T]{}
	if t.count--; len(t.slots) > minSlots && 8*t.count < len(t.slots) {
		t.resize(len(t.slots) / 2)
	}
}

// IDs returns the IDs of all items, in the order of their slots. Shuffle them before
// filling a table that must grow: in this order they pile up, and take quadratic time.
func (t *Table[T]) IDs() []ID {
	ids := make([]ID, 0, t.count)
	for _, s := range t.slots {
		if s.item != nil {
			ids = append(ids, s.id)
		}
	}
	return ids
}

func (t *Table[T]) resize(slots int) {
	old := t.slots
	t.slots = make([]slot[T], slots)
	for _, s := range old {
		if s.item != nil {
			t.slots[t.find(s.id)] = s
		}
	}
}
