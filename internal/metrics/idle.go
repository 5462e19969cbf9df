package metrics

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

const (
	// idleAfter is long enough for every usual sender to have exported a few times.
	idleAfter = 5 * time.Minute

	maxSeenNames, maxSeenNameBytes = 4096, 128
	maxSimilar                     = 5
)

// idleRules finds the rules that get no point, as one with a misspelt metric does.
type idleRules struct {
	// traffic says that some metrics have come.
	traffic atomic.Bool
	// fed says, by rule index, that a rule has had a point.
	fed []atomic.Bool
	// Only the flush goroutine uses these fields.
	since  time.Time
	warned bool

	mu sync.Mutex
	// seen has the first names that came, to suggest for an idle rule.
	seen map[string]rule.Types
}

func newIdleRules(rules int) *idleRules {
	return &idleRules{fed: make([]atomic.Bool, rules), since: time.Now(), seen: map[string]rule.Types{}}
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
			raise(&r.fed[selector.Index])
		}
	}
	for i := range b.Rankings {
		raise(&r.fed[b.Rankings[i].Rule.Index])
	}
}

func (r *idleRules) noteName(name string, of rule.Types) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known := r.seen[name]; known&of == 0 && (known != 0 || len(r.seen) < maxSeenNames && len(name) <= maxSeenNameBytes) {
		r.seen[strings.Clone(name)] = known | of
	}
}

func (r *idleRules) similarTo(s *rule.Selector) (similar []inspect.SeenMetric) {
	r.mu.Lock()
	seen := maps.Clone(r.seen)
	r.mu.Unlock()
	for _, name := range s.Resembling(slices.Sorted(maps.Keys(seen)), maxSimilar) {
		similar = append(similar, inspect.SeenMetric{Name: name, Types: seen[name].Names()})
	}
	return similar
}

func (e *Engine) warnOfIdleRules() {
	if e.idle.warned || !e.idle.traffic.Load() || time.Since(e.idle.since) < idleAfter {
		return
	}
	e.idle.warned = true
	for index, selector := range e.rules.Selectors {
		if !e.idle.fed[index].Load() {
			e.settings.Logger.Warn("A rule has had no point yet, though other metrics pass. Name metrics as their senders do, "+
				"such as http.server.request.duration and not its name in Prometheus. Only a merge rule with `gauges` takes gauges.",
				zap.Reflect("metrics", selector.Metrics), zap.Reflect("similar", e.idle.similarTo(selector)))
		}
	}
}
