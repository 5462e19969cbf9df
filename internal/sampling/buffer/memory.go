package buffer

import (
	"iter"

	"github.com/otelsketch/otelsketch/internal/platform/memory"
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
	// Traces is the remembered traces, which have a limit of their own.
	Traces
	kinds
)

// Usage is bytes by Kind.
type Usage [kinds]int64

// Total returns the bytes that count against max_held_mib.
func (u Usage) Total() int64 { return u[Waiting] + u[Undelivered] + u[History] + u[Sessions] }

// Memory counts all the bytes that sampling holds, by tenant and by kind. The zero value is empty.
type Memory struct {
	Usage
	tenants map[tenant.ID]*account
	// last spares most calls the map.
	last *account

	// The ledger is told of changes in batches, since its counters are shared between threads.
	ledger  *memory.Ledger
	changed []*account
}

type account struct {
	id              tenant.ID
	usage, reported Usage
	changed         bool
}

// Add counts bytes that a tenant takes, or gives back if they are negative.
func (m *Memory) Add(id tenant.ID, kind Kind, bytes int64) {
	if m.last == nil || m.last.id != id {
		if m.tenants == nil {
			m.tenants = map[tenant.ID]*account{}
		}
		if m.last = m.tenants[id]; m.last == nil {
			m.last = &account{id: id}
			m.tenants[id] = m.last
		}
	}
	m.Usage[kind] += bytes
	m.last.usage[kind] += bytes
	m.touch(m.last)
}

func (m *Memory) touch(a *account) {
	if !a.changed {
		a.changed, m.changed = true, append(m.changed, a)
	}
}

// ReportTo counts all that is held in an empty ledger, from the next Report on.
func (m *Memory) ReportTo(ledger *memory.Ledger) {
	m.ledger = ledger
	for _, a := range m.tenants {
		a.reported = Usage{}
		m.touch(a)
	}
}

// Report brings the ledger up to date.
func (m *Memory) Report() {
	inLedger := [kinds]memory.Kind{Waiting: memory.Waiting, Undelivered: memory.Backlog, History: memory.LookBack, Sessions: memory.Sessions, Traces: memory.Sessions}
	for _, a := range m.changed {
		if a.changed = false; m.ledger != nil && a.usage != a.reported {
			counted := m.ledger.Of(a.id)
			for kind, bytes := range a.usage {
				counted.Add(inLedger[kind], bytes-a.reported[kind])
			}
			a.reported = a.usage
		}
		if a.usage == (Usage{}) {
			delete(m.tenants, a.id)
			m.last = nil
		}
	}
	clear(m.changed)
	m.changed = m.changed[:0]
}

// Of returns one tenant's usage.
func (m *Memory) Of(id tenant.ID) Usage {
	if a := m.tenants[id]; a != nil {
		return a.usage
	}
	return Usage{}
}

// Tenants yields the usage of each tenant that may hold anything.
func (m *Memory) Tenants() iter.Seq2[tenant.ID, Usage] {
	return func(yield func(tenant.ID, Usage) bool) {
		for id, a := range m.tenants {
			if !yield(id, a.usage) {
				return
			}
		}
	}
}
