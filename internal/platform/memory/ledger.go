package memory

import (
	"maps"
	"sync"
	"sync/atomic"

	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// Usage is bytes by Kind.
type Usage [Kinds]int64

// Ledger counts what one part of a component holds of a Budget. It is safe for concurrent use.
type Ledger struct {
	*Budget
	hits, repeats, common atomic.Int64

	mu       sync.Mutex
	accounts map[tenant.ID]*Account
	closed   atomic.Bool
}

// NewLedger returns an empty Ledger.
func (b *Budget) NewLedger() *Ledger { return &Ledger{Budget: b, accounts: map[tenant.ID]*Account{}} }

// Account is one tenant's part of a Ledger. Keep it only while it counts something, or for the length of a request.
type Account struct {
	ledger *Ledger
	share  *Share
	bytes  [Kinds]atomic.Int64
	// listed is backlog that is in no share.
	listed atomic.Int64
}

// Of returns a tenant's Account.
func (l *Ledger) Of(id tenant.ID) *Account {
	share := l.shares.Of(id)
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[id]
	if a == nil || a.share != share {
		l.dropPruned()
		a = &Account{ledger: l, share: share}
		l.accounts[id] = a
	}
	return a
}

// dropPruned follows the budget's own pruning, once there is much to drop.
func (l *Ledger) dropPruned() {
	l.shares.mu.Lock()
	defer l.shares.mu.Unlock()
	if len(l.accounts) > 2*len(l.shares.tenants) {
		maps.DeleteFunc(l.accounts, func(id tenant.ID, a *Account) bool { return l.shares.tenants[id] != a.share })
	}
}

// SetCommon sets the bytes that are in no tenant's share: the kind Repeats, and what is set aside for listed backlog.
func (l *Ledger) SetCommon(repeats, backlog int64) {
	if !l.closed.Load() {
		l.repeats.Store(repeats)
		l.Budget.common.Add(repeats + backlog - l.common.Swap(repeats+backlog))
	}
}

// Close gives all back to the budget. Later changes are ignored.
func (l *Ledger) Close() {
	l.SetCommon(0, 0)
	l.closed.Store(true)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, a := range l.accounts {
		for kind := range a.bytes {
			a.share.Add(-a.bytes[kind].Swap(0))
		}
	}
}

// Usage returns what each tenant holds, for those that hold anything. Repeats are under the empty tenant.
func (l *Ledger) Usage() map[tenant.ID]Usage {
	l.mu.Lock()
	defer l.mu.Unlock()
	usages := map[tenant.ID]Usage{"": {Repeats: l.repeats.Load()}}
	for id, a := range l.accounts {
		usage := usages[id]
		for kind := range usage {
			usage[kind] += a.bytes[kind].Load()
		}
		usage[Backlog] += a.listed.Load()
		usages[id] = usage
	}
	maps.DeleteFunc(usages, func(_ tenant.ID, usage Usage) bool { return usage == Usage{} })
	return usages
}

// Limit returns the use of the whole budget, and the hits of this ledger.
func (l *Ledger) Limit() telemetry.Limit {
	return telemetry.Limit{
		Name: "memory_mib", Used: l.Used(), Capacity: l.Capacity(), Hits: l.hits.Load(), InMiB: true,
		Warning: "The memory for state is used up, so the tenants that hold the most lose attributes, and then points. " +
			"Give the collector more memory, raise limits::memory_mib, or keep fewer attributes.",
	}
}

// Add counts bytes that the tenant takes, or gives back if they are negative.
func (a *Account) Add(kind Kind, bytes int64) {
	if bytes != 0 && !a.ledger.closed.Load() {
		a.bytes[kind].Add(bytes)
		a.share.Add(bytes)
	}
}

// ListBacklog shows backlog under the tenant without charging it. A flush comes and goes
// in moments, and must not push out the very series that it was made from.
func (a *Account) ListBacklog(bytes int64) { a.listed.Add(bytes) }

// Bytes returns what the tenant holds of one kind.
func (a *Account) Bytes(kind Kind) int64 { return a.bytes[kind].Load() }

// Room returns by how many bytes state of a kind may grow. Ask again once that is used: there may be more for a tenant under its share.
func (a *Account) Room(kind Kind) int64 {
	spared := min(a.share.Used()/2, a.ledger.Capacity()/100*reserve)
	return min(a.room(kind, kinds[kind].mark), a.Free()-spared)
}

// IsUnderShare reports whether the tenant is entitled to more of a kind, even if others have yet to give it back.
func (a *Account) IsUnderShare(kind Kind) bool { return a.room(kind, kinds[kind].mark) > 0 }

// Free returns the bytes that are left of the whole budget. It is the bound for what must not be lost
// while there is any room: overflow series, the growth of what is in use, and state that is restored.
func (a *Account) Free() int64 { return a.ledger.Capacity() - a.ledger.Used() }

// Excess returns how many bytes of a kind the tenant must give back, even if they are in use.
func (a *Account) Excess(kind Kind) int64 {
	return max(0, min(-a.room(kind, kinds[kind].mark+slack), a.Bytes(kind)))
}

// Crowded reports whether the tenant should give back what is idle.
func (a *Account) Crowded() bool { return a.share.Room(a.ledger.limit(crowdedMark)) <= 0 }

// Hit counts a time that lack of memory changed what became of some data.
func (a *Account) Hit() { a.ledger.hits.Add(1) }

func (a *Account) room(kind Kind, percent int64) int64 {
	room := a.share.Room(a.ledger.limit(percent))
	if room > 0 {
		return room
	}
	return max(room, (a.share.Used()+room)/100*kinds[kind].floor-a.Bytes(kind))
}
