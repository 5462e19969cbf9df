// Package outbox sends data that has no sender left to retry it, and keeps what the next
// consumer refuses for now. Each tenant has a queue and a goroutine of its own, so that
// one tenant's backend cannot delay another's.
package outbox

import (
	"context"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// maxDecoded caps the requests that wait as pdata too, which spares the usual one its unmarshalling.
const maxDecoded = 4

// Route connects an Outbox to the next consumer of one signal.
type Route[T any] struct {
	Consume   func(context.Context, T) error
	Marshal   func(T) ([]byte, error)
	Unmarshal func([]byte) (T, error)
	// Count returns the number of points, spans or records.
	Count func(T) int
	// RetryPart returns the part of a request that an error asks for again, if it names one.
	RetryPart func(error) (T, bool)
}

// Request is one request, as it waits in the backlog.
type Request struct {
	Tenant tenant.ID
	// Items is the number of points, spans or records in Body.
	Items int
	Body  []byte
	// ID stays the same when part of the request has been accepted.
	ID uint64
	// Refused says that it has been tried, and is to be tried again.
	Refused    bool
	compressed bool
}

// Stats counts items and the bytes that wait. Dropped items were refused for good,
// or by only some of several exporters. The latter count as Sent too.
type Stats struct{ Sent, Dropped, Items, Bytes int64 }

// Outbox delivers each tenant's requests once, unchanged and in order. It never drops for
// lack of room: its owner holds back instead. It is safe for concurrent use.
type Outbox[T any] struct {
	// Changed gets a value when a request has been refused, or has left the backlog.
	Changed chan struct{}

	route  Route[T]
	next   next[T]
	logger *zap.Logger
	ledger *memory.Ledger
	// ctx has no sender's metadata, and ends with Close.
	ctx    context.Context
	cancel context.CancelFunc

	mu     sync.Mutex
	queues map[tenant.ID]*queue[T]
	// held and delayed requests are in no queue yet.
	held, delayed []*waiting[T]
	started       bool
	holding       bool
	decoded       int
	stats         Stats
	// attempted is closed and replaced after each call to the next consumer.
	attempted chan struct{}
}

type waiting[T any] struct {
	Request
	// data, if set, is Body before it was marshalled. It can be used only once,
	// because the next consumer may change or free it even when it fails.
	data *T
}

// New returns an empty Outbox, which sends nothing before Start. The logger should limit its own rate.
func New[T any](route Route[T], logger *zap.Logger) *Outbox[T] {
	o := &Outbox[T]{
		Changed: make(chan struct{}, 1), route: route, logger: logger,
		queues: map[tenant.ID]*queue[T]{}, attempted: make(chan struct{}),
	}
	o.next.consume, o.next.logger = route.Consume, logger
	o.ctx, o.cancel = context.WithCancel(context.Background())
	return o
}

// Start begins to send, to a next consumer that stands for the given number of exporters.
func (o *Outbox[T]) Start(exporters int) {
	o.next.exporters = exporters
	o.mu.Lock()
	defer o.mu.Unlock()
	o.started = true
	o.enqueueHeld()
}

// Forward hands on a sender's data at once. It succeeds if any exporter takes it.
func (o *Outbox[T]) Forward(ctx context.Context, id tenant.ID, data T) error {
	_, err := o.next.call(ctx, id, data)
	return err
}

// Send queues data, which the caller must not use again.
func (o *Outbox[T]) Send(id tenant.ID, data T) {
	request, ok := o.marshal(id, data)
	if !ok {
		return
	}
	if !o.sendDecoded(&waiting[T]{Request: request, data: &data}) {
		o.Restore(request, false)
	}
}

// sendDecoded queues a request with its pdata, and reports false if too many wait before it.
func (o *Outbox[T]) sendDecoded(w *waiting[T]) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if q := o.queues[w.Tenant]; o.decoded >= maxDecoded || q != nil && (len(q.requests) >= maxDecoded || q.requests[0].Refused) {
		return false
	}
	o.decoded++
	o.count(w, 1)
	o.enqueue(w)
	return true
}

// SendLater is Send, but data waits until SendDelayed.
func (o *Outbox[T]) SendLater(id tenant.ID, data T) {
	if request, ok := o.marshal(id, data); ok {
		o.Restore(request, true)
	}
}

// SendDelayed queues what SendLater was given.
func (o *Outbox[T]) SendDelayed() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, w := range o.delayed {
		o.enqueue(w)
	}
	o.delayed = nil
}

// Restore is Send, or if delayed SendLater, for a request that is marshalled already.
func (o *Outbox[T]) Restore(request Request, delayed bool) {
	o.compress(&request)
	w := &waiting[T]{Request: request}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.count(w, 1); delayed {
		o.delayed = append(o.delayed, w)
	} else {
		o.enqueue(w)
	}
}

// Hold keeps back all that is queued from now until Resume. Earlier requests go on.
func (o *Outbox[T]) Hold() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.holding = true
}

// Resume undoes Hold.
func (o *Outbox[T]) Resume() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.holding = false
	o.enqueueHeld()
}

func (o *Outbox[T]) enqueueHeld() {
	held := o.held
	o.held = nil
	for _, w := range held {
		o.enqueue(w)
	}
}

// Backlog returns all that has not been delivered, each tenant's in order.
func (o *Outbox[T]) Backlog() (backlog []Request) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var all []*waiting[T]
	for _, q := range o.queues {
		all = append(all, q.requests...)
	}
	for _, w := range slices.Concat(all, o.held, o.delayed) {
		backlog = append(backlog, w.Request)
	}
	return backlog
}

// OverShare returns the tenants that must hold back: once the backlog has reached
// capacity, those that have an even share of it or more.
func (o *Outbox[T]) OverShare(capacity int64) map[tenant.ID]bool {
	if o.Stats().Bytes < capacity {
		return nil
	}
	bytes, over := map[tenant.ID]int64{}, map[tenant.ID]bool{}
	for _, request := range o.Backlog() {
		bytes[request.Tenant] += int64(len(request.Body))
	}
	for id, used := range bytes {
		if used >= capacity/int64(len(bytes)) {
			over[id] = true
		}
	}
	return over
}

// Stats returns the current counts.
func (o *Outbox[T]) Stats() Stats {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.stats
}

// count adds a request to the backlog's figures, or with a sign of -1 takes it out.
func (o *Outbox[T]) count(w *waiting[T], sign int64) {
	o.stats.Items += sign * int64(w.Items)
	o.stats.Bytes += sign * int64(len(w.Body))
	if o.ledger != nil {
		o.ledger.Of(w.Tenant).ListBacklog(sign * int64(len(w.Body)))
	}
}

func (o *Outbox[T]) marshal(id tenant.ID, data T) (Request, bool) {
	items := o.route.Count(data)
	body, err := o.route.Marshal(data)
	if err != nil {
		o.drop(items, err)
	}
	return Request{Tenant: id, Items: items, Body: body, ID: xxhash.Sum64(body)}, err == nil
}

func (o *Outbox[T]) drop(items int, err error) {
	o.logger.Error("Output was refused for good, and is dropped. Check the exporter and its backend.", zap.Int("items", items), zap.Error(err))
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stats.Dropped += int64(items)
}
