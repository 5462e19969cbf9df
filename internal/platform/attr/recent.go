package attr

import "time"

// RecentSet remembers an ID for at least its span, or until at least its capacity of
// later ones have come. It is not safe for concurrent use.
type RecentSet struct {
	capacity   int
	span       time.Duration
	started    time.Time
	old, young generation
}

// generation is a hash set of its own, because an ID is its own hash and nearly
// every look-up is a miss: that costs one cache line. With a Go map in its place,
// the benchmark row "Connector, batches of 1 span" takes 33% longer.
type generation struct {
	// order is only ever appended to, so that a Snapshot costs no copy.
	order []ID
	// slots is at most half full. Each has 32 bits of an ID, and its place in order from 1.
	slots []recentSlot
}

type recentSlot struct{ bits, place uint32 }

// NewRecentSet returns an empty set, which holds twice its capacity at most.
func NewRecentSet(capacity int, span time.Duration) *RecentSet {
	return &RecentSet{capacity: capacity, span: span}
}

// Has reports whether id is remembered.
func (s *RecentSet) Has(id ID) bool { return s.young.has(id) || s.old.has(id) }

// Add remembers id.
func (s *RecentSet) Add(id ID, now time.Time) {
	if s.young.has(id) {
		return
	}
	if len(s.young.order) >= s.capacity || now.Sub(s.started) >= s.span {
		s.old, s.young, s.started = s.young, generation{}, now
	}
	s.young.add(id)
}

// RecentBytesPerID is about what a full RecentSet takes for each ID of its capacity.
const RecentBytesPerID = 80

// Bytes returns the memory that s takes.
func (s *RecentSet) Bytes() int64 {
	return int64(16*(cap(s.old.order)+cap(s.young.order)) + 8*(len(s.old.slots)+len(s.young.slots)))
}

// HasFilled reports whether IDs have lately come so fast that some may be forgotten before their span is over.
func (s *RecentSet) HasFilled() bool { return len(s.old.order) >= s.capacity }

// Snapshot returns the members, oldest first. It may be read while the set changes.
func (s *RecentSet) Snapshot() [2][]ID { return [2][]ID{s.old.order, s.young.order} }

func (g *generation) has(id ID) bool { return len(g.slots) > 0 && g.find(id).place != 0 }

// find returns the slot of id, or the empty one where it belongs.
func (g *generation) find(id ID) *recentSlot {
	for i := id.Lo >> 32; ; i++ {
		s := &g.slots[i&uint64(len(g.slots)-1)]
		if s.place == 0 || s.bits == uint32(id.Lo) && g.order[s.place-1] == id {
			return s
		}
	}
}

func (g *generation) add(id ID) {
	g.order = append(g.order, id)
	first := len(g.order) - 1
	if 2*len(g.order) > len(g.slots) {
		g.slots, first = make([]recentSlot, max(2*len(g.slots), 64)), 0
	}
	for i, id := range g.order[first:] {
		*g.find(id) = recentSlot{uint32(id.Lo), uint32(first + i + 1)}
	}
}
