// Package buffer holds spans and log records, as OTLP bytes, from their arrival until they are
// dropped or delivered. It decides nothing, and is not safe for concurrent use.
//
//	        Add               Keep                Take, Free
//	Group ──────► waiting ───────────► in a Queue ───────────► gone
//	                 └────────────────────────────────────────► gone
//	                                  Drop
package buffer

import (
	"container/list"
	"iter"
	"maps"
	"time"
)

// TraceKey identifies one tenant's trace.
type TraceKey struct{ High, Low uint64 }

// Item is one span or log record. N is what the buffer's user notes on it.
type Item[N any] struct {
	Trace TraceKey
	Note  N

	waiting bool
	// body is the item alone, as OTLP bytes.
	body  []byte
	scope *parent[N]
	// older and newer link the items that wait for one trace.
	older, newer *Item[N]
}

// Deadline returns the end of the item's wait.
func (it *Item[N]) Deadline() time.Time { return it.scope.group.deadline }

// Buffer holds the items that wait. The zero value is empty.
type Buffer[N any] struct {
	Memory Memory
	// groups has those with waiting items, oldest first.
	groups list.List
	// newest has the last item to wait for each trace, and peak is the greatest length that it has had.
	newest map[TraceKey]*Item[N]
	peak   int
}

// Add starts the wait of a group's items. Deadlines must not fall from one call to the next.
func (b *Buffer[N]) Add(g *Group[N], deadline time.Time) {
	if b.newest == nil {
		b.newest = map[TraceKey]*Item[N]{}
	}
	g.deadline, g.place = deadline, b.groups.PushBack(g)
	g.waiting, g.held = len(g.Items), len(g.Items)
	g.queue.counts.Waiting += int64(len(g.Items))
	b.Memory.allocate(g.overhead)
	for i := range g.Items {
		it := &g.Items[i]
		b.Memory.allocate(bodyCost(it.body))
		if it.waiting, it.older = true, b.newest[it.Trace]; it.older != nil {
			it.older.newer = it
		}
		b.newest[it.Trace] = it
	}
	b.peak = max(b.peak, len(b.newest))
}

// WaitingFor yields the items that wait for a trace, in the order that they came. Each may be kept or dropped meanwhile.
func (b *Buffer[N]) WaitingFor(trace TraceKey) iter.Seq[*Item[N]] {
	return func(yield func(*Item[N]) bool) {
		it := b.newest[trace]
		for it != nil && it.older != nil {
			it = it.older
		}
		for it != nil {
			next := it.newer
			if !yield(it) {
				return
			}
			it = next
		}
	}
}

// Oldest yields the waiting items, oldest first. Each may be kept or dropped meanwhile.
func (b *Buffer[N]) Oldest(yield func(*Item[N]) bool) {
	for place := b.groups.Front(); place != nil; {
		g, _ := place.Value.(*Group[N])
		place = place.Next()
		for !g.Items[g.first].waiting {
			g.first++
		}
		for i := g.first; i < len(g.Items); i++ {
			if it := &g.Items[i]; it.waiting && !yield(it) {
				return
			}
		}
	}
}

// Keep ends an item's wait, and puts it in its queue.
func (b *Buffer[N]) Keep(it *Item[N]) {
	b.endWait(it)
	b.Memory.enqueue(bodyCost(it.body))
	it.scope.group.queue.push(it)
}

// Drop ends an item's wait, and frees it.
func (b *Buffer[N]) Drop(it *Item[N]) {
	b.endWait(it)
	it.free(&b.Memory)
}

// Shrink gives back the memory of the index after a burst, which a Go map never does by itself.
func (b *Buffer[N]) Shrink() {
	if len(b.newest) < b.peak/4 {
		b.newest = maps.Collect(maps.All(b.newest))
		b.peak = len(b.newest)
	}
}

func (b *Buffer[N]) endWait(it *Item[N]) {
	if it.older != nil {
		it.older.newer = it.newer
	}
	switch {
	case it.newer != nil:
		it.newer.older = it.older
	case it.older != nil:
		b.newest[it.Trace] = it.older
	default:
		delete(b.newest, it.Trace)
	}
	it.waiting, it.older, it.newer = false, nil, nil

	g := it.scope.group
	g.queue.counts.Waiting--
	if g.waiting--; g.waiting == 0 {
		b.groups.Remove(g.place)
	}
}

// free lets go of an item's body, and with the last of its group, of the rest.
func (it *Item[N]) free(m *Memory) {
	m.free(bodyCost(it.body))
	it.body = nil
	g := it.scope.group
	if g.held--; g.held == 0 {
		m.free(g.overhead)
	}
}
