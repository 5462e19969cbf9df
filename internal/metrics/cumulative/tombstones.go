package cumulative

import (
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// tombstone is what stays of an incarnation that expired or was refused: should it come
// back, its total must not count as new.
func tombstone(stream attr.ID, start int64, dated bool) attr.ID {
	if !dated {
		start = 0
	}
	return incarnationKey(stream, start)
}

func tombstoneOf(p *batch.Point) attr.ID { return tombstone(p.Stream, p.Start, isDated(p)) }

func (t *Tracker) forget(tombstone attr.ID, now seconds) {
	t.forgottenMu.Lock()
	defer t.forgottenMu.Unlock()
	t.forgotten.Add(tombstone, time.Unix(int64(now), 0))
}

func (t *Tracker) wasForgotten(tombstone attr.ID) bool {
	t.forgottenMu.Lock()
	defer t.forgottenMu.Unlock()
	return t.forgotten.Has(tombstone)
}

func (t *Tracker) forgottenIsFull() bool {
	t.forgottenMu.Lock()
	defer t.forgottenMu.Unlock()
	return t.forgotten.HasFilled()
}

// ForgottenBytes returns the memory that the tombstones take.
func (t *Tracker) ForgottenBytes() int64 {
	t.forgottenMu.Lock()
	defer t.forgottenMu.Unlock()
	return t.forgotten.Bytes()
}
