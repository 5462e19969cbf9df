package buffer

// What the buffer's structures cost in bytes, beside the bodies that they hold.
const (
	// itemCost is an Item, and its place in the index of traces or in a queue.
	itemCost   = 176
	parentCost = 48
	groupCost  = 192
)

// bodyCost allows for the allocator's rounding.
func bodyCost(body []byte) int64 { return int64(len(body) + len(body)/8) }

// Memory counts the bytes of a Buffer and of its queues.
type Memory struct{ total, undelivered int64 }

// Total returns the cost of everything held.
func (m *Memory) Total() int64 { return m.total }

// Undelivered returns the part of Total that only a next consumer can free.
func (m *Memory) Undelivered() int64 { return m.undelivered }

func (m *Memory) allocate(bytes int64) { m.total += bytes }
func (m *Memory) free(bytes int64)     { m.total -= bytes }
func (m *Memory) enqueue(bytes int64)  { m.undelivered += bytes }
func (m *Memory) dequeue(bytes int64)  { m.undelivered -= bytes }
