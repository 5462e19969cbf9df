package state

import (
	"context"
	"errors"
	"fmt"
	"os"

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
	hostname, _ := os.Hostname() // Without one, all replicas count as one host.
	return &Store{
		client:  notConnected{},
		slot:    noSlot,
		host:    hostname,
		hasLock: storageID.Type().String() == "file_storage",
		dial:    func(ctx context.Context) (storage.Client, error) { return extension.GetClient(ctx, kind, id, name) },
	}, nil
}

// Follow carries on from the store that the component had in the same storage before a reload. Call it before Connect.
func (s *Store) Follow(previous *Store) {
	s.slot, s.generation, s.withdrawn, s.outdated = previous.slot, previous.generation, previous.withdrawn, previous.outdated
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
	client = &timedClient{Client: client}
	if !s.hasLock {
		l := &lease{Client: client}
		owners, err := l.claim(ctx, s.host, s.slot)
		if err != nil {
			return errors.Join(err, client.Close(ctx))
		}
		if s.slot != noSlot && s.slot != l.slot {
			s.identityTaken = s.identityTaken || s.slot < len(owners) && !owners[s.slot].seized
			s.withdrawn = false
		}
		client, s.lease, s.slot = l, l, l.slot
	}
	s.client = client
	return nil
}

// Close closes the storage.
func (s *Store) Close(ctx context.Context) error {
	client := s.client
	s.client, s.lease = notConnected{}, nil
	return client.Close(ctx)
}

// IdentityTaken reports, once, that Connect found another replica in this one's slot, with the writer identity stored there.
func (s *Store) IdentityTaken() bool {
	taken := s.identityTaken
	s.identityTaken = false
	return taken
}

// Seized reports whether the replica that saved what is stored may still be running, and using the stored identity.
func (s *Store) Seized() bool { return s.lease != nil && s.lease.own.seized }

// Foreign reports whether what is stored was saved by another of several replicas, which had senders of its own.
func (s *Store) Foreign() bool { return s.lease != nil && s.lease.foreign }

type notConnected struct{}

func (notConnected) Get(context.Context, string) ([]byte, error)        { return nil, errNotConnected }
func (notConnected) Set(context.Context, string, []byte) error          { return errNotConnected }
func (notConnected) Delete(context.Context, string) error               { return errNotConnected }
func (notConnected) Batch(context.Context, ...*storage.Operation) error { return errNotConnected }
func (notConnected) Close(context.Context) error                        { return nil }
