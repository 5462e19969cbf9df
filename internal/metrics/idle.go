package metrics

import (
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
)

// idleAfter is long enough for every usual sender to have exported a few times.
const idleAfter = 5 * time.Minute

// idleRules finds the rules that get no point, as one with a misspelt metric does.
type idleRules struct {
	// traffic says that some metrics have come.
	traffic atomic.Bool
	// settled says, by rule index, that a rule has had a point or a warning.
	settled []atomic.Bool
	since   time.Time
}

// raise spares the cache line of a flag that is set already.
func raise(flag *atomic.Bool) {
	if !flag.Load() {
		flag.Store(true)
	}
}

func (r *idleRules) note(b *batch.Batch) {
	raise(&r.traffic)
	for i := range b.Runs {
		for _, selector := range b.Runs[i].Selectors {
			raise(&r.settled[selector.Index])
		}
	}
	for i := range b.Rankings {
		raise(&r.settled[b.Rankings[i].Rule.Index])
	}
}

func (e *Engine) warnOfIdleRules() {
	if !e.idle.traffic.Load() || time.Since(e.idle.since) < idleAfter {
		return
	}
	for index, selector := range e.rules.Selectors {
		if !e.idle.settled[index].Swap(true) {
			e.settings.Logger.Warn("A rule has had no point yet, though other metrics pass. Name metrics as their senders do, "+
				"such as http.server.request.duration and not its name in Prometheus. Only a merge rule with `gauges` takes gauges.",
				zap.Reflect("metrics", selector.Metrics))
		}
	}
}
