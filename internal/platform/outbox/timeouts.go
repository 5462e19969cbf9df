package outbox

import (
	"maps"
	"sync"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

const (
	// usualTimeout is the default of the collector's gRPC exporter.
	usualTimeout = 5 * time.Second
	// A refusal that takes slowRefusal or more is followed by calls of shortTimeout, which is
	// enough for the other exporters to queue. After probeInterval the usual one is tried again.
	slowRefusal   = time.Second
	shortTimeout  = 100 * time.Millisecond
	probeInterval = 30 * time.Second
	// longestTimeout outlasts the default of the collector's HTTP exporter.
	longestTimeout = time.Minute
)

// timeouts limits calls to several exporters. The collector calls them one after another,
// so one that blocks holds up the rest. Each tenant may have a backend, and so a timeout, of its own.
type timeouts struct {
	mu      sync.Mutex
	unusual map[tenant.ID]timeout
	swept   time.Time
}

type timeout struct {
	length time.Duration
	until  time.Time
}

func (t *timeouts) of(id tenant.ID) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if own, ok := t.unusual[id]; ok && time.Now().Before(own.until) {
		return own.length
	}
	return usualTimeout
}

// reset is for a call that every exporter took.
func (t *timeouts) reset(id tenant.ID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.unusual, id)
}

// shorten is for a call that one exporter held up and another took. It keeps a timeout that lengthen has found.
func (t *timeouts) shorten(id tenant.ID) {
	if t.of(id) == usualTimeout {
		t.set(id, shortTimeout, probeInterval)
	}
}

// lengthen is for a call that ran out before any exporter took it: a healthy one without a queue may need longer.
func (t *timeouts) lengthen(id tenant.ID, tooShort time.Duration) {
	length := min(4*tooShort, longestTimeout)
	t.set(id, length, probeInterval+10*length)
}

func (t *timeouts) set(id tenant.ID, length, validFor time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if t.unusual == nil {
		t.unusual = map[tenant.ID]timeout{}
	}
	if now.Sub(t.swept) >= probeInterval {
		t.swept = now
		maps.DeleteFunc(t.unusual, func(_ tenant.ID, own timeout) bool { return now.After(own.until) })
	}
	t.unusual[id] = timeout{length, now.Add(validFor)}
}
