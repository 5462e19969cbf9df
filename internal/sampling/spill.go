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
func (sv *saver) awaitSpill() {
	if sv == nil || sv.failing.Load() {
		return
	}
	s, spilled := sv.sampler, *sv.spilled.Load()
	s.mu.Lock()
	behind := s.buffer.UnstoredBytes() > s.capacity/spillShare
	s.mu.Unlock()
	if !behind {
		return
	}
	outbox.Notify(sv.spill)
	select {
	case <-spilled:
	case <-time.After(maxSpillWait):
		sv.failing.Store(true)
	}
}

// storeBlocks empties the slots of blocks that are gone, and writes those that storage lacked when it began.
func (sv *saver) storeBlocks(ctx context.Context) error {
	defer func() { close(*sv.spilled.Swap(new(make(chan struct{})))) }()
	s := sv.sampler
	s.mu.Lock()
	stale, left := s.buffer.StaleSlots(), s.buffer.UnstoredBytes()
	s.mu.Unlock()
	for _, slot := range stale {
		_ = sv.journal.DeleteBlob(ctx, slot) // If this fails, the slot's next block overwrites it.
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

		err := sv.journal.PutBlob(ctx, blob.Slot, blob.ID, blob.Data)
		s.mu.Lock()
		s.buffer.Stored(block, err == nil)
		s.mu.Unlock()
		if left -= int64(len(blob.Data)); err != nil {
			return err
		}
	}
	return nil
}

func (sv *saver) fetchSoon() {
	if sv != nil {
		outbox.Notify(sv.fetch)
	}
}

// fetchBlocks is fetchHistory for the blocks that are only in storage.
func (sv *saver) fetchBlocks(ctx context.Context) error {
	s := sv.sampler
	ahead := s.capacity / fetchShare
	for _, block := range s.fetchHistory(ahead) {
		s.mu.Lock()
		blob, full := block.Blob(), s.buffer.Memory.Of(block.Tenant())[buffer.Undelivered] >= ahead
		s.mu.Unlock()
		if full {
			continue
		}
		data, err := sv.journal.Blob(ctx, blob.Slot, blob.ID)
		if err != nil {
			return err
		}
		s.lock()
		s.fetch(block, data)
		s.mu.Unlock()
	}
	return nil
}
