package sampling

import (
	"container/list"
	"maps"
	"time"
)

// room holds items until their trace shows its key or their wait ends, and
// accounts for their memory until they are dropped or delivered.
type room struct {
	memory *memory
	// batches has those with waiting items, oldest first.
	batches list.List
	// newest has the last item to wait for each trace.
	newest map[trace]*held
	// peak is the greatest length that newest has had.
	peak int

	// bytes is the cost of everything held, and undelivered the part of it that
	// only a next consumer can free.
	bytes, undelivered int64
}

// admit takes a batch in. Its traces may have shown their keys since it was judged.
func (r *room) admit(b *batch) {
	b.place = r.batches.PushBack(b)
	b.waiting, b.live = len(b.items), len(b.items)
	b.queue.stats.Waiting += int64(len(b.items))
	r.bytes += b.overhead
	for i := range b.items {
		h := &b.items[i]
		r.bytes += bodyCost(h.body)
		if s := r.memory.find(h.trace); s != nil && s.known {
			r.follow(h, s)
			continue
		}
		h.waiting, h.older = true, r.newest[h.trace]
		if h.older != nil {
			h.older.newer = h
		}
		r.newest[h.trace] = h
	}
	r.peak = max(r.peak, len(r.newest))
}

// settle decides the items that wait for t, in the order that they came.
func (r *room) settle(t trace, s *session) {
	h := r.newest[t]
	if h == nil {
		return
	}
	delete(r.newest, t)
	for h.older != nil {
		h = h.older
	}
	for h != nil {
		next := h.newer
		r.follow(h, s)
		h = next
	}
}

// expire gives up on the items whose wait has ended.
func (r *room) expire(now time.Time) {
	for b := r.oldest(); b != nil && !b.deadline.After(now); b = r.oldest() {
		r.abandonNext(b, MissingKey)
	}
	if len(r.newest) < r.peak/4 { // A map never shrinks by itself.
		r.newest = maps.Collect(maps.All(r.newest))
		r.peak = len(r.newest)
	}
}

// evict gives up on the oldest items, until what is held will be within limit
// once the kept ones among them are delivered. It returns their number.
func (r *room) evict(limit int64) (evicted int64) {
	before := r.undelivered
	for b := r.oldest(); b != nil && r.bytes-(r.undelivered-before) > limit; b = r.oldest() {
		r.abandonNext(b, Early)
		evicted++
	}
	return evicted
}

// vacate gives up on one queue's items, and leaves the others to wait.
func (r *room) vacate(q *queue) {
	for place := r.batches.Front(); place != nil; {
		b := place.Value.(*batch)
		place = place.Next()
		for b.queue == q && b.waiting > 0 {
			r.abandonNext(b, Early)
		}
	}
}

// deliver frees a kept item that has left its queue.
func (r *room) deliver(h *held) {
	h.scope.batch.queue.stats.Undelivered--
	r.undelivered -= bodyCost(h.body)
	r.free(h)
}

func (r *room) oldest() *batch {
	if place := r.batches.Front(); place != nil {
		return place.Value.(*batch)
	}
	return nil
}

// abandonNext decides a batch's first waiting item without a key.
func (r *room) abandonNext(b *batch, reason Reason) {
	for !b.items[b.first].waiting {
		b.first++
	}
	h := &b.items[b.first]
	if h.older != nil {
		h.older.newer = h.newer
	}
	switch {
	case h.newer != nil:
		h.newer.older = h.older
	case h.older != nil:
		r.newest[h.trace] = h.older
	default:
		delete(r.newest, h.trace)
	}
	if r.memory.find(h.trace) == nil {
		r.memory.add(h.trace, &session{}) // So that a key which comes now is known to be late.
	}
	h.verdict.reason = reason
	r.decide(h)
}

func (r *room) follow(h *held, s *session) {
	if s.disowns(h.passed) && h.verdict.rule == recordTraceID {
		h.verdict.reason = LateKey
	} else {
		h.session, h.verdict = *s, s.verdict(TraceKey)
	}
	r.decide(h)
}

// decide ends an item's wait, and carries out its verdict.
func (r *room) decide(h *held) {
	b := h.scope.batch
	h.waiting, h.older, h.newer = false, nil, nil
	if b.waiting--; b.waiting == 0 {
		r.batches.Remove(b.place)
	}
	q := b.queue
	q.stats.Waiting--
	q.stats.count(h.verdict)
	if !h.verdict.keep {
		r.free(h)
		return
	}
	r.undelivered += bodyCost(h.body)
	q.stats.Undelivered++
	q.ready[b.tenant] = append(q.ready[b.tenant], h)
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (r *room) free(h *held) {
	r.bytes -= bodyCost(h.body)
	h.body = nil
	b := h.scope.batch
	if b.live--; b.live == 0 {
		r.bytes -= b.overhead
	}
}
