package aggregate

import (
	"slices"
	"sync"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
)

// Key is embedded in each entry of a Table. It never changes.
type Key struct {
	ID     attr.ID
	Labels attr.Set
	// Overflow says that the entry stands for all of its group, or of one service in it, that found no room.
	Overflow bool
	share    *memory.Share
	account  *memory.Account
}

func (k *Key) key() *Key { return k }

// Account returns that of the entry's tenant.
func (k *Key) Account() *memory.Account { return k.account }

func (k *Key) detail() detail {
	switch {
	case !k.Overflow:
		return allAttributes
	case k.Labels[attr.Resource] != "":
		return serviceOnly
	}
	return noAttributes
}

// placeBytes is what an entry takes in a Table's index, which is about half full, and in its list.
const placeBytes = 56

// Entry is a pointer to a struct that embeds a Key and has two windows, numbered 0 and 1.
type Entry[E any] interface {
	*E
	key() *Key
	// Compare gives the order of the output.
	Compare(*E) int
	// Bytes returns its memory, without its labels. The aggregate counts every change but that of ResetWindow.
	Bytes() int
	// ResetWindow returns the change in Bytes.
	ResetWindow(window int) (grown int)
}

// Table holds the entries of one aggregate. Senders fill the open window of each while
// the flush goroutine reads the closed one, so a flush holds them up only for Swap.
type Table[E any, P Entry[E]] struct {
	Seed attr.Seed
	// Kind is what the memory of the entries counts as.
	Kind memory.Kind

	// Mutex must be held to find, add or remove an entry, and to touch an open window.
	sync.Mutex
	open int
	byID attr.Table[E]
	// added holds the entries that are not yet in sorted.
	added  []*E
	labels sharedLabels

	// Only the flush goroutine changes sorted.
	sorted []*E
}

// Open returns the number of the window that points are added to.
func (t *Table[E, P]) Open() int { return t.open }

// Closed returns the number of the other window.
func (t *Table[E, P]) Closed() int { return 1 - t.open }

// Get returns the entry of id, or nil.
func (t *Table[E, P]) Get(id attr.ID) *E { return t.byID.Get(id) }

// Prepare implements Aggregate. Until it is called, the closed window is there for the live view.
func (t *Table[E, P]) Prepare() {
	for _, e := range t.sorted {
		P(e).key().account.Add(t.Kind, int64(P(e).ResetWindow(t.Closed())))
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
			if remove(e) {
				t.Remove(e)
				some[i] = nil
			}
		}
		t.Unlock()
	}
	t.sorted = slices.DeleteFunc(t.sorted, func(e *E) bool { return e == nil })
}

// Sweep visits the sorted entries without the lock. visit reports whether it has called Remove for one,
// whose memory is then free before the next is visited.
func (t *Table[E, P]) Sweep(visit func(*E) (removed bool)) {
	kept := t.sorted[:0]
	for i, e := range t.sorted {
		if t.sorted[i] = nil; !visit(e) {
			kept = append(kept, e)
		}
	}
	t.sorted = kept
}

// Remove takes an entry out of the table. Only Sweep's visit may call it.
func (t *Table[E, P]) Remove(e *E) {
	key := P(e).key()
	key.share.Add(-1)
	key.account.Add(t.Kind, -int64(placeBytes+P(e).Bytes()+t.labels.leave(key)))
	t.byID.Delete(key.ID)
}
