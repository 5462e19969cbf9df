// Package state keeps an engine's state in a storage extension.
//
// A save is a number of parts, each with its own checksum, and a manifest. The
// parts of successive saves alternate between two sets of keys and the manifest
// is written last, so a save that is cut short leaves the one before it whole.
package state

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

const (
	manifestKey = "manifest"
	addendumKey = "addendum"
	asidePrefix = "aside/"
	// Storage copies a part in one go, which the Go runtime cannot interrupt: a larger one delays every goroutine.
	partBytes = 1 << 20
)

// Section says whose records a part holds. The values are stored.
type Section uint64

// The sections.
const (
	Streams Section = iota + 1
	Series
	Rankings
	Requests
	Backlog
)

// Store saves and loads state through one client. It belongs to one goroutine.
type Store struct {
	client     storage.Client
	generation uint64
}

// New returns a Store that owns client.
func New(client storage.Client) *Store { return &Store{client: client} }

// Close closes the client.
func (s *Store) Close(ctx context.Context) error { return s.client.Close(ctx) }

func partKey(generation uint64, part int) string { return fmt.Sprintf("%d/%d", generation%2, part) }

// Save is one save, under way.
type Save struct {
	store   *Store
	put     func(key string, value []byte) error
	parts   int
	section Section
	part    wire.Writer
	err     error
}

// Begin starts a save.
func (s *Store) Begin(ctx context.Context) *Save {
	return &Save{store: s, put: func(key string, value []byte) error { return s.client.Set(ctx, key, value) }}
}

// To returns a function that adds whole records to a section.
func (s *Save) To(section Section) func([]byte) {
	return func(records []byte) {
		if len(records) == 0 {
			return
		}
		if section != s.section || len(s.part) >= partBytes {
			s.endPart()
			beginFrame(&s.part, s.store.generation+1)
			s.part.Uint(uint64(section))
			s.section = section
		}
		s.part = append(s.part, records...)
	}
}

func (s *Save) endPart() {
	if len(s.part) > 0 && s.err == nil {
		s.err = s.put(partKey(s.store.generation+1, s.parts), endFrame(&s.part))
		s.parts++
	}
	// The client may keep the value.
	s.part = make(wire.Writer, 0, min(len(s.part), 2*partBytes))
}

// Commit ends the save, with a header for Load to give back. If it fails, it
// withdraws the save before it too: output moves on, and state from before
// would have it count the same increases again.
func (s *Save) Commit(ctx context.Context, header []byte) error {
	s.endPart()
	generation := s.store.generation + 1
	if s.err == nil {
		beginFrame(&s.part, generation)
		s.part.Len(s.parts)
		s.part.Bytes(header)
		s.err = s.put(manifestKey, endFrame(&s.part))
	}
	if s.err != nil {
		return errors.Join(s.err, s.store.client.Delete(ctx, manifestKey))
	}
	s.store.generation = generation
	return s.store.trim(ctx, "", generation, s.parts)
}

// trim deletes what a longer, earlier save left from the given part on.
func (s *Store) trim(ctx context.Context, prefix string, generation uint64, part int) error {
	for ; ; part++ {
		key := prefix + partKey(generation, part)
		if value, err := s.client.Get(ctx, key); value == nil {
			return err
		}
		if err := s.client.Delete(ctx, key); err != nil {
			return err
		}
	}
}

// Amend stores a small addendum to the last save, in place of any earlier one.
func (s *Store) Amend(ctx context.Context, body []byte) error {
	var w wire.Writer
	beginFrame(&w, s.generation)
	w = append(w, body...)
	return s.client.Set(ctx, addendumKey, endFrame(&w))
}
