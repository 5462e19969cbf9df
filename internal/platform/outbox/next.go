package outbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// next is the next consumer, which may stand for several exporters.
type next[T any] struct {
	consume   func(context.Context, T) error
	exporters int
	logger    *zap.Logger
	timeouts  timeouts
}

// call reports partly if some exporters took data and others refused it. The error does not say
// which, so data must not be sent again: the healthy ones would get it twice.
func (n *next[T]) call(ctx context.Context, id tenant.ID, data T) (partly bool, err error) {
	if n.exporters <= 1 {
		return false, n.consume(ctx, data)
	}
	began, timeout := time.Now(), n.timeouts.of(id)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err = n.consume(limited, data); err == nil {
		n.timeouts.reset(id)
		return false, nil
	}

	refusals := refusalsIn(err)
	if len(refusals) < n.exporters {
		if time.Since(began) >= slowRefusal && ctx.Err() == nil {
			n.timeouts.shorten(id)
		}
		n.logger.Warn("One of the pipeline's exporters refused data that another took, so it is not sent again. "+
			"Check that exporter's backend, and give it a queue that outlasts an outage.", zap.Error(err))
		return true, nil
	}
	if limited.Err() != nil && ctx.Err() == nil {
		n.timeouts.lengthen(id, timeout)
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
