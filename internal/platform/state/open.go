package state

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

var errNotConnected = errors.New("the storage could not be opened")

// Open returns the store of a component, which has yet to Connect. The name tells a component's stores apart.
func Open(host component.Host, storageID component.ID, kind component.Kind, id component.ID, name string) (*Store, error) {
	extension, ok := host.GetExtensions()[storageID].(storage.Extension)
	if !ok {
		return nil, fmt.Errorf("storage is %q, which is not a running storage extension: define one such as file_storage, and list it in service::extensions", storageID)
	}
	return &Store{
		client:  notConnected{},
		hasLock: storageID.Type().String() == "file_storage",
		dial:    func(ctx context.Context) (storage.Client, error) { return extension.GetClient(ctx, kind, id, name) },
	}, nil
}

// Connect opens the storage, unless it is open. Where replicas can share it, it claims a slot that
// no other uses: again, if another has found this replica silent and taken its slot.
func (s *Store) Connect(ctx context.Context) error {
	if s.lease != nil && s.lease.lost.Load() {
		_ = s.Close(ctx) // It has nothing left to give up.
	}
	if s.client != (notConnected{}) {
		return nil
	}
	client, err := s.dial(ctx)
	if err != nil {
		return fmt.Errorf("it cannot be opened: give each collector a directory of its own, or move a damaged file away: %w", err)
	}
	if !s.hasLock {
		l := &lease{Client: client}
		if err := l.claim(ctx); err != nil {
			return errors.Join(err, client.Close(ctx))
		}
		client, s.lease, s.slot = l, l, l.slot
	}
	s.client, s.withdrawn = client, false
	return nil
}

// Close closes the storage.
func (s *Store) Close(ctx context.Context) error {
	client := s.client
	s.client, s.lease = notConnected{}, nil
	return client.Close(ctx)
}

// Slot numbers the store among those of the replicas that share its storage, as of the last Connect.
func (s *Store) Slot() int { return s.slot }

// Foreign reports whether what is stored was saved by a replica on another host.
func (s *Store) Foreign() bool { return s.lease != nil && s.lease.foreign }

type notConnected struct{}

func (notConnected) Get(context.Context, string) ([]byte, error)        { return nil, errNotConnected }
func (notConnected) Set(context.Context, string, []byte) error          { return errNotConnected }
func (notConnected) Delete(context.Context, string) error               { return errNotConnected }
func (notConnected) Batch(context.Context, ...*storage.Operation) error { return errNotConnected }
func (notConnected) Close(context.Context) error                        { return nil }
