package state

import (
	"context"
	"errors"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Saved is the last save.
type Saved struct {
	// Header is nil if there is no save, or its manifest cannot be read.
	Header *wire.Reader
	// Progress is what SaveProgress stored after the save, or nil.
	Progress *wire.Reader
	// Damage says why some or all of the save cannot be read.
	Damage error
	// Unused names the sections that had records which could be read but not used.
	Unused map[string]bool

	store *Store
}

// Load opens the last save. Its error is the storage's own; damage is reported in the result.
func (s *Store) Load(ctx context.Context) (*Saved, error) {
	saved := &Saved{store: s, Unused: map[string]bool{}}
	value, err := s.client.Get(ctx, manifestKey)
	if value == nil {
		s.withdrawn = s.withdrawn || err == nil
		// The progress of a withdrawn save could match a generation to come.
		return saved, errors.Join(err, s.client.Delete(ctx, progressKey))
	}
	s.withdrawn = false
	manifest, damage := openFrame(value)
	if saved.Damage = damage; damage != nil {
		return saved, s.client.Delete(ctx, progressKey)
	}
	s.generation = manifest.generation
	s.parts, saved.Header = int(uint32(manifest.body.Uint())), wire.NewReader(manifest.body.Bytes())

	value, err = s.client.Get(ctx, progressKey)
	if progress, damage := openFrame(value); damage == nil && progress.generation == s.generation {
		saved.Progress = progress.body
	}
	return saved, err
}

// Restore gives each record of each sound part to its section, and notes the rest in Damage and Unused.
func (s *Saved) Restore(ctx context.Context, sections []Section) error {
	for number := range s.store.parts {
		value, err := s.store.client.Get(ctx, partKey(s.store.generation, number))
		if err != nil {
			return err
		}
		part, damage := openFrame(value)
		switch {
		case value == nil:
			s.Damage = errDamaged
			return nil
		case damage != nil || part.generation != s.store.generation:
			s.Damage = errDamaged
		default:
			s.restorePart(part, sections)
		}
	}
	return nil
}

func (s *Saved) restorePart(part frame, sections []Section) {
	var name string
	records := Record{Reader: part.body}
	if part.version == 1 {
		name, records.Version = sectionOfVersion1(part.body)
	} else {
		name, records.Version = part.body.Text(), part.body.Uint()
	}

	if !restoreRecords(records, name, sections) {
		s.Unused[name] = true
	}
	if records.Err() != nil {
		s.Damage = records.Err()
	}
}

// SetAside copies all that is stored to keys under "aside/", in place of what was set aside before.
func (s *Store) SetAside(ctx context.Context) error {
	keep := func(key string) (bool, error) {
		value, err := s.client.Get(ctx, key)
		if value == nil {
			return false, err
		}
		return true, s.client.Set(ctx, asidePrefix+key, value)
	}
	if _, err := keep(manifestKey); err != nil {
		return err
	}
	for generation := range uint64(2) {
		for part := 0; ; part++ {
			found, err := keep(partKey(generation, part))
			if err == nil && !found {
				err = s.trim(ctx, asidePrefix, generation, part)
			}
			if err != nil {
				return err
			}
			if !found {
				break
			}
		}
	}
	return nil
}
