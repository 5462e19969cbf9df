package metrics

import (
	"context"
	"errors"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/metrics/ingest"
	"github.com/otelsketch/otelsketch/internal/platform/outbox"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// ConsumeMetrics takes what the rules match out of md and forwards the rest. What it
// takes counts whatever becomes of the rest, since a scraper cannot send it again.
func (e *Engine) ConsumeMetrics(ctx context.Context, md pmetric.Metrics) error {
	id, admitted := e.tenants.Admit(ctx)
	if e.advisor != nil && admitted {
		e.advisor.Observe(id, md)
	}
	if len(e.rules.Selectors) == 0 {
		return e.settings.Next.ConsumeMetrics(ctx, md)
	}
	reader := e.reader(id, admitted)
	defer e.readers.Put(reader)
	read := reader.Metrics(md)
	e.noteStreams(read)
	if e.isDryRun() {
		err := e.settings.Next.ConsumeMetrics(ctx, md)
		e.commit(read, outbox.Retryable(err) || ctx.Err() != nil)
		return err
	}

	var err error
	hasRest := md.ResourceMetrics().Len() > 0
	if hasRest {
		err = e.outbox.Forward(ctx, read.Tenant, md)
	}
	accepted := e.commit(read, outbox.Retryable(err) || ctx.Err() != nil)
	switch {
	case outbox.Retryable(err):
		return err
	case err != nil && accepted:
		// OTLP has no error for a request that was accepted in part.
		e.warnings.Warn("The next consumer refused for good the metrics that no rule takes. Check the exporter and its backend.", zap.Error(err))
		return nil
	case accepted || hasRest && err == nil:
		return nil
	default:
		return errors.Join(err, read.Refused.Err())
	}
}

// ConsumeTraces counts spans. It leaves td as it is.
func (e *Engine) ConsumeTraces(ctx context.Context, td ptrace.Traces) error {
	reader := e.reader(e.tenants.Admit(ctx))
	defer e.readers.Put(reader)
	e.commit(reader.Traces(td), false)
	return nil
}

// ConsumeLogs counts log records. It leaves ld as it is.
func (e *Engine) ConsumeLogs(ctx context.Context, ld plog.Logs) error {
	reader := e.reader(e.tenants.Admit(ctx))
	defer e.readers.Put(reader)
	e.commit(reader.Logs(ld), false)
	return nil
}

func (e *Engine) reader(id tenant.ID, admitted bool) *ingest.Reader {
	reader, reused := e.readers.Get().(*ingest.Reader)
	if !reused {
		reader = ingest.NewReader(e.reading)
	}
	reader.Begin(id, admitted)
	return reader
}
