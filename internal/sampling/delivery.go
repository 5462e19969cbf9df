package sampling

import (
	"context"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/platform/service"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
)

// requestBytes bounds one request of held items, well below gRPC's usual 4 MiB.
// An item that is larger goes alone. A request is also held as pdata while it is
// being sent, so it takes no more than 1/requestsInLimit of max_held_mib.
const (
	requestBytes    = 1 << 20
	requestsInLimit = 64
)

// delivery is the part of a Pipeline that sends held items on, once they have been kept.
type delivery[D any] struct {
	running atomic.Bool
	stop    func()

	// sending guards what follows. It is taken before the sampler's lock.
	sending sync.Mutex
	outbox  *outbox.Outbox[D]
	// unreadable counts the items that never reached the outbox, and lost is
	// how many of those and of the outbox's dropped ones have been counted as lost.
	unreadable, lost int64
}

// Start takes over what a reload left or storage holds, and begins to deliver held items.
func (p *Pipeline[D]) Start(ctx context.Context, host component.Host) error {
	place, wake := service.PlaceOf(host), make(chan struct{}, 1)
	queue, backlog, err := p.sampler.join(ctx, host, buffer.QueueName{Signal: p.kind, Pipeline: place.Key}, wake)
	if err != nil {
		return err
	}
	p.queue = queue
	for _, request := range backlog {
		p.outbox.Restore(request, false)
	}
	p.outbox.Start(place.Exporters)
	p.stop = inBackground(func(stop <-chan struct{}) { p.run(stop, wake) })
	p.running.Store(true)
	return nil
}

// Shutdown sends the held items that have to go, in case no successor comes, and leaves
// it the rest. Other pipelines carry on, with all that this one has learnt.
func (p *Pipeline[D]) Shutdown(ctx context.Context) error {
	if !p.running.Swap(false) {
		return nil
	}
	s := p.sampler
	deadline := s.shutdownDeadline()
	p.stop()
	saved := s.prepareToStop(p.queue, deadline.Add(-lastSaveTime))

	sending, cancel := context.WithDeadline(ctx, deadline.Add(-lastSaveTime))
	defer cancel()
	p.sendReady(func(tenant.ID) bool { return true })
	p.outbox.Close(sending, !saved)
	p.sending.Lock()
	p.account(nil)
	p.sending.Unlock()
	return s.leave(p.queue, deadline)
}

func (p *Pipeline[D]) run(stop, wake <-chan struct{}) {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	for {
		p.deliver(now)
		select {
		case <-stop:
			return
		case <-p.outbox.Changed:
		case <-wake:
		}
	}
}

// deliver sends what is ready, and waits for the next consumer until ctx ends. A tenant stops at its
// first refusal, and the rest of its items stay in the queue, where they take less room than as requests.
func (p *Pipeline[D]) deliver(ctx context.Context) {
	p.sendReady(func(id tenant.ID) bool { return p.outbox.Await(ctx, id, 0) })
}

// deliverOwn is deliver for a sender, who must not wait for another tenant's backend.
// It reports whether the next consumer kept up.
func (p *Pipeline[D]) deliverOwn(ctx context.Context, own tenant.ID) bool {
	keptUp := true
	p.sendReady(func(id tenant.ID) bool {
		if id == own {
			keptUp = p.outbox.Await(ctx, id, 0)
		}
		return id == own && keptUp
	})
	return keptUp
}

func (p *Pipeline[D]) sendReady(mayHaveMore func(tenant.ID) bool) {
	p.sampler.mu.Lock()
	ready := p.queue.Ready()
	p.sampler.mu.Unlock()
	for id, left := range ready {
		for left > 0 && mayHaveMore(id) {
			sent := p.sendNext(id)
			if left -= sent; sent == 0 {
				break
			}
		}
	}
	p.sending.Lock()
	defer p.sending.Unlock()
	p.account(nil)
}

// sendNext sends one request of a tenant's ready items, and returns their number.
func (p *Pipeline[D]) sendNext(id tenant.ID) int {
	p.sending.Lock()
	defer p.sending.Unlock()
	p.sampler.mu.Lock()
	items := p.queue.Take(id, int(min(requestBytes, p.sampler.capacity/requestsInLimit)))
	p.sampler.mu.Unlock()
	if len(items) > 0 {
		p.send(id, items)
		p.account(items)
	}
	return len(items)
}

// send records the sampling of held items, and hands them to the outbox.
func (p *Pipeline[D]) send(id tenant.ID, items []*buffer.Item[decision]) {
	body, items := buffer.Join(items)
	data, err := p.route.Unmarshal(body)
	if err != nil && len(items) > 1 {
		// Halving gives each deeply nested item a request of its own, which the backend may refuse.
		p.send(id, items[:len(items)/2])
		p.send(id, items[len(items)/2:])
		return
	}
	if err != nil {
		data, err = p.signal.unmarshalDeep(body)
	}
	r := reader{policy: &p.sampler.policy, finder: &p.finder, readBack: true, items: make([]item, 0, len(items))}
	if err == nil {
		p.signal.read(data, &r)
	}
	if len(r.items) != len(items) {
		p.sampler.logger.Error("Held items could not be read back, and are dropped. Check the storage's disk.", zap.Error(err))
		p.unreadable += int64(len(items))
		return
	}

	var decisions Decisions
	for i, kept := range items {
		it := &r.items[i]
		if it.decision = kept.Note; it.losesCount() {
			decisions.ForeignRandomness++
		}
		p.sampler.policy.keepOwnKey(it)
	}
	p.signal.filter(data, r.items, keptNow)
	p.outbox.Send(id, data)
	p.sampler.count(p.kind, &decisions)
}

// unmarshal reads all that pdata writes, which is more than pdata reads.
func (p *Pipeline[D]) unmarshal(body []byte) (D, error) {
	if data, err := p.route.Unmarshal(body); err == nil {
		return data, nil
	}
	return p.signal.unmarshalDeep(body)
}

// account frees the items that the outbox has taken, and brings the counts up to date.
func (p *Pipeline[D]) account(taken []*buffer.Item[decision]) {
	lost := p.outbox.Stats().Dropped + p.unreadable
	p.sampler.mu.Lock()
	defer p.sampler.mu.Unlock()
	p.queue.Free(taken)
	p.queue.SetBacklog(p.outbox.Backlog())
	p.sampler.buffer.Counts[p.kind].Lost += lost - p.lost
	p.lost = lost
	p.sampler.fetchMoreIfClaimed()
	p.sampler.buffer.Memory.Report()
}
