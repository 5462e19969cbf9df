package buffer

import (
	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// Counts counts the items of one or more queues.
type Counts struct {
	// Waiting items wait to be kept or dropped, and Undelivered ones for the next consumer.
	Waiting, Undelivered int64
}

// Queue is one pipeline's kept items, on their way to its next consumer.
type Queue[N any] struct {
	// Wake gets a value when something is ready.
	Wake chan struct{}

	memory *Memory
	counts *Counts
	ready  map[tenant.ID][]*Item[N]

	// The backlog is what has left the queue, but has not been accepted by the next consumer.
	blocked                    map[tenant.ID]bool
	backlogBytes, backlogItems int64
}

// NewQueue returns an empty queue, whose items count in b.Memory and in counts.
func (b *Buffer[N]) NewQueue(counts *Counts) *Queue[N] {
	return &Queue[N]{
		Wake: make(chan struct{}, 1), memory: &b.Memory, counts: counts, ready: map[tenant.ID][]*Item[N]{}, blocked: map[tenant.ID]bool{},
	}
}

// Owns reports whether an item goes to q if it is kept.
func (q *Queue[N]) Owns(it *Item[N]) bool { return it.scope.group.queue == q }

func (q *Queue[N]) push(it *Item[N]) {
	id := it.scope.group.tenant
	q.ready[id] = append(q.ready[id], it)
	q.counts.Undelivered++
	select {
	case q.Wake <- struct{}{}:
	default:
	}
}

// Ready returns the number of ready items of each tenant.
func (q *Queue[N]) Ready() map[tenant.ID]int {
	counts := make(map[tenant.ID]int, len(q.ready))
	for id, items := range q.ready {
		counts[id] = len(items)
	}
	return counts
}

// Blocked reports whether the next consumer is refusing a tenant.
func (q *Queue[N]) Blocked(id tenant.ID) bool { return q.blocked[id] }

// Take removes a tenant's next items, as many as fit maxBytes but at least one. They count until Free.
func (q *Queue[N]) Take(id tenant.ID, maxBytes int) []*Item[N] {
	ready, n := q.ready[id], 0
	counted := map[*parent[N]]bool{}
	for size := 0; n < len(ready); n++ {
		size += framingBytes + len(ready[n].body)
		for p := ready[n].scope; p != nil && !counted[p]; p = p.resource {
			counted[p] = true
			size += framingBytes + len(p.body)
		}
		if size > maxBytes && n > 0 {
			break
		}
	}
	if q.ready[id] = ready[n:]; n == len(ready) {
		delete(q.ready, id)
	}
	return ready[:n]
}

// Free frees the items that Take returned.
func (q *Queue[N]) Free(taken []*Item[N]) {
	for _, it := range taken {
		q.counts.Undelivered--
		q.memory.dequeue(bodyCost(it.body))
		it.free(q.memory)
	}
	clear(taken) // The queue's array would keep their groups alive.
}

// SetBacklog accounts for the requests that the next consumer has yet to accept.
func (q *Queue[N]) SetBacklog(backlog []outbox.Request) {
	q.memory.dequeue(q.backlogBytes)
	q.memory.free(q.backlogBytes)
	q.counts.Undelivered -= q.backlogItems

	q.backlogBytes, q.backlogItems = 0, 0
	clear(q.blocked)
	for _, request := range backlog {
		q.blocked[request.Tenant] = q.blocked[request.Tenant] || request.Refused
		q.backlogBytes += int64(len(request.Body))
		q.backlogItems += int64(request.Items)
	}
	q.memory.allocate(q.backlogBytes)
	q.memory.enqueue(q.backlogBytes)
	q.counts.Undelivered += q.backlogItems
}

// Discard gives up on all that is ready or in the backlog, and returns the number of items.
func (q *Queue[N]) Discard() int64 {
	lost := q.backlogItems
	q.SetBacklog(nil)
	for _, items := range q.ready {
		lost += int64(len(items))
		q.Free(items)
	}
	clear(q.ready)
	return lost
}
