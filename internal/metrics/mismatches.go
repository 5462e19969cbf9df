package metrics

import (
	"time"

	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
)

// idleAfter is long enough for every usual sender to have exported a few times.
const idleAfter = 5 * time.Minute

// mismatchLog is the state of the warnings of names that match nothing. Only the flush goroutine uses it.
type mismatchLog struct {
	since time.Time
	// warned holds the rule, the option and the name of each warning given.
	warned map[[3]string]bool
}

// noteReached tells the finder of mismatches which rules have had points.
func (e *Engine) noteReached(b *batch.Batch) {
	for i := range b.Runs {
		for _, selector := range b.Runs[i].Selectors {
			e.mismatches.Reached(selector.Index)
		}
	}
	for i := range b.Rankings {
		e.mismatches.Reached(b.Rankings[i].Rule.Index)
	}
}

// warnOfMismatches warns once of each: at once if it is surely a mistake, and otherwise when its name has had time to come.
func (e *Engine) warnOfMismatches() {
	log := &e.mismatchLog
	for _, m := range e.mismatches.Mismatches() {
		key := [3]string{m.Rule, m.Option, m.Name}
		if m.Harmless || log.warned[key] || !m.Sure && time.Since(log.since) < idleAfter {
			continue
		}
		log.warned[key] = true
		e.settings.Logger.Warn("Part of a rule matches nothing. "+m.Cause+". "+m.Remedy+".",
			zap.String("rule", m.Rule), zap.String("option", m.Option), zap.String("name", m.Name), zap.String("nearest", m.Nearest))
	}
}
