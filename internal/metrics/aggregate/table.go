package aggregate

import (
	"slices"
	"sync"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
)

// Key is embedded in each entry of a Table. It never changes.
type Key struct {
	ID     attr.ID
	Labels attr.Set
	// Overflow says that the entry stands for all of its group that found no room.
	Overflow bool
	quota    *Quota
}

func (k *Key) key() *Key { return k }

// Entry is a pointer to a struct that embeds a Key and has two windows, numbered 0 and 1.
type Entry[E any] interface {
	*E
	key() *Key
	// Compare gives the order of the output.
	Compare(*E) int
	ResetWindow(window int)
}

// Quota caps some entries of a Table. It is guarded by the table's lock.
type Quota struct{ Entries, Overflows telemetry.Limit }

func (q *Quota) limitOf(k *Key) *telemetry.Limit {
	if k.Overflow {
		return &q.Overflows
	}
	return &q.Entries
}

// OverflowID returns the ID of a group's overflow entry.
func OverflowID(group attr.ID) attr.ID { return group.Bind(0, 0) }

// Table holds the entries of one aggregate. Senders fill the open window of each while
// the flush goroutine reads the closed one, so a flush holds them up only for Swap.
// The zero value is empty.
type Table[E any, P Entry[E]] struct {
	// Mutex must be held for Get, Create and Insert, and to touch an open window.
	sync.Mutex
	open int
	byID attr.Table[E]
	// added holds the entries that are not yet in sorted.
	added []*E

	// Only the flush goroutine changes sorted.
	sorted []*E
}

// Open returns the number of the window that points are added to.
func (t *Table[E, P]) Open() int { return t.open }

// Closed returns the number of the other window.
func (t *Table[E, P]) Closed() int { return 1 - t.open }

// Get returns the entry of id, or nil.
func (t *Table[E, P]) Get(id attr.ID) *E { return t.byID.Get(id) }

// Create adds an entry for an id that Get did not find. If the quota is full, it returns
// the overflow entry of the id's group instead, or nil if there is no room for that either.
func (t *Table[E, P]) Create(id, group attr.ID, quota *Quota, labels func() attr.Set, newEntry func(Key) *E) *E {
	key := Key{ID: id, Labels: attr.Overflow()}
	if quota.Entries.Full() {
		quota.Entries.Hits++
	} else {
		key.Labels = labels()
	}
	// An earlier tier's overflow entry joins ours, or two would have the same attributes.
	if key.Labels == attr.Overflow() {
		key.ID, key.Overflow = OverflowID(group), true
		if e := t.Get(key.ID); e != nil {
			return e
		}
	}
	return t.Insert(key, quota, newEntry)
}

// Insert adds the entry that newEntry makes. It returns nil if the quota is full or the ID is taken.
func (t *Table[E, P]) Insert(key Key, quota *Quota, newEntry func(Key) *E) *E {
	limit := quota.limitOf(&key)
	if limit.Full() {
		limit.Hits++
		return nil
	}
	if t.Get(key.ID) != nil {
		return nil
	}
	limit.Used++
	key.quota = quota
	e := newEntry(key)
	t.byID.Put(key.ID, e)
	t.added = append(t.added, e)
	return e
}

// Prepare implements Aggregate. Until it is called, the closed window is there for the live view.
func (t *Table[E, P]) Prepare() {
	for _, e := range t.sorted {
		P(e).ResetWindow(t.Closed())
	}
}

// Swap implements Aggregate.
func (t *Table[E, P]) Swap() {
	t.Lock()
	defer t.Unlock()
	t.open = 1 - t.open
}

// Sort returns all entries, in the order of the output.
func (t *Table[E, P]) Sort() []*E {
	t.Lock()
	added := t.added
	t.added = nil
	t.Unlock()
	if len(added) > 0 {
		t.sorted = append(t.sorted, added...)
		slices.SortFunc(t.sorted, func(a, b *E) int { return P(a).Compare(b) })
	}
	return t.sorted
}

// Sorted returns the entries as of the last Sort, without those removed since.
func (t *Table[E, P]) Sorted() []*E { return t.sorted }

// All returns every entry, in no order.
func (t *Table[E, P]) All() []*E {
	t.Lock()
	defer t.Unlock()
	return slices.Concat(t.sorted, t.added)
}

// RemoveIf removes the sorted entries for which remove, called under the lock, reports true.
func (t *Table[E, P]) RemoveIf(remove func(*E) bool) {
	const entriesPerLock = 1024
	for some := range slices.Chunk(t.sorted, entriesPerLock) {
		t.Lock()
		for i, e := range some {
			if key := P(e).key(); remove(e) {
				key.quota.limitOf(key).Used--
				t.byID.Delete(key.ID)
				some[i] = nil
			}
		}
		t.Unlock()
	}
	t.sorted = slices.DeleteFunc(t.sorted, func(e *E) bool { return e == nil })
}
