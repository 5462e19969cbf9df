package sampling

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
)

// requestBytes bounds one request of held items, well below gRPC's usual 4 MiB.
// An item that is larger goes alone.
const requestBytes = 1 << 20

// delivery is the part of a Pipeline that sends held items on, once they have been kept.
type delivery[D any] struct {
	stop    func()
	stopped atomic.Bool

	// sending guards what follows. It is taken before the sampler's lock.
	sending sync.Mutex
	outbox  *outbox.Outbox[D]
	// unreadable counts the items that never reached the outbox, and lost is
	// how many of those and of the outbox's dropped ones have been counted as lost.
	unreadable, lost int64
}

// Start begins to deliver held items, to a next consumer that stands for that many exporters.
func (p *Pipeline[D]) Start(exporters int) {
	p.outbox.Start(exporters)
	if p.sampler.policy.wait == 0 {
		return
	}
	var running sync.WaitGroup
	stop := make(chan struct{})
	running.Go(func() { p.run(stop) })
	p.stop = sync.OnceFunc(func() {
		close(stop)
		running.Wait()
	})
}

// Shutdown decides the pipeline's held items and delivers them, or reports how many
// it could not. Other pipelines carry on, with all that this one has learnt.
func (p *Pipeline[D]) Shutdown(ctx context.Context) error {
	if p.stopped.Swap(true) {
		return nil
	}
	p.stop()
	p.sampler.decideAllOf(p.queue)
	p.sendReady(func(tenant.ID) bool { return true })
	p.outbox.Close(ctx, true)

	p.sending.Lock()
	defer p.sending.Unlock()
	p.account(nil)
	s := p.sampler
	s.mu.Lock()
	defer s.mu.Unlock()
	if lost := p.queue.Discard(); lost > 0 {
		s.stats[p.kind].Lost += lost
		return fmt.Errorf("%d held items are lost: the next consumer still refused them at shutdown", lost)
	}
	return nil
}

func (p *Pipeline[D]) run(stop <-chan struct{}) {
	expiry := time.NewTicker(min(max(p.sampler.policy.wait/10, time.Millisecond), 250*time.Millisecond))
	defer expiry.Stop()
	now, cancel := context.WithCancel(context.Background())
	cancel()
	for {
		select {
		case <-stop:
			return
		case <-expiry.C:
			p.sampler.expire()
		case <-p.outbox.Changed:
			p.deliver(now)
		case <-p.queue.Wake:
			p.deliver(now)
		}
	}
}

// deliver sends what is ready, and waits for the next consumer until ctx ends. A tenant stops at its
// first refusal, and the rest of its items stay in the queue, where they take less room than as requests.
func (p *Pipeline[D]) deliver(ctx context.Context) {
	p.sendReady(func(id tenant.ID) bool { return p.outbox.Await(ctx, id, 0) })
}

func (p *Pipeline[D]) sendReady(hasRoom func(tenant.ID) bool) {
	p.sampler.mu.Lock()
	ready := p.queue.Ready()
	p.sampler.mu.Unlock()
	for id, left := range ready {
		for left > 0 && hasRoom(id) {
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
	items := p.queue.Take(id, requestBytes)
	p.sampler.mu.Unlock()
	if len(items) > 0 {
		p.send(id, items)
		p.account(items)
	}
	return len(items)
}

// send records the sampling of held items, and hands them to the outbox.
func (p *Pipeline[D]) send(id tenant.ID, items []*buffer.Item[pending]) {
	body, items := buffer.Join(items)
	data, err := p.route.Unmarshal(body)
	switch {
	case err != nil && len(items) > 1:
		// pdata writes deeper nesting than it reads. Halving finds the items that have it.
		p.send(id, items[:len(items)/2])
		p.send(id, items[len(items)/2:])
		return
	case err != nil:
		p.sampler.logger.Error("Held items could not be read back, and are dropped. Flatten their attributes before sketch.", zap.Error(err))
		p.unreadable++
		return
	}

	r := reader{policy: &p.sampler.policy, finder: &p.finder, items: make([]item, 0, len(items))}
	p.signal.read(data, &r)
	var decisions Decisions
	for i, held := range items {
		it := &r.items[i]
		if it.session, it.verdict = held.Note.session, held.Note.verdict; it.losesCount() {
			decisions.ForeignRandomness++
		}
	}
	p.signal.filter(data, r.items, keptNow)
	p.outbox.Send(id, data)
	p.sampler.count(p.kind, &decisions)
}

// account frees the items that the outbox has taken, and brings the counts up to date.
func (p *Pipeline[D]) account(taken []*buffer.Item[pending]) {
	lost := p.outbox.Stats().Dropped + p.unreadable
	p.sampler.mu.Lock()
	defer p.sampler.mu.Unlock()
	p.queue.Free(taken)
	p.queue.SetBacklog(p.outbox.Backlog())
	p.sampler.stats[p.kind].Lost += lost - p.lost
	p.lost = lost
}
