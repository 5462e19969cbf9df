package metrics

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/output"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// minWindow keeps two points of a series from sharing a timestamp in backends that store milliseconds.
const minWindow = int64(time.Millisecond)

// run is the flush goroutine, which alone closes windows, sends and saves.
func (e *Engine) run(ctx context.Context) error {
	interval := int64(e.settings.Config.Interval)
	for {
		now := time.Now().UnixNano()
		due := now - now%interval + interval
		if due == e.windowStart {
			// The timer ran a little ahead of the clock.
			due += interval
		}
		if !e.await(ctx, time.Duration(due-now)) {
			return e.finish(ctx)
		}

		now = time.Now().UnixNano()
		if end := max(due, now-now%interval); e.outbox.Full() {
			e.extendWindow(end)
		} else {
			e.flush(ctx, end)
		}
		e.streams.Expire(time.Now())
		e.warnOfLimits()
		e.warnOfIdleRules()
	}
}

// await retries the backlog while it waits, and reports false at shutdown.
func (e *Engine) await(ctx context.Context, wait time.Duration) bool {
	due := time.NewTimer(wait)
	defer due.Stop()
	for {
		var retry <-chan time.Time
		if len(e.outbox.Backlog()) > 0 {
			retry = time.After(outbox.RetryInterval)
		}
		select {
		case <-e.stop:
			return false
		case <-due.C:
			return true
		case <-retry:
			e.retry(ctx)
		}
	}
}

func (e *Engine) retry(ctx context.Context) {
	if e.outbox.Retry(ctx) && e.store != nil {
		e.saveProgress(ctx)
	}
}

// extendWindow keeps the window open past its end, which loses nothing and takes no more memory.
func (e *Engine) extendWindow(end int64) {
	e.counts.longWindows.Add(1)
	e.warnings.Warn("The backlog of refused output is full, so windows grow longer until it drains. Check the exporter and its backend.")
	e.flushing.Lock()
	defer e.flushing.Unlock()
	for _, a := range e.aggregates {
		a.Extend(output.Period{Start: e.windowStart, End: end})
	}
}

// flush closes the window and sends it. With storage, state and output are saved
// before any is sent, so a crash finds either both or neither. It reports whether they were.
func (e *Engine) flush(ctx context.Context, end int64) (saved bool) {
	e.retry(ctx)
	emit := func(id tenant.ID, chunk pmetric.Metrics, points int) { e.outbox.Send(ctx, id, chunk, points) }
	if e.store == nil {
		e.closeWindow(end, emit)
		return false
	}
	saved = e.save(ctx, e.closeWindow(end, e.outbox.Queue))
	e.retry(ctx)
	return saved
}

// closeWindow returns the requests that had been counted when the window closed.
func (e *Engine) closeWindow(end int64, emit func(tenant.ID, pmetric.Metrics, int)) [2][]attr.ID {
	e.flushing.Lock()
	defer e.flushing.Unlock()
	window := output.Period{Start: e.windowStart, End: max(end, e.windowStart+minWindow)}
	e.windowStart = window.End
	for _, a := range e.aggregates {
		a.Prepare()
	}

	e.gate.Lock()
	for _, a := range e.aggregates {
		a.Swap()
	}
	if e.store != nil {
		e.streams.Freeze(time.Now())
	}
	requests := e.requests.Snapshot()
	e.gate.Unlock()

	builder := output.NewBuilder(e.instance, emit)
	for _, a := range e.aggregates {
		a.Flush(builder, window)
	}
	builder.Close()
	return requests
}

// finish flushes the last window. What cannot be sent is lost, unless it was saved.
func (e *Engine) finish(ctx context.Context) error {
	saved := e.flush(ctx, time.Now().UnixNano())
	if e.store == nil && e.settings.Config.InstanceID == "" {
		// A successor writes other series, which the next tier would add to these for minutes.
		builder := output.NewBuilder(e.instance, e.outbox.Queue)
		for _, a := range e.aggregates {
			a.End(builder, output.Period{Start: e.windowStart, End: e.windowStart + minWindow})
		}
		builder.Close()
	}
	var err error
	if !saved {
		err = e.outbox.Drain(ctx)
	}
	if e.store != nil {
		err = errors.Join(err, e.store.Close(context.WithoutCancel(ctx)))
	}
	return err
}
