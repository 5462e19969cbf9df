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
	queue *buffer.Queue[pending]
	delivery[D]
}

// request is the scratch space of one call to Consume.
type request struct {
	reader
	decisions     Decisions
	kept, waiting int
}

func newPipeline[D any](s *Sampler, kind buffer.Signal, sig signal[D], route outbox.Route[D]) *Pipeline[D] {
	p := &Pipeline[D]{
		sampler: s, kind: kind, signal: sig, route: route,
		finder: newFinder(s.policy.keys, kind == buffer.Logs),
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
	*r = request{reader: reader{policy: &p.sampler.policy, finder: &p.finder, items: r.items[:0]}}
	p.signal.read(data, &r.reader)
	r.resource = findings{} // It would keep data alive in the pool.
	id := p.judge(ctx, r)

	var err error
	if r.waiting == 0 {
		p.signal.filter(data, r.items, keptNow)
		err = p.forward(ctx, id, data, r)
	} else {
		err = p.split(ctx, id, data, r)
	}
	if !outbox.Retryable(err) {
		p.sampler.count(p.kind, &r.decisions)
	}
	return err
}

// judge gives each item its verdict, and returns the tenant.
func (p *Pipeline[D]) judge(ctx context.Context, r *request) tenant.ID {
	s := p.sampler
	id, admitted := s.tenants.Admit(ctx)
	mayWait := admitted && s.policy.wait > 0
	if mayWait {
		s.share(s.mask(id), r.items)
	}
	for i := range r.items {
		it := &r.items[i]
		s.policy.judge(it, mayWait)
		if it.waits {
			r.waiting++
			continue
		}
		if it.verdict.reason == MissingKey && s.policy.wait > 0 {
			it.verdict.reason = Early // Its tenant found no room.
		}
		r.decisions.count(it.verdict)
		if it.verdict.keep {
			r.kept++
		}
		if it.losesCount() {
			r.decisions.ForeignRandomness++
		}
	}
	if s.policy.wait == 0 && s.settings.ForExemplars && admitted && r.kept > 0 {
		s.rememberKept(id, r.items)
	}
	return id
}

// split forwards a copy of the kept items, and holds the waiting ones unless the
// sender is to try again. data stays whole until then: had the waiting items
// been taken out, a sender that retries with it would lose them.
func (p *Pipeline[D]) split(ctx context.Context, id tenant.ID, data D, r *request) error {
	room := p.sampler.roomFor(p.queue, id)
	if room == noRoom || room == roomAfterDelivery && !p.deliverOwn(ctx, id) {
		return p.sampler.refuse(r.waiting)
	}
	var err error
	if r.kept > 0 {
		kept := p.signal.empty()
		p.signal.copyTo(kept, data, r.items, keptNow)
		err = p.forward(ctx, id, kept, r)
	}
	if outbox.Retryable(err) {
		return p.signal.askAgainFor(err, func(dest D) { p.signal.copyTo(dest, data, r.items, waiting) })
	}

	group, failure := p.groupOfWaiting(id, data, r)
	if failure != nil {
		return consumererror.NewPermanent(failure)
	}
	if p.sampler.hold(group) {
		p.deliverOwn(ctx, id) // Senders must not outrun the next consumer.
	}
	return err
}

func (p *Pipeline[D]) groupOfWaiting(id tenant.ID, data D, r *request) (*buffer.Group[pending], error) {
	p.signal.filter(data, r.items, waiting)
	body, err := p.route.Marshal(data)
	if err != nil {
		return nil, err
	}
	group, mask, next := buffer.NewGroup(p.queue, id, body, r.waiting), p.sampler.mask(id), 0
	for i := range r.items {
		if it := &r.items[i]; it.waits {
			group.Items[next].Trace = mask.keyOf(&it.traceID)
			group.Items[next].Note = pending{session: it.session, verdict: it.verdict, history: it.history, passed: it.state.PassedThreshold()}
			next++
		}
	}
	return group, nil
}

func (p *Pipeline[D]) forward(ctx context.Context, id tenant.ID, data D, r *request) error {
	if r.kept == 0 {
		return nil
	}
	return p.outbox.Forward(ctx, id, data)
}
