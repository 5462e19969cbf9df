package metrics

import (
	"time"

	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/cumulative"
)

// commit counts a batch, and reports whether it had any acceptable point. mayReturn says that its sender may send it again.
func (e *Engine) commit(b *batch.Batch, mayReturn bool) (accepted bool) {
	if len(b.Senders)+len(b.Rankings)+len(b.Rejections) == 0 {
		return false
	}
	e.noteReached(b)
	now, streams := time.Now(), 0
	for i := range b.Runs {
		if run := &b.Runs[i]; run.HasStreams() {
			streams += len(run.Points)
		}
	}
	e.streams.MakeRoom(streams, now)

	e.gate.RLock()
	e.repeats.find(b, mayReturn, now)
	e.addVerdicts(e.streams.Subtract(b, now), now)
	e.aggregate(b, now)
	e.gate.RUnlock()
	return e.count(b)
}

func (e *Engine) aggregate(b *batch.Batch, now time.Time) {
	for _, a := range e.aggregates {
		a.Add(b, now)
	}
}

// addVerdicts counts the points that have waited.
func (e *Engine) addVerdicts(verdicts cumulative.Verdicts, now time.Time) {
	for _, b := range verdicts.Counted {
		e.aggregate(b, now)
		e.count(b)
	}
	for _, b := range verdicts.Ended {
		e.aggregate(b, now)
	}
	if verdicts.Baselines > 0 {
		e.counts.outcomes[batch.Baseline].Add(verdicts.Baselines)
	}
}

// settleStreams ends the waits that have run out, so that the window about to close has their points.
func (e *Engine) settleStreams(now time.Time) {
	last := e.stopped.Load()
	lastChance := last && e.storage == nil && !e.reloading.Load()
	verdicts, waiting := e.streams.Settle(now, lastChance)
	e.addVerdicts(verdicts, now)
	if lastChance && waiting > 0 {
		e.settings.Logger.Warn("Some points still wait for their sender's next export. They are lost, unless this is a reload. Set storage to keep them.",
			zap.Int("points", waiting))
	}
	if !last {
		e.addVerdicts(e.streams.Expire(now), now)
		e.memory.SetCommon(e.repeats.bytes()+e.streams.ForgottenBytes(), min(e.outbox.Stats().Bytes, e.backlogCapacity()))
	}
}
