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
	// Addendum is nil if the save was not amended.
	Addendum *wire.Reader
	// Damage says why some or all of the save cannot be read.
	Damage error

	store *Store
	parts uint64
}

// Load opens the last save. Its error is the storage's own; damage is reported in the result.
func (s *Store) Load(ctx context.Context) (*Saved, error) {
	saved := &Saved{store: s}
	manifest, err := s.client.Get(ctx, manifestKey)
	if manifest == nil {
		// An addendum of some withdrawn save could match a generation to come.
		return saved, errors.Join(err, s.client.Delete(ctx, addendumKey))
	}
	generation, body, damage := openFrame(manifest)
	if saved.Damage = damage; damage != nil {
		return saved, s.client.Delete(ctx, addendumKey)
	}
	s.generation = generation
	saved.parts, saved.Header = body.Uint(), wire.NewReader(body.Bytes())

	addendum, err := s.client.Get(ctx, addendumKey)
	if amended, body, damage := openFrame(addendum); damage == nil && amended == generation {
		saved.Addendum = body
	}
	return saved, err
}

// Read gives each sound part to restore, and notes the others in Damage.
func (s *Saved) Read(ctx context.Context, restore func(Section, *wire.Reader)) error {
	for part := 0; uint64(part) < s.parts; part++ {
		value, err := s.store.client.Get(ctx, partKey(s.store.generation, part))
		if err != nil {
			return err
		}
		generation, body, damage := openFrame(value)
		switch {
		case value == nil:
			s.Damage = errDamaged
			return nil
		case damage != nil || generation != s.store.generation:
			s.Damage = errDamaged
		default:
			if restore(Section(body.Uint()), body); body.Err() != nil {
				s.Damage = body.Err()
			}
		}
	}
	return nil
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
