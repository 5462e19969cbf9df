package sampling

import (
	"context"
	"sync"

	"go.opentelemetry.io/collector/consumer/consumererror"

	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
)

// Pipeline samples the requests of one pipeline. D is ptrace.Traces or plog.Logs.
type Pipeline[D any] struct {
	sampler *Sampler
	kind    buffer.Signal
	signal  signal[D]
	route   outbox.Route[D]
	finder  finder
	// requests holds scratch space for reuse.
	requests sync.Pool
	// queue is guarded by the sampler's lock.
	queue *buffer.Queue[decision]
	delivery[D]
}

// request is the scratch space of one call to Consume.
type request struct {
	reader
	tenant tenant.ID
	// state is nil if nothing is remembered of the request.
	state *tenantState

	decisions               Decisions
	kept, waiting, archived int
	// tracked says that its items have counted in their sessions, and thinned that some record that.
	tracked, thinned bool
	// triggeredBefore is the sampler's count of that name, before any item was decided.
	triggeredBefore int64
}

func newPipeline[D any](s *Sampler, kind buffer.Signal, sig signal[D], route outbox.Route[D]) *Pipeline[D] {
	p := &Pipeline[D]{
		sampler: s, kind: kind, signal: sig, route: route,
		finder: newFinder(&s.policy, kind == buffer.Logs),
	}
	route.Unmarshal = p.unmarshal
	p.outbox = outbox.New(route, s.logger)
	s.pipelines[kind]++
	return p
}

// Consume forwards what is kept of data, and holds what must wait. It changes
// data, and keeps no reference to it. It is safe for concurrent use.
//
// After a retryable error nothing of the request is held, and the sender may try
// again with the same bytes or with data itself: each kept item goes out once.
func (p *Pipeline[D]) Consume(ctx context.Context, data D) error {
	r, reused := p.requests.Get().(*request)
	if !reused {
		r = new(request)
	}
	defer p.requests.Put(r)
	*r = request{reader: reader{policy: &p.sampler.policy, finder: &p.finder, items: r.items[:0], keys: r.keys[:0], links: r.links[:0]}}
	p.signal.read(data, &r.reader)
	p.sampler.judge(ctx, r)
	// These would keep data alive in the pool.
	r.resource = findings{}
	clear(r.keys)

	var err error
	if r.waiting+r.archived == 0 && !r.thinned {
		p.signal.filter(data, r.items, keptNow)
		err = p.forward(ctx, data, r)
	} else {
		err = p.split(ctx, data, r)
	}
	if !outbox.Retryable(err) {
		p.sampler.count(p.kind, &r.decisions)
	} else if r.tracked {
		p.sampler.untrack(r)
	}
	return err
}

// split forwards a copy of the kept items, and holds the others unless the
// sender is to try again. data stays whole until then: had the held items
// been taken out, a sender that retries with it would lose them.
func (p *Pipeline[D]) split(ctx context.Context, data D, r *request) error {
	s := p.sampler
	if r.waiting > 0 {
		if room := s.roomFor(p.queue, r.tenant); room == noRoom || room == roomAfterDelivery && !p.deliverOwn(ctx, r.tenant) {
			return s.refuse(r.waiting)
		}
	}
	var err error
	if r.kept > 0 {
		kept := p.signal.empty()
		p.signal.copyTo(kept, data, r.items, keptNow)
		err = p.forward(ctx, kept, r)
	}
	if outbox.Retryable(err) {
		return p.signal.askAgainFor(err, func(dest D) { p.signal.copyTo(dest, data, r.items, held) })
	}
	if r.waiting+r.archived == 0 {
		return err
	}

	p.signal.filter(data, r.items, held)
	body, failure := p.route.Marshal(data)
	if failure != nil {
		return consumererror.NewPermanent(failure)
	}
	s.saver.awaitSpill()
	if s.hold(r, buffer.NewGroup(p.queue, r.tenant, body, r.waiting+r.archived)) {
		p.deliverOwn(ctx, r.tenant) // Senders must not outrun the next consumer.
	}
	return err
}

func (p *Pipeline[D]) forward(ctx context.Context, data D, r *request) error {
	if r.kept == 0 {
		return nil
	}
	return p.outbox.Forward(ctx, r.tenant, data)
}
