package buffer

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// spill is the look-back's part in storage. Each sealed block's data is written once, to a numbered
// slot. Slots are used again, so that what a crash leaves behind is overwritten in time.
type spill[N any] struct {
	// unstored has the blocks to write, oldest first.
	unstored      []*Block[N]
	unstoredBytes int64
	unsaved       []*Block[N]
	// Slots below next are in use, free, or stale and waiting to be emptied.
	free, stale []int
	next        int
}

// storedBlock is a block's place in storage.
type storedBlock struct {
	slot int
	// awaited says that it is in unstored, and unsaved that it is listed as changed.
	awaited, written, unsaved bool
}

func (b *Buffer[N]) awaitStorage(k *Block[N]) {
	if b.Journaled {
		k.stored.awaited, b.spill.unstored = true, append(b.spill.unstored, k)
		b.spill.unstoredBytes += int64(len(k.data))
	}
}

func (b *Buffer[N]) leaveStorage(k *Block[N]) {
	if k.stored.awaited {
		k.stored.awaited = false
		b.spill.unstoredBytes -= int64(len(k.data))
	}
	if k.stored.written {
		b.blockChanged(k)
		b.spill.stale = append(b.spill.stale, k.stored.slot)
	}
	gone := func(blocks []*Block[N]) []*Block[N] {
		for len(blocks) > 0 && (blocks[0] == k || blocks[0].removed) {
			blocks[0], blocks = nil, blocks[1:]
		}
		return blocks
	}
	if b.spill.unstored = gone(b.spill.unstored); k.stored.written {
		s := b.stores[k.tenant]
		s.loaded = gone(s.loaded)
	}
}

func (b *Buffer[N]) blockChanged(k *Block[N]) {
	if k.stored.written && !k.stored.unsaved {
		k.stored.unsaved, b.spill.unsaved = true, append(b.spill.unsaved, k)
	}
}

// ChangeStorage forgets the storage that the look-back was in, if any. What only that had is given up.
func (b *Buffer[N]) ChangeStorage() {
	b.spill = spill[N]{}
	b.Unsaved(false)
	for _, s := range b.stores {
		s.loaded = nil
	}
	for k := range b.blocks {
		if k.stored = (storedBlock{}); k.Spilled() {
			b.giveUp(k)
		} else {
			b.awaitStorage(k)
		}
	}
}

// UnstoredBytes returns the size of the sealed blocks that storage does not have yet.
func (b *Buffer[N]) UnstoredBytes() int64 { return b.spill.unstoredBytes }

// Blob is a block's data, and its place in storage.
type Blob struct {
	Slot int
	ID   uint64
	Data []byte
}

// Blob returns what storage holds of a stored block, and where.
func (k *Block[N]) Blob() Blob { return Blob{k.stored.slot, k.id, k.data} }

// NextToStore returns the oldest block that storage lacks, with a slot for it, or nil. Tell Stored the result.
func (b *Buffer[N]) NextToStore() *Block[N] {
	s := &b.spill
	for len(s.unstored) > 0 && !s.unstored[0].stored.awaited {
		s.unstored[0], s.unstored = nil, s.unstored[1:]
	}
	if len(s.unstored) == 0 {
		return nil
	}
	k := s.unstored[0]
	if last := len(s.free) - 1; last >= 0 {
		k.stored.slot, s.free = s.free[last], s.free[:last]
	} else {
		k.stored.slot = s.next
		s.next++
	}
	return k
}

// Stored takes the result of writing what NextToStore returned.
func (b *Buffer[N]) Stored(k *Block[N], written bool) {
	if !written || k.removed {
		b.spill.stale = append(b.spill.stale, k.stored.slot)
		return
	}
	k.stored.awaited, k.stored.written = false, true
	b.spill.unstoredBytes -= int64(len(k.data))
	s := b.stores[k.tenant]
	s.loaded = append(s.loaded, k)
	b.blockChanged(k)
}

// StaleSlots returns the slots to empty. They are used again from the next call of NextToStore on.
func (b *Buffer[N]) StaleSlots() []int {
	stale := b.spill.stale
	b.spill.free, b.spill.stale = append(b.spill.free, stale...), nil
	return stale
}

// UnsavedBlocks is Unsaved for the blocks whose data is stored.
func (b *Buffer[N]) UnsavedBlocks(checkpoint bool) []*Block[N] {
	if checkpoint {
		for k := range b.blocks {
			b.blockChanged(k)
		}
	}
	blocks := b.spill.unsaved
	for _, k := range blocks {
		k.stored.unsaved = false
	}
	b.spill.unsaved = nil
	return blocks
}

// Write appends a record of all but the block's data, which replaces any earlier one.
func (k *Block[N]) Write(w *wire.Writer, codec Codec[N]) {
	w.Record(func() {
		w.Fixed(k.id)
		if w.Bool(k.removed); k.removed {
			return
		}
		k.queue.Name.write(w)
		w.Text(string(k.tenant))
		w.Len(k.stored.slot)
		w.Int(int64(k.first))
		w.Int(int64(k.last))
		w.Len(k.items)
		w.Len(len(k.owners))
		for i, owner := range k.owners {
			w.Fixed(owner.Session)
			w.Fixed(owner.Trace)
			claim := k.claimOn(i)
			if w.Bool(claim != nil); claim != nil {
				w.Int(int64(claim.Since))
				codec.write(w, &claim.Note)
			}
		}
	})
}

// maxSlot bounds the list of free slots that a stored number can ask for.
const maxSlot = 1 << 24

// ReadBlock reads what Block.Write wrote.
func (l *Loader[N]) ReadBlock(r state.Record) bool {
	id := r.Fixed()
	if delete(l.blocks, id); r.Bool() {
		return true
	}
	k := &Block[N]{
		id: id, queue: l.buffer.Queue(readName(r)), tenant: tenant.ID(r.Text()), stored: storedBlock{slot: int(r.Uint() % maxSlot), written: true},
		first: time.Duration(r.Int()), last: time.Duration(r.Int()), items: int(uint32(r.Uint())),
	}
	k.owners = make([]Owner, r.Len())
	for i := range k.owners {
		if k.owners[i] = (Owner{Session: r.Fixed(), Trace: r.Fixed()}); k.owners[i] != (Owner{}) {
			k.live++
		}
		if r.Bool() {
			k.setClaim(i, &Claim[N]{Since: time.Duration(r.Int())})
			l.codec.read(r, &k.claims[i].Note)
		}
	}
	if r.Err() == nil {
		l.blocks[id] = k
	}
	return true
}

func (l *Loader[N]) finishBlocks() {
	b, used := l.buffer, map[int]bool{}
	for _, k := range slices.SortedFunc(maps.Values(l.blocks), func(a, b *Block[N]) int { return cmp.Compare(a.last, b.last) }) {
		if k.listed = len(k.claims) > 0; k.listed {
			b.claimed = append(b.claimed, k)
		}
		k.place, used[k.stored.slot] = b.storeOf(k.tenant).blocks.PushBack(k), true
		b.spill.next = max(b.spill.next, k.stored.slot+1)
		b.recount(k)
	}
	for slot := range b.spill.next {
		if !used[slot] {
			b.spill.free = append(b.spill.free, slot)
		}
	}
}
