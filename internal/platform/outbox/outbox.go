// Package outbox sends data that has no sender left to retry it, and keeps
// what the next consumer refuses for now.
package outbox

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

const (
	// Capacity is the size in bytes at which a backlog is Full.
	Capacity = 64 << 20
	// RetryInterval is how often an owner should call Retry.
	RetryInterval = time.Second

	drainRetries = 5
)

// Route connects an Outbox to the next consumer of one signal.
type Route[T any] struct {
	Consume func(context.Context, T) error
	// Mutates says that Consume may change its argument, even when it fails.
	Mutates   bool
	Marshal   func(T) ([]byte, error)
	Unmarshal func([]byte) (T, error)
}

// Request is one request, as it waits in the backlog.
type Request struct {
	Tenant tenant.ID
	// Items is the number of points, spans or records in Body.
	Items int
	Body  []byte
}

// Stats counts items sent, items dropped for good, and bytes waiting.
type Stats struct{ Sent, Dropped, Bytes int64 }

// Outbox delivers each tenant's requests once, unchanged and in order. It never
// drops for lack of room: its owner holds back while it is Full. Full and Stats
// are safe for concurrent use; the rest belongs to one goroutine.
type Outbox[T any] struct {
	route   Route[T]
	logger  *zap.Logger
	backlog []Request
	blocked map[tenant.ID]bool

	sent, dropped, bytes atomic.Int64
}

// New returns an empty Outbox. The logger should limit its own rate.
func New[T any](route Route[T], logger *zap.Logger) *Outbox[T] {
	return &Outbox[T]{route: route, logger: logger, blocked: map[tenant.ID]bool{}}
}

// Send delivers data now, or else queues it.
func (o *Outbox[T]) Send(ctx context.Context, id tenant.ID, data T, items int) {
	switch {
	case o.blocked[id]:
		o.Queue(id, data, items)
	case o.route.Mutates:
		if request, ok := o.marshal(id, data, items); ok && !o.offer(ctx, id, data, items) {
			o.Restore(request)
		}
	case !o.offer(ctx, id, data, items):
		o.Queue(id, data, items)
	}
}

// Queue puts data in the backlog, for the next Retry.
func (o *Outbox[T]) Queue(id tenant.ID, data T, items int) {
	if request, ok := o.marshal(id, data, items); ok {
		o.Restore(request)
	}
}

// Restore puts a request that is already marshalled in the backlog.
func (o *Outbox[T]) Restore(request Request) {
	o.backlog = append(o.backlog, request)
	o.blocked[request.Tenant] = true
	o.bytes.Add(int64(len(request.Body)))
}

// Retry offers the backlog again, each tenant's up to its first refusal, and
// reports whether anything left it.
func (o *Outbox[T]) Retry(ctx context.Context) bool {
	before := len(o.backlog)
	clear(o.blocked)
	o.backlog = slices.DeleteFunc(o.backlog, func(p Request) bool {
		if o.blocked[p.Tenant] {
			return false
		}
		if data, err := o.route.Unmarshal(p.Body); err != nil {
			o.drop(p.Items, err)
		} else if !o.offer(ctx, p.Tenant, data, p.Items) {
			o.blocked[p.Tenant] = true
			return false
		}
		o.bytes.Add(-int64(len(p.Body)))
		return true
	})
	return len(o.backlog) < before
}

// Drain retries for a few seconds, or until ctx ends, and reports what is still undelivered.
func (o *Outbox[T]) Drain(ctx context.Context) error {
	o.Retry(ctx)
	for try := 0; len(o.backlog) > 0 && try < drainRetries && ctx.Err() == nil; try++ {
		select {
		case <-ctx.Done():
		case <-time.After(RetryInterval):
			o.Retry(ctx)
		}
	}
	items := 0
	for _, p := range o.backlog {
		items += p.Items
	}
	if items > 0 {
		return fmt.Errorf("%d items are lost: the next consumer still refused them at shutdown", items)
	}
	return nil
}

// Backlog returns the waiting requests, oldest first. The slice is valid until the next call.
func (o *Outbox[T]) Backlog() []Request { return o.backlog }

// Full reports whether the owner should stop adding.
func (o *Outbox[T]) Full() bool { return o.bytes.Load() >= Capacity }

// Stats returns the current counts.
func (o *Outbox[T]) Stats() Stats {
	return Stats{Sent: o.sent.Load(), Dropped: o.dropped.Load(), Bytes: o.bytes.Load()}
}

// offer reports whether the request is done with: delivered, or refused for good.
func (o *Outbox[T]) offer(ctx context.Context, id tenant.ID, data T, items int) bool {
	err := o.route.Consume(id.Context(ctx), data)
	switch {
	case err == nil:
		o.sent.Add(int64(items))
	case consumererror.IsPermanent(err):
		o.drop(items, err)
	default:
		o.logger.Warn("The next consumer refused our output, which waits to be sent again. Check the exporter and the size of its queue.", zap.Error(err))
		return false
	}
	return true
}

func (o *Outbox[T]) marshal(id tenant.ID, data T, items int) (Request, bool) {
	body, err := o.route.Marshal(data)
	if err != nil {
		o.drop(items, err)
	}
	return Request{Tenant: id, Items: items, Body: body}, err == nil
}

func (o *Outbox[T]) drop(items int, err error) {
	o.dropped.Add(int64(items))
	o.logger.Error("Output was refused for good, and is dropped. Check the exporter and its backend.", zap.Int("items", items), zap.Error(err))
}
