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
	client storage.Client
	dial   func(context.Context) (storage.Client, error)
	// hasLock says that the storage keeps other replicas out by itself. Otherwise lease does.
	hasLock       bool
	lease         *lease
	host          string
	slot          int
	identityTaken bool
	// generation and parts are those of the last save.
	generation uint64
	parts      int
	// withdrawn says that no save is stored, and outdated that one may be though a later one failed.
	withdrawn, outdated bool
}

func partKey(generation uint64, part int) string { return fmt.Sprintf("%d/%d", generation%2, part) }

// Save stores the sections, and a header for Load to give back. If it fails, it
// withdraws the save before it too: output moves on, and state from before
// would have it count the same increases again. See also Outdated.
func (s *Store) Save(ctx context.Context, header []byte, sections []Section) error {
	if s.outdated {
		// The failed save may have been stored after all, and its parts are about to be overwritten.
		_ = s.withdraw(ctx)
	}
	w := partWriter{generation: s.generation + 1, set: func(key string, value []byte) error { return s.client.Set(ctx, key, value) }}
	for _, section := range sections {
		section.Save(func(records []byte) { w.add(&section, records) })
		w.endPart()
	}
	if w.err == nil {
		s.withdrawn = false // A write that fails may still have happened.
		w.err = s.writeManifest(ctx, w.generation, w.parts, header)
	}
	if w.err != nil {
		return errors.Join(w.err, s.withdraw(ctx))
	}
	s.generation, s.parts, s.outdated = w.generation, w.parts, false
	// Parts that stay behind are never read, and the next save tries again.
	_ = s.trim(ctx, "", w.generation, w.parts)
	return nil
}

// SetHeader replaces the header of the save that Load found. If it fails, it withdraws that save.
func (s *Store) SetHeader(ctx context.Context, header []byte) error {
	if err := s.writeManifest(ctx, s.generation, s.parts, header); err != nil {
		return errors.Join(err, s.withdraw(ctx))
	}
	return nil
}

// Outdated reports whether the last save failed, and the one before it could not be withdrawn either.
func (s *Store) Outdated() bool { return s.outdated }

func (s *Store) withdraw(ctx context.Context) (err error) {
	if !s.withdrawn {
		err = s.client.Delete(ctx, manifestKey)
	}
	s.withdrawn, s.outdated = err == nil, err != nil
	return err
}

func (s *Store) writeManifest(ctx context.Context, generation uint64, parts int, header []byte) error {
	var manifest wire.Writer
	beginFrame(&manifest, generation)
	manifest.Len(parts)
	manifest.Bytes(header)
	return s.client.Set(ctx, manifestKey, endFrame(&manifest))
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
