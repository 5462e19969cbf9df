package outbox

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.uber.org/zap"
)

// The collector calls a pipeline's exporters one after another, so one that blocks holds up the
// rest. Where there are several, a call gets the exporters' own default timeout. Once one has
// timed out, calls get only enough for the others to queue, but for a probe now and then.
const (
	callTimeout        = 5 * time.Second
	stalledCallTimeout = 100 * time.Millisecond
	probeInterval      = time.Minute
)

// next is the next consumer, which may stand for several exporters.
type next[T any] struct {
	consume   func(context.Context, T) error
	exporters int
	logger    *zap.Logger
	// stalledUntil is in Unix nanoseconds.
	stalledUntil atomic.Int64
}

// call reports partly if some exporters took data and others refused it. The error does not say
// which, so data must not be sent again: the healthy ones would get it twice.
func (n *next[T]) call(ctx context.Context, data T) (partly bool, err error) {
	if n.exporters <= 1 {
		return false, n.consume(ctx, data)
	}
	timeout := callTimeout
	if time.Now().UnixNano() < n.stalledUntil.Load() {
		timeout = stalledCallTimeout
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = n.consume(limited, data)
	switch {
	case err == nil:
		n.stalledUntil.Store(0)
		return false, nil
	case timeout == callTimeout && limited.Err() != nil && ctx.Err() == nil:
		n.stalledUntil.Store(time.Now().Add(probeInterval).UnixNano())
	}

	refusals := refusalsIn(err)
	if len(refusals) < n.exporters {
		n.logger.Warn("One of the pipeline's exporters refused data that another took, so it is not sent again. "+
			"Check that exporter's backend, and give it a queue that outlasts an outage.", zap.Error(err))
		return true, nil
	}
	if i := slices.IndexFunc(refusals, Retryable); i >= 0 {
		// Only the text: a permanent error or a named part would speak for one exporter alone.
		return false, errors.New(refusals[i].Error())
	}
	return false, err
}

// refusalsIn returns the error of each exporter that refused, which the collector joins with multierr.
func refusalsIn(err error) []error {
	type joined interface {
		error
		Errors() []error
	}
	if all, ok := errors.AsType[joined](err); ok {
		return all.Errors()
	}
	return []error{err}
}

// Retryable reports whether err refuses a request only for now.
func Retryable(err error) bool { return err != nil && !consumererror.IsPermanent(err) }
