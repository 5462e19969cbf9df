package metrics

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/ingest"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// ConsumeMetrics takes what the rules match out of md and forwards the rest. If
// that fails in a way that the sender will retry, nothing is counted.
func (e *Engine) ConsumeMetrics(ctx context.Context, md pmetric.Metrics) error {
	stager := e.stager(ctx)
	defer e.stagers.Put(stager)
	staged := stager.Metrics(md)
	e.idle.note(staged)

	var err error
	if md.ResourceMetrics().Len() > 0 {
		if err = e.settings.Next.ConsumeMetrics(ctx, md); err != nil && !consumererror.IsPermanent(err) {
			return err
		}
	}
	e.commit(staged)
	return errors.Join(err, staged.Refused.Err())
}

// ConsumeTraces counts spans. It leaves td as it is.
func (e *Engine) ConsumeTraces(ctx context.Context, td ptrace.Traces) error {
	stager := e.stager(ctx)
	defer e.stagers.Put(stager)
	e.commit(stager.Traces(td))
	return nil
}

// ConsumeLogs counts log records. It leaves ld as it is.
func (e *Engine) ConsumeLogs(ctx context.Context, ld plog.Logs) error {
	stager := e.stager(ctx)
	defer e.stagers.Put(stager)
	e.commit(stager.Logs(ld))
	return nil
}

func (e *Engine) stager(ctx context.Context) *ingest.Stager {
	stager := e.stagers.Get()
	stager.Begin(e.tenants.Admit(ctx))
	return stager
}

func (e *Engine) commit(b *batch.Batch) {
	if len(b.Sources)+len(b.Reports)+len(b.Faults) == 0 {
		return
	}
	now, streams := time.Now(), 0
	for i := range b.Runs {
		if run := &b.Runs[i]; run.HasStreams() {
			streams += len(run.Points)
		}
	}
	e.streams.MakeRoom(streams, now)

	e.gate.RLock()
	e.markRepeats(b, now)
	e.streams.Subtract(b, now)
	e.series.Add(b, now)
	e.rankings.Add(b)
	e.gate.RUnlock()
	e.count(b)
}

// markRepeats marks the deltas that an earlier request brought. Equal parts of one request all count.
func (e *Engine) markRepeats(b *batch.Batch, now time.Time) {
	e.requestsMu.Lock()
	defer e.requestsMu.Unlock()
	for i := range b.Sources {
		if source := &b.Sources[i]; source.Fingerprint != (attr.ID{}) && e.requests.Has(source.Fingerprint) {
			source.MarkDuplicate()
		}
	}
	for i := range b.Sources {
		if fingerprint := b.Sources[i].Fingerprint; fingerprint != (attr.ID{}) {
			e.requests.Add(fingerprint, now)
		}
	}
	for i := range b.Reports {
		report := &b.Reports[i]
		report.Duplicate = e.requests.Has(report.Fingerprint)
		e.requests.Add(report.Fingerprint, now)
	}
}
