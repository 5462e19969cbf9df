package sampling

import (
	"context"

	"go.opentelemetry.io/collector/consumer/consumererror"

	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/platform/pool"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// Lane samples the requests of one pipeline. D is ptrace.Traces or plog.Logs.
type Lane[D any] struct {
	sampler  *Sampler
	signal   signal[D]
	next     func(context.Context, D) error
	requests *pool.Of[request]
	*releaser[D]
}

// request is the scratch space of one call to Consume.
type request struct {
	// items has the request's spans or records, in their order.
	items         []item
	decisions     Decisions
	kept, waiting int
}

func newLane[D any](s *Sampler, stats *SignalStats, sig signal[D], route outbox.Route[D]) *Lane[D] {
	return &Lane[D]{
		sampler:  s,
		signal:   sig,
		next:     route.Consume,
		requests: pool.New(func() *request { return new(request) }),
		releaser: newReleaser(s, stats, sig, route),
	}
}

// Consume forwards what is kept of data, and holds what must wait. It changes
// data, and keeps no reference to it. It is safe for concurrent use.
//
// After a retryable error nothing of the request is held, and the sender may try
// again with the same bytes or with data itself: each kept item goes out once.
func (l *Lane[D]) Consume(ctx context.Context, data D) error {
	r := l.requests.Get()
	defer l.requests.Put(r)
	*r = request{items: l.signal.read(data, r.items[:0])}
	id := l.judge(ctx, r)

	var err error
	if r.waiting == 0 {
		l.signal.filter(data, r.items)
		err = l.forward(ctx, data, r)
	} else {
		err = l.split(ctx, id, data, r)
	}
	if !retryable(err) {
		l.sampler.count(l.queue, &r.decisions)
	}
	return err
}

// judge gives each item its verdict, and returns the tenant if items may wait.
func (l *Lane[D]) judge(ctx context.Context, r *request) (id tenant.ID) {
	s, mayWait := l.sampler, false
	if s.policy.wait > 0 {
		id, mayWait = s.tenants.Admit(ctx)
	}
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
	return id
}

// split forwards a copy of the kept items, and holds the waiting ones unless the
// sender is to try again. data stays whole until then: had the waiting items
// been taken out, a sender that retries with it would lose them.
func (l *Lane[D]) split(ctx context.Context, id tenant.ID, data D, r *request) error {
	if err := l.sampler.reserve(l.queue, id, r.waiting); err != nil {
		return err
	}
	var err error
	if r.kept > 0 {
		err = l.forward(ctx, l.signal.copyKept(data, r.items), r)
	}
	if retryable(err) {
		return l.signal.includeWaiting(err, data, r.items)
	}

	b := newBatch(l.queue, id, r.waiting)
	if err := l.signal.pack(data, r.items, l.sampler.mask(id), b); err != nil {
		return consumererror.NewPermanent(err)
	}
	if l.sampler.hold(b) {
		l.release() // Senders must not outrun the next consumer.
	}
	return err
}

func (l *Lane[D]) forward(ctx context.Context, data D, r *request) error {
	if r.kept == 0 {
		return nil
	}
	return l.next(ctx, data)
}

func retryable(err error) bool { return err != nil && !consumererror.IsPermanent(err) }
