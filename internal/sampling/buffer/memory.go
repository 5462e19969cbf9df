package buffer

import (
	"iter"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// What the buffer's structures cost in bytes, beside the bodies that they hold.
const (
	// itemCost is an Item, and its place in the index of traces or in a queue.
	itemCost   = 216
	parentCost = 64
	groupCost  = 192
	// decodedFactor is how much larger a request is as pdata, which it is while the next consumer has it.
	decodedFactor = 3
)

// bodyCost allows for the allocator's rounding.
func bodyCost(body []byte) int64 { return int64(len(body) + len(body)/8) }

// Kind is a use of memory.
type Kind uint8

// The kinds.
const (
	// Waiting is the items that wait for a key, and the bookkeeping of their requests.
	Waiting Kind = iota
	// Undelivered is kept items, which only a next consumer can free.
	Undelivered
	// History is the look-back.
	History
	// Sessions is the remembered sessions.
	Sessions
	kinds
)

// Usage is bytes by Kind.
type Usage [kinds]int64

// Total returns the bytes of all kinds.
func (u Usage) Total() int64 { return u[Waiting] + u[Undelivered] + u[History] + u[Sessions] }

// Memory counts all the bytes that sampling holds, by tenant and by kind. The zero value is empty.
type Memory struct {
	Usage
	tenants map[tenant.ID]*Usage
	// last is the usage of lastID, which spares most calls the map.
	last   *Usage
	lastID tenant.ID
}

// Add counts bytes that a tenant takes, or gives back if they are negative.
func (m *Memory) Add(id tenant.ID, kind Kind, bytes int64) {
	if m.last == nil || m.lastID != id {
		if m.tenants == nil {
			m.tenants = map[tenant.ID]*Usage{}
		}
		if m.last, m.lastID = m.tenants[id], id; m.last == nil {
			m.last = new(Usage)
			m.tenants[id] = m.last
		}
	}
	m.Usage[kind] += bytes
	if m.last[kind] += bytes; m.last[kind] == 0 && *m.last == (Usage{}) {
		delete(m.tenants, id)
		m.last = nil
	}
}

// Of returns one tenant's usage.
func (m *Memory) Of(id tenant.ID) Usage {
	if usage := m.tenants[id]; usage != nil {
		return *usage
	}
	return Usage{}
}

// Tenants yields the usage of each tenant that holds anything.
func (m *Memory) Tenants() iter.Seq2[tenant.ID, Usage] {
	return func(yield func(tenant.ID, Usage) bool) {
		for id, usage := range m.tenants {
			if !yield(id, *usage) {
				return
			}
		}
	}
}
