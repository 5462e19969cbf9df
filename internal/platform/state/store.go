// Package state keeps a component's state in a storage extension.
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
	progressKey = "addendum"
	asidePrefix = "aside/"
	// Storage copies a part in one go, which the Go runtime cannot interrupt: a larger one delays every goroutine.
	partBytes = 1 << 20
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

// Save stores the sections, and a header for Load to give back. If it fails, it
// withdraws the save before it too: output moves on, and state from before
// would have it count the same increases again.
func (s *Store) Save(ctx context.Context, header []byte, sections []Section) error {
	w := partWriter{generation: s.generation + 1, set: func(key string, value []byte) error { return s.client.Set(ctx, key, value) }}
	for _, section := range sections {
		section.Save(func(records []byte) { w.add(&section, records) })
		w.endPart()
	}
	if w.err == nil {
		var manifest wire.Writer
		beginFrame(&manifest, w.generation)
		manifest.Len(w.parts)
		manifest.Bytes(header)
		w.err = w.set(manifestKey, endFrame(&manifest))
	}
	if w.err != nil {
		return errors.Join(w.err, s.client.Delete(ctx, manifestKey))
	}
	s.generation = w.generation
	return s.trim(ctx, "", w.generation, w.parts)
}

// partWriter cuts the records of one save into parts.
type partWriter struct {
	generation uint64
	set        func(key string, value []byte) error
	parts      int
	part       wire.Writer
	err        error
}

func (w *partWriter) add(section *Section, records []byte) {
	if len(records) == 0 {
		return
	}
	if len(w.part) == 0 {
		beginFrame(&w.part, w.generation)
		w.part.Text(section.Name)
		w.part.Uint(section.Version)
	}
	if w.part = append(w.part, records...); len(w.part) >= partBytes {
		w.endPart()
	}
}

func (w *partWriter) endPart() {
	if len(w.part) > 0 && w.err == nil {
		w.err = w.set(partKey(w.generation, w.parts), endFrame(&w.part))
		w.parts++
	}
	// The client may keep the value.
	w.part = make(wire.Writer, 0, min(len(w.part), 2*partBytes))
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

// SaveProgress stores a small note on the last save, in place of any earlier one.
func (s *Store) SaveProgress(ctx context.Context, body []byte) error {
	var w wire.Writer
	beginFrame(&w, s.generation)
	w = append(w, body...)
	return s.client.Set(ctx, progressKey, endFrame(&w))
}
