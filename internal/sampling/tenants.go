package sampling

import (
	"encoding/binary"
	"time"

	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
	"github.com/otelsketch/otelsketch/sampler"
)

// tenantMask is a secret 128-bit hash of a tenant, which keeps equal trace ids of two tenants apart.
type tenantMask struct{ high, low uint64 }

func (mask tenantMask) keyOf(id *pcommon.TraceID) buffer.TraceKey {
	return buffer.TraceKey{High: mask.high ^ binary.LittleEndian.Uint64(id[:8]), Low: mask.low ^ binary.LittleEndian.Uint64(id[8:])}
}

// ownerOf names a trace in the look-back. It is 0 only for an item that has no trace.
func ownerOf(t buffer.TraceKey) uint64 {
	if t.IsZero() {
		return 0
	}
	var raw [16]byte
	binary.LittleEndian.PutUint64(raw[:], t.High)
	binary.LittleEndian.PutUint64(raw[8:], t.Low)
	return max(xxh3.Hash(raw[:]), 1)
}

// traceOf is keyOf, but gives the zero key for an item that has no trace.
func (mask tenantMask) traceOf(it *item) buffer.TraceKey {
	if it.traceID.IsEmpty() {
		return buffer.TraceKey{}
	}
	return mask.keyOf(&it.traceID)
}

// idOf names a tenant's session, in the table of sessions and in the look-back. It is never 0.
func (mask tenantMask) idOf(r sampler.Randomness) uint64 { return (mask.high ^ uint64(r)) | 1<<63 }

// tenantState is what is remembered of one tenant.
type tenantState struct {
	id       tenant.ID
	mask     tenantMask
	traces   *traceCache
	sessions sessionList
	lastSeen time.Duration
}

// stateOf needs s.mu. The result stays valid while the tenant is in use.
func (h *handoverState) stateOf(id tenant.ID) *tenantState {
	t := h.lastState
	if t == nil || t.id != id {
		if t = h.states[id]; t == nil {
			t = &tenantState{id: id, mask: h.mask(id)}
			t.traces = newTraceCache(&h.traces, func(bytes int64) { h.buffer.Memory.Add(id, buffer.Traces, bytes) })
			h.states[id] = t
		}
		h.lastState = t
	}
	t.lastSeen = h.now
	return t
}

func (h *handoverState) mask(id tenant.ID) tenantMask {
	hash := xxh3.HashString128Seed(string(id), h.secret)
	return tenantMask{hash.Hi, hash.Lo}
}

// expireTenants forgets idle sessions, and the traces of the tenants that have gone.
func (s *Sampler) expireTenants() {
	timeout := s.policy.sessionTimeout
	if !s.policy.tracks {
		timeout = -1
	}
	for id, t := range s.states {
		s.sessions.expire(t, s.now-timeout)
		if id != "" && t.sessions.oldest == nil && s.now-t.lastSeen > max(s.settings.TenantTTL, s.policy.wait+s.policy.lookBack) {
			t.traces.close()
			delete(s.states, id)
			s.lastState = nil
		}
	}
}
