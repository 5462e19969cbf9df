package metrics

import (
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
)

// commit counts a batch, and reports whether it had any acceptable point. mayReturn says that its sender may send it again.
func (e *Engine) commit(b *batch.Batch, mayReturn bool) (accepted bool) {
	if len(b.Senders)+len(b.Rankings)+len(b.Rejections) == 0 {
		return false
	}
	now, streams := time.Now(), 0
	for i := range b.Runs {
		if run := &b.Runs[i]; run.HasStreams() {
			streams += len(run.Points)
		}
	}
	e.streams.MakeRoom(streams, now)

	e.gate.RLock()
	e.repeats.find(b, mayReturn, now)
	e.streams.Subtract(b, now)
	for _, a := range e.aggregates {
		a.Add(b, now)
	}
	e.gate.RUnlock()
	return e.count(b)
}

// settleStreams does what is due of the streams before a window closes.
func (e *Engine) settleStreams(now time.Time) {
	e.streams.Expire(now)
}
