package sampling

import (
	"container/list"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/sampling/tracestate"
)

// What the structures below cost in bytes, beside the bodies that they hold.
const (
	// heldCost is a held, and its place in the index of traces or in a queue.
	heldCost   = 176
	originCost = 48
	batchCost  = 192
)

// bodyCost allows for the allocator's rounding.
func bodyCost(body []byte) int64 { return int64(len(body) + len(body)/8) }

// held is a span or a log record that waits for its key, or has been kept and
// waits for the next consumer.
type held struct {
	// body is the item alone, as OTLP bytes.
	body  []byte
	scope *origin

	trace trace
	// older and newer link the items that wait for one trace.
	older, newer *held

	// While the item waits, these say what becomes of it if no key comes.
	session session
	verdict verdict
	waiting bool
	passed  tracestate.Bar
}

// origin is a scope or a resource, as OTLP bytes, stored once for its items.
type origin struct {
	body []byte
	// resource is set in a scope.
	resource *origin
	batch    *batch
}

// batch is the held items of one request. An item's body is freed as soon as it
// is dropped or sent, and the rest with the last of them.
type batch struct {
	queue    *queue
	tenant   tenant.ID
	deadline time.Time
	place    *list.Element

	// items[first:] has all that are waiting.
	items []held
	first int
	// waiting counts the items that wait for a key, and live those that have a body.
	waiting, live int
	// overhead is the cost of all but the items' bodies.
	overhead int64
}

func newBatch(q *queue, id tenant.ID, items int) *batch {
	return &batch{queue: q, tenant: id, items: make([]held, 0, items), overhead: int64(batchCost + len(id) + items*heldCost)}
}

func (b *batch) addOrigin(body []byte, resource *origin) *origin {
	b.overhead += originCost + bodyCost(body)
	return &origin{body: body, resource: resource, batch: b}
}

// queue is one lane's kept items, on their way to its next consumer.
type queue struct {
	stats *SignalStats
	ready map[tenant.ID][]*held
	// refused has the tenants whose last release the next consumer has not taken.
	refused map[tenant.ID]bool
	// backlog is the size of those releases.
	backlog int64
	// wake tells the lane that something is ready.
	wake chan struct{}
}
