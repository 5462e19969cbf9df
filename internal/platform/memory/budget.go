// Package memory bounds in bytes all the state that components hold, and shares each limit fairly between tenants.
//
// As a budget fills, each kind of state stops growing at a mark of its own, so that what matters least is lost first:
//
//	0%           80%                   85%                  90%             100%
//	 └─ anything ─┴─ no more look-back ─┴─ no more series ───┴─ no more ─────┘
//	                 idle state goes       (overflow series)    streams or waiting items
//
// The marks bind only the tenants that are over their share. What is left above them is for the others.
package memory

import (
	"sync"
	"sync/atomic"
)

// Kind is a kind of state.
type Kind uint8

// The kinds.
const (
	Streams Kind = iota
	Series
	Rankings
	// Backlog is output that the next consumer has yet to accept.
	Backlog
	// Repeats is what recognises a request or a stream that comes again. It belongs to no tenant.
	Repeats
	Waiting
	LookBack
	// Sessions is the traces and sessions that sampling remembers.
	Sessions
	Advisor
	// Kinds is the number of values above.
	Kinds
)

var kinds = [Kinds]struct {
	label string
	// mark is the percentage of the budget at which it stops growing.
	mark int64
	// floor is the percentage of a tenant's share that other kinds cannot take from it.
	floor int64
}{
	Streams: {"streams", 90, 0}, Series: {"series", 85, 25}, Rankings: {"rankings", 85, 10}, Backlog: {"backlog", 100, 0}, Repeats: {"repeats", 100, 0},
	Waiting: {"waiting", 90, 15}, LookBack: {"look_back", 80, 0}, Sessions: {"sessions", 85, 10}, Advisor: {"advisor", 80, 5},
}

// String returns the kind's label in internal metrics.
func (k Kind) String() string { return kinds[k].label }

const (
	// crowdedMark is the percentage of the budget from which idle state is dropped.
	crowdedMark = 80
	// slack is the percentage by which state that is in use may pass its mark before some is given back.
	// Without it, a tenant at the mark would lose some and gain some in every window.
	slack = 2
	// reserve is the most, as a percentage of the budget, that a tenant under its share leaves free for
	// overflow series and for smaller tenants. It leaves half of what it holds, if that is less.
	reserve = 4
	// The budget is this share of the process's memory. Go's garbage collector needs as much again, and requests the rest.
	shareOfProcess = 3
)

// Budget is a number of bytes that some components share. It is safe for concurrent use.
type Budget struct {
	capacity atomic.Int64
	shares   Shares
	// common is the bytes that belong to no tenant.
	common atomic.Int64
}

// NewBudget returns a Budget of its own.
func NewBudget(bytes int64) *Budget {
	b := &Budget{}
	b.capacity.Store(bytes)
	return b
}

type budgetKey struct {
	component string
	mib       int64
}

// budgets is process-wide, because processors and connectors come from different factories.
var budgets sync.Map

// BudgetOf returns the budget of all the parts of a component that has set its size.
// For a size of 0 it returns the one that all other components of the process share.
func BudgetOf(component string, mib int64) *Budget {
	key, bytes := budgetKey{component, mib}, mib<<20
	if mib == 0 {
		key, bytes = budgetKey{}, OfProcess()/shareOfProcess
	}
	stored, _ := budgets.LoadOrStore(key, &Budget{})
	b, _ := stored.(*Budget)
	b.capacity.Store(bytes)
	return b
}

// Capacity returns the size in bytes.
func (b *Budget) Capacity() int64 { return b.capacity.Load() }

// Used returns the bytes that all its components hold.
func (b *Budget) Used() int64 { return b.shares.Used() + b.common.Load() }

// IsCrowded reports whether state that has no more use should go, whoever holds it.
func (b *Budget) IsCrowded() bool { return b.shares.Used() >= b.limit(crowdedMark) }

// limit returns what tenants can use between them, up to a percentage of the budget.
func (b *Budget) limit(percent int64) int64 { return b.capacity.Load()/100*percent - b.common.Load() }
