package sampling

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// releaseBytes bounds one released request, well below gRPC's usual 4 MiB.
// An item that is larger goes alone.
const releaseBytes = 1 << 20

// releaser sends a lane's held items on, once they have been kept.
type releaser[D any] struct {
	sampler *Sampler
	signal  signal[D]
	// queue is guarded by the sampler's lock.
	queue *queue

	// ctx has no sender's metadata, and ends when Shutdown runs out of time.
	ctx    context.Context
	cancel context.CancelFunc
	stop   func()

	// sending guards what follows. It is taken before the sampler's lock.
	sending sync.Mutex
	outbox  *outbox.Outbox[D]
	// unreadable counts the items that never reached the outbox.
	unreadable int64
	// parked counts the items in the outbox and lost those given up, as last published.
	parked, lost int64
}

func newReleaser[D any](s *Sampler, stats *SignalStats, sig signal[D], route outbox.Route[D]) *releaser[D] {
	ctx, cancel := context.WithCancel(context.Background())
	return &releaser[D]{
		sampler: s,
		signal:  sig,
		queue:   &queue{stats: stats, ready: map[tenant.ID][]*held{}, refused: map[tenant.ID]bool{}, wake: make(chan struct{}, 1)},
		ctx:     ctx,
		cancel:  cancel,
		stop:    func() {},
		outbox:  outbox.New(route, s.logger),
	}
}

// Start begins to release held items.
func (r *releaser[D]) Start() {
	if r.sampler.policy.wait == 0 {
		return
	}
	var running sync.WaitGroup
	stop := make(chan struct{})
	running.Go(func() { r.run(stop) })
	r.stop = sync.OnceFunc(func() {
		close(stop)
		running.Wait()
	})
}

// Shutdown decides the lane's held items and delivers them, or reports how many
// it could not. Other lanes carry on, with all that this one has learnt.
func (r *releaser[D]) Shutdown(ctx context.Context) error {
	defer r.cancel()
	defer context.AfterFunc(ctx, r.cancel)()
	r.stop()

	s := r.sampler
	s.lock()
	s.room.vacate(r.queue)
	s.mu.Unlock()

	r.sending.Lock()
	defer r.sending.Unlock()
	r.sendReady()
	for drained := true; drained && r.parked > 0; {
		drained = r.outbox.Drain(r.ctx) == nil
		r.publish(nil)
		r.sendReady()
	}
	if lost := r.discard(); lost > 0 {
		return fmt.Errorf("%d held items are lost: the next consumer still refused them at shutdown", lost)
	}
	return nil
}

func (r *releaser[D]) run(stop <-chan struct{}) {
	expiry := time.NewTicker(min(max(r.sampler.policy.wait/10, time.Millisecond), 250*time.Millisecond))
	defer expiry.Stop()
	retry := time.NewTicker(outbox.RetryInterval)
	defer retry.Stop()
	for {
		select {
		case <-stop:
			return
		case <-expiry.C:
			r.sampler.expire()
		case <-retry.C:
			r.retry()
		case <-r.queue.wake:
			r.release()
		}
	}
}

func (r *releaser[D]) release() {
	r.sending.Lock()
	defer r.sending.Unlock()
	r.sendReady()
}

func (r *releaser[D]) retry() {
	r.sending.Lock()
	defer r.sending.Unlock()
	if r.outbox.Retry(r.ctx) {
		r.publish(nil)
		r.sendReady()
	}
}

// sendReady sends what is ready now. A tenant stops at its first refusal, and the
// rest of its items stay in the queue, where they take less room than as requests.
func (r *releaser[D]) sendReady() {
	for id, left := range r.due() {
		for left > 0 {
			items := r.take(id)
			if items == nil {
				break
			}
			r.send(id, items)
			left -= len(items)
		}
	}
}

// due returns the number of ready items of each tenant.
func (r *releaser[D]) due() map[tenant.ID]int {
	r.sampler.mu.Lock()
	defer r.sampler.mu.Unlock()
	due := make(map[tenant.ID]int, len(r.queue.ready))
	for id, items := range r.queue.ready {
		due[id] = len(items)
	}
	return due
}

// take removes one request's worth of a tenant's items from the queue.
func (r *releaser[D]) take(id tenant.ID) []*held {
	r.sampler.mu.Lock()
	defer r.sampler.mu.Unlock()
	if r.queue.refused[id] {
		return nil
	}
	ready, n := r.queue.ready[id], 0
	counted := map[*origin]bool{}
	for size := 0; n < len(ready); n++ {
		size += len(ready[n].body)
		for o := ready[n].scope; o != nil && !counted[o]; o = o.resource {
			counted[o] = true
			size += len(o.body)
		}
		if size > releaseBytes && n > 0 {
			break
		}
	}
	if r.queue.ready[id] = ready[n:]; n == len(ready) {
		delete(r.queue.ready, id)
	}
	return ready[:n]
}

func (r *releaser[D]) send(id tenant.ID, items []*held) {
	data, got := r.signal.unpack(items)
	if got.failure != nil {
		r.sampler.logger.Error("Held items could not be read back, and are dropped. Flatten their attributes before sketch.", zap.Error(got.failure))
		r.unreadable += int64(len(items) - got.items)
	}
	if got.items > 0 {
		r.outbox.Send(r.ctx, id, data, got.items)
	}
	r.sampler.count(r.queue, &got.decisions)
	r.publish(items)
}

// publish frees the items that the outbox has taken, and accounts for its backlog.
func (r *releaser[D]) publish(taken []*held) {
	s, q, stats := r.sampler, r.queue, r.outbox.Stats()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range taken {
		s.room.deliver(h)
	}
	clear(taken) // The queue's array would keep their batches alive.

	clear(q.refused)
	parked := int64(0)
	for _, parcel := range r.outbox.Backlog() {
		q.refused[parcel.Tenant] = true
		parked += int64(parcel.Items)
	}
	s.room.bytes += stats.Bytes - q.backlog
	s.room.undelivered += stats.Bytes - q.backlog
	q.stats.Undelivered += parked - r.parked
	lost := stats.Dropped + r.unreadable
	q.stats.Lost += lost - r.lost
	q.backlog, r.parked, r.lost = stats.Bytes, parked, lost
}

// discard gives up on everything undelivered, and returns the number of items.
func (r *releaser[D]) discard() int64 {
	s, q := r.sampler, r.queue
	s.mu.Lock()
	defer s.mu.Unlock()
	lost := r.parked
	for _, items := range q.ready {
		lost += int64(len(items))
		for _, h := range items {
			s.room.deliver(h)
		}
	}
	clear(q.ready)
	s.room.bytes -= q.backlog
	s.room.undelivered -= q.backlog
	q.stats.Undelivered -= r.parked
	q.stats.Lost += lost
	q.backlog, r.parked = 0, 0
	return lost
}
