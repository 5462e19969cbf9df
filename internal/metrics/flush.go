package metrics

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/output"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

const (
	// minWindow has room for two points of a series, in backends that store milliseconds.
	minWindow = int64(2 * time.Millisecond)
	// The backlog takes no more than this part of the memory budget, nor than maxBacklog, beside one flush.
	backlogShare = 16
	maxBacklog   = 64 << 20
	// While memory is short, a flush waits until a tenant has this few requests queued, for this part of an interval in all.
	requestsWhenShort = 2
	waitsPerInterval  = 4
	maxWait           = 2 * time.Second
)

// backlogCapacity is the size in bytes at which the tenants with the most unsent output are held back.
func (e *Engine) backlogCapacity() int64 { return min(maxBacklog, e.memory.Capacity()/backlogShare) }

// run is the flush goroutine, which alone closes windows and saves. It returns Shutdown's context.
func (e *Engine) run() context.Context {
	interval := int64(e.settings.Config.Interval)
	for {
		now := time.Now().UnixNano()
		due := now - now%interval + interval
		if due == e.windowStart {
			// The timer ran a little ahead of the clock.
			due += interval
		}
		if stop := e.await(time.Duration(due - now)); stop != nil {
			return stop
		}

		now = time.Now().UnixNano()
		e.troubles.noteBacklog(e.outbox.Stats().Items)
		e.flush(max(due, now-now%interval), e.heldBack(), false)
		e.warnOfLimits()
		e.warnOfMismatches()
		e.noteOutput()
		if e.advisor != nil {
			e.advisor.Tick()
		}
	}
}

// await does what falls between two flushes. It returns Shutdown's context if that comes first.
func (e *Engine) await(wait time.Duration) context.Context {
	due, halfway := time.After(wait), time.After(min(wait, e.settings.Config.Interval/2))
	var retry <-chan time.Time
	for {
		select {
		case ctx := <-e.stop:
			return ctx
		case <-due:
			return nil
		case <-halfway:
			e.outbox.SendDelayed()
			continue
		case <-e.outbox.Changed:
		case <-retry:
		}
		if retry = nil; !e.saveProgress() {
			retry = time.After(time.Second)
		}
	}
}

// heldBack returns the tenants whose windows grow longer, which loses nothing and takes no more memory.
func (e *Engine) heldBack() map[tenant.ID]bool {
	tenants := e.outbox.OverShare(e.backlogCapacity())
	if len(tenants) > 0 {
		e.counts.longWindows.Add(1)
		e.warnings.Warn("The backlog of refused output is full, so the windows of the tenants that fill it grow longer until it drains. Check the exporter and its backend.")
	}
	return tenants
}

// flush closes the window and sends it. With storage, state and output are saved
// before any is sent, so a crash finds either both or neither. It reports whether they were.
func (e *Engine) flush(end int64, heldBack map[tenant.ID]bool, last bool) (saved bool) {
	e.outbox.SendDelayed()
	e.settleStreams(time.Now())
	if e.storage != nil {
		e.keepOwnIdentity()
		e.outbox.Hold()
	}
	e.closeWindow(end, heldBack, e.storage != nil)
	if e.storage == nil {
		return false
	}
	if saved = e.save(last); !e.storage.mustHoldOutput() {
		e.outbox.Resume()
	}
	return saved
}

// closeWindow also freezes the streams and the repeats for a save, if asked to.
func (e *Engine) closeWindow(end int64, heldBack map[tenant.ID]bool, freeze bool) {
	e.flushing.Lock()
	defer e.flushing.Unlock()
	period := output.Period{Start: e.windowStart, End: max(end, e.windowStart+minWindow)}
	e.windowStart = period.End
	for _, a := range e.aggregates {
		a.Prepare()
	}

	e.gate.Lock()
	for _, a := range e.aggregates {
		a.Swap()
	}
	if freeze {
		e.freeze()
	}
	e.gate.Unlock()

	patience, cancel := context.WithTimeout(context.Background(), min(e.settings.Config.Interval/waitsPerInterval, maxWait))
	defer cancel()
	send := func(id tenant.ID, md pmetric.Metrics) {
		if e.outbox.Send(id, md); e.outbox.Stats().Bytes > e.backlogCapacity() || memory.ProcessIsShort() {
			e.outbox.Await(patience, id, requestsWhenShort)
		}
	}
	builder := e.newBuilder(output.Destination{Send: send, SendLater: e.outbox.SendLater, HeldBack: heldBack})
	for _, a := range e.aggregates {
		a.Flush(builder, period)
	}
	builder.Close()
	e.keepWindow()
}

func (e *Engine) freeze() {
	e.streams.Freeze(time.Now())
	e.repeats.freeze()
}

// finish flushes the last window. What cannot be sent is lost, unless it was saved or this is a reload.
func (e *Engine) finish(ctx context.Context) error {
	saved := e.flush(time.Now().UnixNano(), nil, true)
	if e.storage == nil && e.settings.Config.InstanceID == "" && !e.reloading.Load() {
		e.endGauges()
	}
	e.outbox.Close(ctx, !saved)
	e.closeStorage()

	unsent := e.outbox.Stats().Items
	if saved {
		unsent = 0
	}
	if e.place.Key != "" {
		e.leaveForSuccessor(unsent)
	} else if unsent > 0 {
		return fmt.Errorf("%d items are lost: the next consumer still refused them at shutdown", unsent)
	}
	return nil
}

// endGauges is for a writer that will not come back. A successor in another process writes
// other series, which a backend or the next tier would add to these for minutes.
func (e *Engine) endGauges() {
	e.flushing.Lock()
	defer e.flushing.Unlock()
	e.outbox.SendDelayed()
	period := output.Period{Start: e.windowStart, End: e.windowStart + int64(time.Millisecond)}
	builder := e.newBuilder(output.Destination{Send: e.outbox.Send, SendLater: e.outbox.SendLater})
	for _, a := range e.aggregates {
		a.End(builder, period)
	}
	builder.Close()
}
