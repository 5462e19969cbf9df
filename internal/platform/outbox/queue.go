package outbox

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

const (
	retryInterval = time.Second
	// Close gives up when nothing has been delivered for closeIdleTimeout, or after closeTimeout in all.
	closeIdleTimeout = 5 * time.Second
	closeTimeout     = 15 * time.Second
	// abortTimeout is how long Close then waits for cancelled calls to return.
	abortTimeout = 500 * time.Millisecond
)

// queue is one tenant's requests. It exists, and its goroutine runs, while it has any.
type queue[T any] struct {
	requests []*waiting[T]
	// calling says that the next consumer has the first request now.
	calling bool
	// hurry cuts the wait before a retry short.
	hurry chan struct{}
}

// enqueue needs o.mu.
func (o *Outbox[T]) enqueue(w *waiting[T]) {
	if o.holding || !o.started {
		o.held = append(o.held, w)
		return
	}
	q := o.queues[w.Tenant]
	if q == nil {
		q = &queue[T]{hurry: make(chan struct{}, 1)}
		o.queues[w.Tenant] = q
		go o.deliver(w.Tenant, q)
	}
	q.requests = append(q.requests, w)
}

func (o *Outbox[T]) deliver(id tenant.ID, q *queue[T]) {
	for {
		request, data, open := o.begin(q)
		if !open {
			return
		}
		rest := o.attempt(request, data)
		if more := o.end(id, q, rest); !more {
			return
		}
		if rest != nil {
			select {
			case <-time.After(retryInterval):
			case <-q.hurry:
			case <-o.ctx.Done():
			}
		}
	}
}

// begin returns the request to try next, unless the outbox is closed.
func (o *Outbox[T]) begin(q *queue[T]) (_ Request, data *T, open bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ctx.Err() != nil {
		return Request{}, nil, false
	}
	w := q.requests[0]
	if data, w.data, q.calling = w.data, nil, true; data != nil {
		o.decoded--
	}
	return w.Request, data, true
}

// attempt returns what is left to send of a request, or nil if it is done with.
func (o *Outbox[T]) attempt(request Request, data *T) *Request {
	if data == nil {
		decoded, err := o.unmarshal(&request)
		if data = &decoded; err != nil {
			o.drop(request.Items, err)
			return nil
		}
	}
	partly, err := o.next.call(request.Tenant.Context(o.ctx), request.Tenant, *data)
	if err != nil && !Retryable(err) {
		o.drop(request.Items, err)
		return nil
	}

	var rest *Request
	sent := request.Items
	if err != nil {
		o.logger.Warn("The next consumer refused our output, which waits to be sent again. Check the exporter and the size of its queue.", zap.Error(err))
		rest = o.restOf(request, err)
		sent = max(0, sent-rest.Items)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.stats.Sent += int64(sent); partly {
		o.stats.Dropped += int64(sent)
	}
	return rest
}

// restOf returns the part of a request that err names, or else all of it.
func (o *Outbox[T]) restOf(request Request, err error) *Request {
	if part, named := o.route.RetryPart(err); named && o.route.Count(part) < request.Items && o.route.Count(part) > 0 {
		if rest, ok := o.marshal(request.Tenant, part); ok {
			request.Items, request.Body, request.compressed = rest.Items, rest.Body, false
		}
	}
	o.compress(&request)
	request.Refused = true
	return &request
}

// end puts rest in the place of the first request, and reports whether the queue has any left.
func (o *Outbox[T]) end(id tenant.ID, q *queue[T], rest *Request) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.count(q.requests[0], -1)
	if q.calling = false; rest != nil {
		q.requests[0] = &waiting[T]{Request: *rest}
		o.count(q.requests[0], 1)
		o.dropDecoded(q)
	} else {
		q.requests[0], q.requests = nil, q.requests[1:]
	}
	if len(q.requests) == 0 {
		delete(o.queues, id)
	}
	close(o.attempted)
	o.attempted = make(chan struct{})
	Notify(o.Changed)
	return len(q.requests) > 0
}

// dropDecoded leaves only the bytes of requests that have to wait.
func (o *Outbox[T]) dropDecoded(q *queue[T]) {
	for _, w := range q.requests[:min(len(q.requests), maxDecoded)] {
		if w.data != nil {
			w.data = nil
			o.decoded--
		}
	}
}

// Notify wakes the reader of a channel that has room for one value, and never waits.
func Notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Await waits until a tenant has no more than that many requests queued or one is refused,
// and reports whether it was the former. It gives up when ctx ends.
func (o *Outbox[T]) Await(ctx context.Context, id tenant.ID, requests int) (room bool) {
	o.waitUntil(ctx, func() bool {
		q := o.queues[id]
		room = q == nil || len(q.requests) <= requests && !q.requests[0].Refused
		return room || q.requests[0].Refused
	})
	return room
}

// waitUntil calls done, under o.mu, after each attempt until it reports true or ctx ends.
func (o *Outbox[T]) waitUntil(ctx context.Context, done func() bool) {
	for {
		o.mu.Lock()
		finished, attempted := done(), o.attempted
		o.mu.Unlock()
		if finished {
			return
		}
		select {
		case <-attempted:
		case <-ctx.Done():
			return
		}
	}
}

// Close sends what is queued or delayed, for a limited time, and then stops. Unless persist is set, or
// the next consumer is taking some, as a full queue that drains does, it gives up at a refusal.
// The rest stays in the Backlog.
func (o *Outbox[T]) Close(ctx context.Context, persist bool) {
	o.SendDelayed()
	o.mu.Lock()
	for _, q := range o.queues {
		if !q.calling && q.requests[0].Refused {
			q.requests[0].Refused = false
			Notify(q.hurry)
		}
	}
	sent := o.stats.Sent
	o.mu.Unlock()

	limited, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	idle := time.AfterFunc(closeIdleTimeout, cancel)
	defer idle.Stop()
	o.waitUntil(limited, func() bool {
		if o.stats.Sent > sent {
			sent, persist = o.stats.Sent, true
			idle.Reset(closeIdleTimeout)
		}
		return o.allQueues(func(q *queue[T]) bool { return !persist && !q.calling && q.requests[0].Refused })
	})

	o.cancel()
	aborting, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	o.waitUntil(aborting, func() bool { return o.allQueues(func(q *queue[T]) bool { return !q.calling }) })
}

func (o *Outbox[T]) allQueues(are func(*queue[T]) bool) bool {
	for _, q := range o.queues {
		if !are(q) {
			return false
		}
	}
	return true
}
