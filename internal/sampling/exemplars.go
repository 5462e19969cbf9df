package sampling

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/sampler"
)

// KeptTrace reports whether a trace is known to have been kept.
func (s *Sampler) KeptTrace(id tenant.ID, trace pcommon.TraceID) bool {
	if !s.opened.Load() {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.states[id]
	if t == nil {
		return false
	}
	key := t.mask.keyOf(&trace)
	known := t.traces.find(key)
	if known == nil || !known.settled() && !known.keyless {
		return false
	}
	r, threshold := s.sessions.find(t, known.randomness), known.threshold
	switch {
	case known.always, known.keyless && s.policy.missingKey == missingKeep:
		return true
	case known.keyless && s.policy.missingKey == missingDrop:
		threshold = sampler.KeepNone
	case r != nil:
		threshold = max(threshold, r.floor)
	}
	rescue, _ := rescueOf(known, r)
	return min(threshold, rescue).Keeps(known.randomness) && !thinnedOut(key, known.halvings)
}

// rememberKept serves KeptTrace where nothing waits, and so no trace is remembered otherwise.
func (s *Sampler) rememberKept(id tenant.ID, items []item) {
	s.lock()
	defer s.mu.Unlock()
	t := s.stateOf(id)
	for i := range items {
		if it := &items[i]; it.verdict.keep && it.verdict.reason != Forced && !it.traceID.IsEmpty() {
			if trace := t.mask.keyOf(&it.traceID); t.traces.find(trace) == nil {
				it.session.keyless = !it.session.known
				t.traces.add(trace, &it.session)
			}
		}
	}
}
