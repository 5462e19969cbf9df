package sampling

import (
	"context"
	"fmt"
	"sync"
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
	// ctx has no sender's metadata, and ends when Shutdown runs out of time.
	ctx    context.Context
	cancel context.CancelFunc
	stop   func()

	// sending guards what follows. It is taken before the sampler's lock.
	sending sync.Mutex
	outbox  *outbox.Outbox[D]
	// unreadable counts the items that never reached the outbox, and lost is
	// how many of those and of the outbox's dropped ones have been counted as lost.
	unreadable, lost int64
}

// Start begins to deliver held items.
func (p *Pipeline[D]) Start() {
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
	defer p.cancel()
	defer context.AfterFunc(ctx, p.cancel)()
	p.stop()
	p.sampler.decideAllOf(p.queue)

	p.sending.Lock()
	defer p.sending.Unlock()
	p.sendReady()
	for drained := true; drained && len(p.outbox.Backlog()) > 0; {
		drained = p.outbox.Drain(p.ctx) == nil
		p.account(nil)
		p.sendReady()
	}

	p.outbox = outbox.New(p.route, p.sampler.logger)
	s := p.sampler
	p.unreadable, p.lost = 0, 0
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
	retry := time.NewTicker(outbox.RetryInterval)
	defer retry.Stop()
	for {
		select {
		case <-stop:
			return
		case <-expiry.C:
			p.sampler.expire()
		case <-retry.C:
			p.retry()
		case <-p.queue.Wake:
			p.deliver()
		}
	}
}

func (p *Pipeline[D]) deliver() {
	p.sending.Lock()
	defer p.sending.Unlock()
	p.sendReady()
}

func (p *Pipeline[D]) retry() {
	p.sending.Lock()
	defer p.sending.Unlock()
	if p.outbox.Retry(p.ctx) {
		p.account(nil)
		p.sendReady()
	}
}

// sendReady sends what is ready now. A tenant stops at its first refusal, and the
// rest of its items stay in the queue, where they take less room than as requests.
func (p *Pipeline[D]) sendReady() {
	p.sampler.mu.Lock()
	ready := p.queue.Ready()
	p.sampler.mu.Unlock()
	for id, left := range ready {
		for left > 0 {
			items := p.take(id)
			if len(items) == 0 {
				break
			}
			left -= len(items)
			p.send(id, items)
			p.account(items)
		}
	}
}

func (p *Pipeline[D]) take(id tenant.ID) []*buffer.Item[pending] {
	p.sampler.mu.Lock()
	defer p.sampler.mu.Unlock()
	if p.queue.Blocked(id) {
		return nil
	}
	return p.queue.Take(id, requestBytes)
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
	p.outbox.Send(p.ctx, id, data, len(items))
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
