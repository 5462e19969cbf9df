package testkit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// The ids under which a Rig's host offers its Storage: as one that has a lock, and as one that replicas can share.
const (
	StorageID       = "file_storage"
	SharedStorageID = "redis_storage"
)

// Storage is a storage extension in memory, with one set of keys for all its clients.
type Storage struct {
	component.StartFunc
	component.ShutdownFunc

	mu     sync.Mutex
	values map[string][]byte
	onSet  func(key string) error
	onCall func(method, key string) error
}

// NewStorage returns a Storage that holds the given values.
func NewStorage(values map[string][]byte) *Storage {
	s := &Storage{values: map[string][]byte{}}
	maps.Copy(s.values, values)
	return s
}

// Values returns what is stored now, which is what a crash would leave.
func (s *Storage) Values() map[string][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.values)
}

// OnSet has hook called before each write, which fails if hook does.
func (s *Storage) OnSet(hook func(key string) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onSet = hook
}

// OnCall has hook called before each GetClient, Get, Set and Delete, which fails if hook does.
func (s *Storage) OnCall(hook func(method, key string) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onCall = hook
}

func (s *Storage) called(method, key string) error {
	s.mu.Lock()
	hook := s.onCall
	s.mu.Unlock()
	if hook == nil {
		return nil
	}
	return hook(method, key)
}

// GetClient implements storage.Extension.
func (s *Storage) GetClient(context.Context, component.Kind, component.ID, string) (storage.Client, error) {
	return s, s.called("GetClient", "")
}

// Get implements storage.Client.
func (s *Storage) Get(_ context.Context, key string) ([]byte, error) {
	if err := s.called("Get", key); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.values[key]), nil
}

// Set implements storage.Client.
func (s *Storage) Set(_ context.Context, key string, value []byte) error {
	if err := s.called("Set", key); err != nil {
		return err
	}
	s.mu.Lock()
	hook := s.onSet
	s.mu.Unlock()
	if hook != nil {
		if err := hook(key); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values[key] = slices.Clone(value)
	return nil
}

// Delete implements storage.Client.
func (s *Storage) Delete(_ context.Context, key string) error {
	if err := s.called("Delete", key); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.values, key)
	return nil
}

// Batch implements storage.Client. The components do not use it.
func (*Storage) Batch(context.Context, ...*storage.Operation) error { return errors.ErrUnsupported }

// Close implements storage.Client.
func (*Storage) Close(context.Context) error { return nil }
