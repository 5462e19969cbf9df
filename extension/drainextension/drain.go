package drainextension

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
	"go.uber.org/zap"
)

const (
	// Queues cannot be seen from outside. They count as empty once no call has been made for quietTime,
	// which outlasts a batch's flush_timeout, and none has failed for retryTime, which outlasts the pause before a retry.
	quietTime = 500 * time.Millisecond
	retryTime = 2 * time.Second

	pollInterval = 50 * time.Millisecond
)

var (
	_ extensioncapabilities.PipelineWatcher = (*drain)(nil)
	_ extensioncapabilities.Dependent       = (*drain)(nil)
)

// drain watches the requests of some receivers, and the calls of the exporters that they feed.
type drain struct {
	component.ShutdownFunc
	config  *Config
	logger  *zap.Logger
	earlier *drain
	once    sync.Once

	mu       sync.Mutex
	draining bool
	// active counts requests and calls in progress. Queues may hold data until busyUntil.
	active    int
	busyUntil time.Time
}

// Dependencies has the collector refuse an After that is missing, or that leads in a circle.
func (d *drain) Dependencies() []component.ID {
	if d.config.After == nil {
		return nil
	}
	return []component.ID{*d.config.After}
}

func (d *drain) Start(_ context.Context, host component.Host) error {
	for _, id := range d.Dependencies() {
		if d.earlier, _ = host.GetExtensions()[id].(*drain); d.earlier == nil || d.earlier == d {
			return fmt.Errorf("after is %q: name another drain extension", id)
		}
	}
	return nil
}

func (*drain) Ready() error { return nil }

// NotReady is called before any pipeline stops. It reports no error, which would end a reload and the process with it.
func (d *drain) NotReady() error {
	d.wait()
	return nil
}

func (d *drain) wait() {
	if d.earlier != nil {
		d.earlier.wait()
	}
	d.once.Do(func() {
		for deadline := time.Now().Add(d.config.Timeout); !d.refuseAndCheckIdle(); time.Sleep(pollInterval) {
			if time.Now().After(deadline) {
				d.logger.Warn("Exporters were still sending when the drain timed out. What they cannot deliver now is lost: check that their receivers are up.")
				return
			}
		}
	})
}

func (d *drain) refuseAndCheckIdle() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.draining = true
	return d.active == 0 && time.Now().After(d.busyUntil)
}

// beginRequest reports whether a receiver may take a request. If so, end must follow.
func (d *drain) beginRequest() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.draining {
		d.active++
	}
	return !d.draining
}

func (d *drain) beginCall() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.active++
}

// end closes a request or a call, which another call may follow within the given time.
func (d *drain) end(within time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.active--
	if until := time.Now().Add(within); until.After(d.busyUntil) {
		d.busyUntil = until
	}
}
