package sampling

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// KeptTrace reports whether a trace is known to have been kept.
func (s *Sampler) KeptTrace(id tenant.ID, trace pcommon.TraceID) bool {
	if !s.opened.Load() {
		return false
	}
	key := s.mask(id).keyOf(&trace)
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.traces.find(key)
	switch {
	case known == nil:
		return false
	case known.known:
		return known.verdict(TraceKey).keep
	}
	return s.policy.withoutKey(&item{traceID: trace, session: *known}).keep
}

// rememberKept serves KeptTrace where nothing waits, and so no trace is remembered otherwise.
func (s *Sampler) rememberKept(id tenant.ID, items []item) {
	mask := s.mask(id)
	s.lock()
	defer s.mu.Unlock()
	for i := range items {
		if it := &items[i]; it.verdict.keep && it.verdict.reason != Forced && !it.traceID.IsEmpty() {
			if trace := mask.keyOf(&it.traceID); s.traces.find(trace) == nil {
				s.traces.add(trace, &it.session)
			}
		}
	}
}
