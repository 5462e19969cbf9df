package sampling

import (
	"context"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
)

const (
	// spillShare is the part of the limit, inverted, that the look-back may be ahead of storage before senders wait for it.
	spillShare = 4
	// maxSpillWait is the longest that a sender waits. After that the look-back is cut short instead.
	maxSpillWait = time.Second
)

// awaitSpill holds a sender back while the look-back grows faster than it is being stored.
func (v *saver) awaitSpill() {
	if v == nil || v.failing.Load() {
		return
	}
	s, spilled := v.sampler, *v.spilled.Load()
	s.mu.Lock()
	behind := s.buffer.UnstoredBytes() > s.capacity/spillShare
	s.mu.Unlock()
	if !behind {
		return
	}
	outbox.Notify(v.spill)
	select {
	case <-spilled:
	case <-time.After(maxSpillWait):
		v.failing.Store(true)
	}
}

// storeBlocks empties the slots of blocks that are gone, and writes those that storage lacked when it began.
func (v *saver) storeBlocks(ctx context.Context) error {
	defer func() { close(*v.spilled.Swap(new(make(chan struct{})))) }()
	s := v.sampler
	s.mu.Lock()
	stale, left := s.buffer.StaleSlots(), s.buffer.UnstoredBytes()
	s.mu.Unlock()
	for _, slot := range stale {
		_ = v.journal.DeleteBlob(ctx, slot) // If this fails, the slot's next block overwrites it.
	}

	for left > 0 {
		s.mu.Lock()
		block := s.buffer.NextToStore()
		if block == nil {
			s.mu.Unlock()
			break
		}
		blob := block.Blob()
		s.mu.Unlock()

		err := v.journal.PutBlob(ctx, blob.Slot, blob.ID, blob.Data)
		s.mu.Lock()
		s.buffer.Stored(block, err == nil)
		s.mu.Unlock()
		if left -= int64(len(blob.Data)); err != nil {
			return err
		}
	}
	return nil
}

func (v *saver) fetchSoon() {
	if v != nil {
		outbox.Notify(v.fetch)
	}
}

// fetchBlocks is fetchHistory for the blocks that are only in storage.
func (v *saver) fetchBlocks(ctx context.Context) error {
	s := v.sampler
	ahead := s.capacity / fetchShare
	for _, block := range s.fetchHistory(ahead) {
		s.mu.Lock()
		blob, full := block.Blob(), s.buffer.Memory.Of(block.Tenant())[buffer.Undelivered] >= ahead
		s.mu.Unlock()
		if full {
			continue
		}
		data, err := v.journal.Blob(ctx, blob.Slot, blob.ID)
		if err != nil {
			return err
		}
		s.lock()
		s.fetch(block, data)
		s.mu.Unlock()
	}
	return nil
}
