// Package buffer holds spans and log records, as OTLP bytes, from their arrival until they are
// dropped or delivered. It decides nothing, and is not safe for concurrent use.
//
//	        Add               Keep                Take, Free
//	Group ──────► waiting ───────────► in a Queue ───────────► gone
//	               │ │  Archive           ▲ Claim, Match, Fetch
//	               │ └─────────────► look-back ────────────────► gone
//	               └───────────────────────────────────────────► gone
//	                                  Drop
package buffer

import (
	"container/list"
	"iter"
	"maps"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// TraceKey identifies one tenant's trace.
type TraceKey struct{ High, Low uint64 }

// IsZero reports whether the key stands for no trace.
func (k TraceKey) IsZero() bool { return k == TraceKey{} }

// stage says where an item is. The numbers are stored.
type stage uint8

const (
	waiting stage = iota
	gone
	ready
)

// Item is one span or log record. N is what the buffer's user notes on it.
type Item[N any] struct {
	Trace TraceKey
	Note  N

	stage stage
	// noteChanged says that the stored note is out of date.
	noteChanged bool
	// body is the item alone, as OTLP bytes.
	body  []byte
	scope *parent[N]
	// older and newer link the items that wait for one trace.
	older, newer *Item[N]
}

// Arrived returns the start of the item's wait.
func (it *Item[N]) Arrived() time.Duration { return it.scope.group.arrived }

// Tenant returns the tenant that sent the item.
func (it *Item[N]) Tenant() tenant.ID { return it.scope.group.tenant }

// Queue returns where the item goes if it is kept.
func (it *Item[N]) Queue() *Queue[N] { return it.scope.group.queue }

// Buffer holds the items that wait. Times are on its user's clock. The zero value is empty.
type Buffer[N any] struct {
	Memory Memory
	Counts [Signals]Counts
	// Journaled says that someone calls Unsaved, and so that changes are to be listed.
	Journaled bool

	stores map[tenant.ID]*tenantStore[N]
	// visited is the one that Oldest is in.
	visited *Group[N]
	// newest has the last item to wait for each trace, and peak is the greatest length that it has had.
	newest map[TraceKey]*Item[N]
	peak   int
	queues []*Queue[N]

	lookBack[N]

	lastID      uint64
	checkpoints int
	unsaved     []*Group[N]
}

// tenantStore is one tenant's part of a Buffer. Each list is oldest first.
type tenantStore[N any] struct {
	// groups has those with waiting items, and blocks the look-back's sealed ones.
	groups, blocks list.List
	// loaded has the stored blocks whose data is in memory too.
	loaded []*Block[N]
	// cutAt is the time of the newest item that left the look-back early, if isCut.
	cutAt time.Duration
	isCut bool
}

func (b *Buffer[N]) storeOf(id tenant.ID) *tenantStore[N] {
	s := b.stores[id]
	if s == nil {
		if b.stores == nil {
			b.stores = map[tenant.ID]*tenantStore[N]{}
		}
		s = new(tenantStore[N])
		b.stores[id] = s
	}
	return s
}

// Add starts the wait of a group's items. Times must not fall from one call to the next.
func (b *Buffer[N]) Add(g *Group[N], now time.Duration) {
	if b.newest == nil {
		b.newest = map[TraceKey]*Item[N]{}
	}
	b.lastID++
	g.id, g.arrived, g.checkpoint = b.lastID, now, -1
	cost := int64(0)
	for i := range g.Items {
		it := &g.Items[i]
		if it.stage == gone {
			continue
		}
		g.held++
		cost += bodyCost(it.body)
		if it.stage == waiting {
			g.waiting++
			if it.older = b.newest[it.Trace]; it.older != nil {
				it.older.newer = it
			}
			b.newest[it.Trace] = it
		}
	}
	if g.held == 0 {
		return
	}
	if g.kind = Waiting; g.waiting == 0 {
		g.kind = Undelivered
	}
	b.Memory.Add(g.tenant, g.kind, g.overhead)
	b.Memory.Add(g.tenant, Waiting, cost)
	b.changed(g)
	if g.waiting > 0 {
		g.list = &b.storeOf(g.tenant).groups
		g.place = g.list.PushBack(g)
		g.queue.counts().Waiting += int64(g.waiting)
		b.peak = max(b.peak, len(b.newest))
	}
	for i := 0; g.held > g.waiting && i < len(g.Items); i++ {
		if it := &g.Items[i]; it.stage == ready {
			g.queue.push(it)
		}
	}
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

// Oldest yields a tenant's items that have waited since a time or longer, oldest first. Any
// waiting item may be kept or dropped meanwhile. Calls must not nest.
func (b *Buffer[N]) Oldest(id tenant.ID, until time.Duration) iter.Seq[*Item[N]] {
	return func(yield func(*Item[N]) bool) {
		if s := b.stores[id]; s != nil {
			b.visit(s, until, yield)
		}
	}
}

// Due is Oldest for each tenant in turn.
func (b *Buffer[N]) Due(until time.Duration) iter.Seq[*Item[N]] {
	return func(yield func(*Item[N]) bool) {
		for _, s := range b.stores {
			if !b.visit(s, until, yield) {
				return
			}
		}
	}
}

func (b *Buffer[N]) visit(s *tenantStore[N], until time.Duration, yield func(*Item[N]) bool) (more bool) {
	more = true
	for place := s.groups.Front(); more && place != nil; {
		g, _ := place.Value.(*Group[N])
		if g.arrived > until {
			break
		}
		for g.Items[g.first].stage != waiting {
			g.first++
		}
		// The group keeps its place meanwhile, since the next one may go.
		b.visited = g
		for i := g.first; more && i < len(g.Items); i++ {
			more = g.Items[i].stage != waiting || yield(&g.Items[i])
		}
		if place, b.visited = place.Next(), nil; g.waiting == 0 {
			g.list.Remove(g.place)
		}
	}
	return more
}

// Keep ends an item's wait, and puts it in its queue.
func (b *Buffer[N]) Keep(it *Item[N]) {
	b.endWait(it)
	it.noteChanged = true
	it.Queue().push(it)
}

// NoteChanged tells the buffer that the note of a waiting item has to be saved again.
func (b *Buffer[N]) NoteChanged(it *Item[N]) {
	it.noteChanged = true
	b.changed(it.scope.group)
}

// Drop ends an item's wait, and frees it.
func (b *Buffer[N]) Drop(it *Item[N]) {
	b.endWait(it)
	b.free(it, Waiting)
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
	it.older, it.newer = nil, nil

	g := it.scope.group
	b.changed(g)
	g.queue.counts().Waiting--
	if g.waiting--; g.waiting == 0 && g != b.visited {
		g.list.Remove(g.place)
	}
}

// free lets go of an item's body, and with the last of its group, of the rest.
func (b *Buffer[N]) free(it *Item[N], from Kind) {
	g := it.scope.group
	b.Memory.Add(g.tenant, from, -bodyCost(it.body))
	it.stage, it.body = gone, nil
	b.changed(g)
	if g.held--; g.held == 0 {
		b.Memory.Add(g.tenant, g.kind, -g.overhead)
	}
}
