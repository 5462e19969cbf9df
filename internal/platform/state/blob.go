package state

import (
	"context"
	"strconv"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

func blobKey(slot int) string { return "blob/" + strconv.Itoa(slot) }

// PutBlob stores bytes that never change, beside the saves. The id tells them from a slot's earlier contents.
func (s *Store) PutBlob(ctx context.Context, slot int, id uint64, blob []byte) error {
	w := make(wire.Writer, 0, len(blob)+64)
	beginFrame(&w, id)
	w.Bytes(blob)
	return s.client.Set(ctx, blobKey(slot), endFrame(&w))
}

// Blob returns what PutBlob stored, or nil if that is gone or damaged. The error is the storage's own.
func (s *Store) Blob(ctx context.Context, slot int, id uint64) ([]byte, error) {
	value, err := s.client.Get(ctx, blobKey(slot))
	if stored, damage := openFrame(value); damage == nil && stored.generation == id {
		return stored.body.Bytes(), nil
	}
	return nil, err
}

// DeleteBlob empties a slot.
func (s *Store) DeleteBlob(ctx context.Context, slot int) error {
	return s.client.Delete(ctx, blobKey(slot))
}
