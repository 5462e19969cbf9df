package buffer

import (
	"slices"

	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// Signal tells spans from log records. The numbers are stored.
type Signal uint8

// The signals, and their number.
const (
	Spans Signal = iota
	Logs
	Signals
)

// Counts counts the items of one signal.
type Counts struct {
	// Waiting items wait to be kept or dropped, and Undelivered ones for the next consumer.
	Waiting, Undelivered int64
	// Lost items were kept, but the next consumer never took them.
	Lost int64
}

// QueueName is the same after a reload or a restart.
type QueueName struct {
	Signal   Signal
	Pipeline string
}

// Queue is one pipeline's kept items, on their way to its next consumer.
type Queue[N any] struct {
	Name QueueName
	// Wake gets a value when something is ready. It is nil while no pipeline serves the queue.
	Wake chan struct{}

	buffer *Buffer[N]
	ready  map[tenant.ID][]*Item[N]
	closed bool
	// The backlog is what has left the queue, but has not been accepted by the next consumer.
	backlog, savedBacklog map[tenant.ID][]outbox.Request
}

// Queue returns the queue of a name, which it makes if need be.
func (b *Buffer[N]) Queue(name QueueName) *Queue[N] {
	for _, q := range b.queues {
		if q.Name == name && !q.closed {
			return q
		}
	}
	q := &Queue[N]{Name: name, buffer: b, ready: map[tenant.ID][]*Item[N]{}}
	b.queues = append(b.queues, q)
	return q
}

// Queues returns those that are not closed.
func (b *Buffer[N]) Queues() []*Queue[N] { return slices.Clone(b.queues) }

func (q *Queue[N]) counts() *Counts { return &q.buffer.Counts[q.Name.Signal] }

func (q *Queue[N]) push(it *Item[N]) {
	if q.closed {
		q.counts().Lost++
		q.buffer.free(it, Waiting)
		return
	}
	id, cost := it.Tenant(), bodyCost(it.body)
	q.buffer.Memory.Add(id, Undelivered, cost)
	q.buffer.Memory.Add(id, Waiting, -cost)
	it.stage, q.ready[id] = ready, append(q.ready[id], it)
	q.counts().Undelivered++
	outbox.Notify(q.Wake)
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
func (q *Queue[N]) Blocked(id tenant.ID) bool {
	return len(q.backlog[id]) > 0 && q.backlog[id][0].Refused
}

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
		q.counts().Undelivered--
		q.buffer.free(it, Undelivered)
	}
	clear(taken) // The queue's array would keep their groups alive.
}

// SetBacklog accounts for the requests that the next consumer has yet to accept.
func (q *Queue[N]) SetBacklog(backlog []outbox.Request) {
	q.countBacklog(-1)
	q.backlog = nil
	if len(backlog) > 0 {
		q.backlog = map[tenant.ID][]outbox.Request{}
	}
	for _, request := range backlog {
		q.backlog[request.Tenant] = append(q.backlog[request.Tenant], request)
	}
	q.countBacklog(1)
}

// Backlog returns what SetBacklog was last given, each tenant's in order.
func (q *Queue[N]) Backlog() (backlog []outbox.Request) {
	for _, requests := range q.backlog {
		backlog = append(backlog, requests...)
	}
	return backlog
}

func (q *Queue[N]) countBacklog(sign int64) {
	for id, requests := range q.backlog {
		for _, request := range requests {
			q.buffer.Memory.Add(id, Undelivered, sign*int64(len(request.Body)))
			q.counts().Undelivered += sign * int64(request.Items)
		}
		if first := requests[0]; !first.Refused {
			q.buffer.Memory.Add(id, Undelivered, sign*decodedFactor*int64(len(first.Body)))
		}
	}
}

// Undelivered returns the number of items that are ready or in the backlog.
func (q *Queue[N]) Undelivered() (items int64) {
	for _, request := range q.Backlog() {
		items += int64(request.Items)
	}
	for _, ready := range q.ready {
		items += int64(len(ready))
	}
	return items
}

// Close gives up on all that is undelivered, and on all that is kept from now on. It returns the number of the former.
func (q *Queue[N]) Close() (lost int64) {
	lost = q.Undelivered()
	q.SetBacklog(nil)
	for _, items := range q.ready {
		q.Free(items)
	}
	clear(q.ready)
	q.counts().Lost += lost
	q.closed = true
	q.buffer.SealAll()
	for k := range q.buffer.blocks {
		if k.queue == q {
			q.buffer.remove(k)
		}
	}
	q.buffer.queues = slices.DeleteFunc(q.buffer.queues, func(other *Queue[N]) bool { return other == q })
	return lost
}
