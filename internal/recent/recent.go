// Package recent remembers identities for a while, in bounded memory.
package recent

import (
	"time"

	"github.com/otelsketch/otelsketch/internal/attr"
)

// Set remembers an ID for at least its span, or until at least its capacity of
// later ones have come. It is not safe for concurrent use.
type Set struct {
	capacity   int
	span       time.Duration
	started    time.Time
	old, young generation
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
	_, inYoung := s.young.members[id]
	_, inOld := s.old.members[id]
	return inYoung || inOld
}

// Add remembers id.
func (s *Set) Add(id attr.ID, now time.Time) {
	if _, ok := s.young.members[id]; ok {
		return
	}
	if s.young.members == nil || len(s.young.order) >= s.capacity || now.Sub(s.started) >= s.span {
		s.old, s.young, s.started = s.young, generation{members: map[attr.ID]struct{}{}}, now
	}
	s.young.members[id] = struct{}{}
	s.young.order = append(s.young.order, id)
}

// Snapshot returns the members, oldest first. It may be read while the set changes.
func (s *Set) Snapshot() [2][]attr.ID { return [2][]attr.ID{s.old.order, s.young.order} }
