package cumulative

import (
	"math"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

const (
	// slotBytes is an entry's place in a table, which is on average half full.
	slotBytes = 46
	// Bytes are counted in units of the allocator's smaller size classes.
	chargeUnit = 16
)

// entry is what streams and notes have in common.
type entry struct {
	// seen is when its last point arrived.
	seen   seconds
	tenant tenantSlot
	// charged is the bytes that its tenant is charged for it, in chargeUnits.
	charged uint16
}

func (e *entry) header() *entry { return e }

func (e *entry) bytes() int64 { return int64(e.charged) * chargeUnit }

func sizeOf[T any]() int { return int(reflect.TypeFor[T]().Size()) }

// size returns the bytes that l takes now.
func (l *incarnation) size() int {
	size := sizeOf[incarnation]() + l.histogram.Bytes()
	if tr := l.trial; tr != nil {
		size += sizeOf[trial]() + tr.before.histogram.Bytes() + slotBytes
		for _, held := range tr.held {
			size += sizeOf[[]byte]() + cap(held)
		}
	}
	return size
}

// tenantSlot stands for a tenant in each of its entries. Slot 0 is the tenant with no metadata.
type tenantSlot uint16

type tenantState struct {
	id   tenant.ID
	slot tenantSlot
	// entries counts the streams and notes that name the slot.
	entries atomic.Int64
	// evictedAt is when streams that were in use last had to go, in Unix nanoseconds.
	evictedAt atomic.Int64
	// asked is when a request last came for the tenant. It is guarded by the list's lock.
	asked seconds
}

// tenantList gives out the slots. It is safe for concurrent use.
type tenantList struct {
	mu     sync.Mutex
	byID   map[tenant.ID]*tenantState
	bySlot []*tenantState
	free   []tenantSlot
}

func (l *tenantList) of(id tenant.ID, now seconds) *tenantState {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byID == nil {
		l.bySlot = []*tenantState{{}}
		l.byID = map[tenant.ID]*tenantState{"": l.bySlot[0]}
	}
	state := l.byID[id]
	switch last := len(l.free) - 1; {
	case state != nil:
	case last >= 0:
		state = &tenantState{id: id, slot: l.free[last]}
		l.byID[id], l.bySlot[state.slot], l.free = state, state, l.free[:last]
	case len(l.bySlot) <= math.MaxUint16:
		state = &tenantState{id: id, slot: tenantSlot(len(l.bySlot))}
		l.byID[id], l.bySlot = state, append(l.bySlot, state)
	default:
		state = l.bySlot[0]
	}
	state.asked = max(state.asked, now)
	return state
}

func (l *tenantList) at(slot tenantSlot) *tenantState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bySlot[slot]
}

// inUse frees the slots that nothing has named for a while, and returns the tenants of the rest.
func (l *tenantList) inUse(now seconds) (states []*tenantState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, state := range l.byID {
		if state.slot != 0 && state.entries.Load() == 0 && state.asked.until(now) > patience {
			delete(l.byID, id)
			l.free = append(l.free, state.slot)
		} else {
			states = append(states, state)
		}
	}
	return states
}

// payer is a tenant with its shares of the limits.
type payer struct {
	*tenantState
	account *memory.Account
	streams *memory.Share
}

func (t *Tracker) payerOf(state *tenantState) payer {
	return payer{state, t.settings.Memory.Of(state.id), t.streams.Of(state.id)}
}

// charge counts the present size of an entry, which takes the place of what it was charged before.
func (p *payer) charge(e *entry, size int) (grown int64) {
	before := e.bytes()
	e.charged = uint16(min((size+slotBytes+chargeUnit-1)/chargeUnit, math.MaxUint16))
	if grown = e.bytes() - before; grown != 0 {
		p.account.Add(memory.Streams, grown)
	}
	return grown
}

// take makes an entry the tenant's, at the size that it is charged.
func (p *payer) take(e *entry, streams int64) {
	e.tenant = p.slot
	p.entries.Add(1)
	p.streams.Add(streams)
	p.account.Add(memory.Streams, e.bytes())
}

// release undoes take.
func (t *Tracker) release(e *entry, streams int64) {
	p := t.payerOf(t.tenants.at(e.tenant))
	p.account.Add(memory.Streams, -e.bytes())
	p.streams.Add(-streams)
	p.entries.Add(-1)
}

// claim moves an entry that was restored under another tenant to the sender's.
func (v *senderUpdate) claim(e *entry, streams int64) {
	if e.seen = max(e.seen, v.now); e.tenant != v.payer.slot {
		v.release(e, streams)
		v.payer.take(e, streams)
	}
}

// hasRoom reports whether the tenant may have another entry. What is restored may use the whole budget.
func (v *senderUpdate) hasRoom() bool {
	if v.restoring {
		return v.payer.account.Free() > 0
	}
	return v.payer.account.Room(memory.Streams) > 0
}

// resize charges for what an incarnation has become. Near the end of the budget, one that grows
// at a tenant over its share is forgotten, so that small streams which all turn wide stay bounded too.
func (v *senderUpdate) resize(key attr.ID, l *incarnation) {
	account := v.payer.account
	if v.payer.charge(&l.entry, l.size()) > 0 && account.Free() < v.settings.Memory.Capacity()/25 && account.Excess(memory.Streams) > 0 {
		v.evict(v.shard, key, l, v.payer, v.now, &v.decided)
		v.evicted = true
	}
}
