// Package recent remembers identities for a while, in bounded memory.
package recent

import (
	"time"

	"github.com/otelsketch/otelsketch/internal/attr"
)

// Set remembers an ID for at least its span, or until at least its capacity of
// later ones have come. It is not safe for concurrent use.
type Set struct {
	capacity int
	span     time.Duration
	started  time.Time
	old, new generation
}

type generation struct {
	members map[attr.ID]struct{}
	// order is only ever appended to, so that a Snapshot costs no copy.
	order []attr.ID
}

// New returns an empty set, which holds twice its capacity at most.
func New(capacity int, span time.Duration) *Set {
	return &Set{capacity: capacity, span: span}
}

// Has reports whether id is remembered.
func (s *Set) Has(id attr.ID) bool {
	_, inNew := s.new.members[id]
	_, inOld := s.old.members[id]
	return inNew || inOld
}

// Add remembers id.
func (s *Set) Add(id attr.ID, now time.Time) {
	if _, ok := s.new.members[id]; ok {
		return
	}
	if s.new.members == nil || len(s.new.order) >= s.capacity || now.Sub(s.started) >= s.span {
		s.old, s.new, s.started = s.new, generation{members: map[attr.ID]struct{}{}}, now
	}
	s.new.members[id] = struct{}{}
	s.new.order = append(s.new.order, id)
}

// Len returns the number of IDs remembered.
func (s *Set) Len() int { return len(s.old.order) + len(s.new.order) }

// Snapshot returns the members, oldest first. It may be read while the set changes.
func (s *Set) Snapshot() [2][]attr.ID { return [2][]attr.ID{s.old.order, s.new.order} }
