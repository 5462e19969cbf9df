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
	reader := e.reader(ctx)
	defer e.readers.Put(reader)
	read := reader.Metrics(md)
	e.idle.note(read)

	var err error
	if md.ResourceMetrics().Len() > 0 {
		if err = e.settings.Next.ConsumeMetrics(ctx, md); err != nil && !consumererror.IsPermanent(err) {
			return err
		}
	}
	e.commit(read)
	return errors.Join(err, read.Refused.Err())
}

// ConsumeTraces counts spans. It leaves td as it is.
func (e *Engine) ConsumeTraces(ctx context.Context, td ptrace.Traces) error {
	reader := e.reader(ctx)
	defer e.readers.Put(reader)
	e.commit(reader.Traces(td))
	return nil
}

// ConsumeLogs counts log records. It leaves ld as it is.
func (e *Engine) ConsumeLogs(ctx context.Context, ld plog.Logs) error {
	reader := e.reader(ctx)
	defer e.readers.Put(reader)
	e.commit(reader.Logs(ld))
	return nil
}

func (e *Engine) reader(ctx context.Context) *ingest.Reader {
	reader, reused := e.readers.Get().(*ingest.Reader)
	if !reused {
		reader = ingest.NewReader(e.reading)
	}
	reader.Begin(e.tenants.Admit(ctx))
	return reader
}

func (e *Engine) commit(b *batch.Batch) {
	if len(b.Senders)+len(b.Rankings)+len(b.Rejections) == 0 {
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
	e.findRepeats(b, now)
	e.streams.Subtract(b, now)
	for _, a := range e.aggregates {
		a.Add(b, now)
	}
	e.gate.RUnlock()
	e.count(b)
}

// findRepeats marks the deltas that an earlier request brought. Equal parts of one request all count.
func (e *Engine) findRepeats(b *batch.Batch, now time.Time) {
	e.requestsMu.Lock()
	defer e.requestsMu.Unlock()
	for i := range b.Senders {
		if sender := &b.Senders[i]; sender.Fingerprint != (attr.ID{}) && e.requests.Has(sender.Fingerprint) {
			sender.SetDuplicate()
		}
	}
	for i := range b.Senders {
		if fingerprint := b.Senders[i].Fingerprint; fingerprint != (attr.ID{}) {
			e.requests.Add(fingerprint, now)
		}
	}
	for i := range b.Rankings {
		report := &b.Rankings[i]
		report.Duplicate = e.requests.Has(report.Fingerprint)
		e.requests.Add(report.Fingerprint, now)
	}
}
