package sdksampler_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsketch/otelsketch/sampler"
	"github.com/otelsketch/otelsketch/sampler/sdksampler"
)

// recordExporter appends what the SDK exports to pdata.
type recordExporter struct {
	sdklog.Exporter
	records plog.LogRecordSlice
}

func (e recordExporter) Export(_ context.Context, records []sdklog.Record) error {
	for _, from := range records {
		record := e.records.AppendEmpty()
		record.SetTraceID(pcommon.TraceID(from.TraceID()))
		record.Body().SetStr(from.Body().AsString())
		from.WalkAttributes(func(kv attribute.KeyValue) bool {
			record.Attributes().PutStr(string(kv.Key), kv.Value.AsString())
			return true
		})
	}
	return nil
}

func TestLogsOfDroppedTracesFollowTheirSessions(t *testing.T) {
	for _, percentage := range []float64{25, 50} {
		data := plog.NewLogs()
		exporter := recordExporter{records: data.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()}
		here := sdklog.NewLoggerProvider(sdklog.WithProcessor(sdksampler.LogProcessor{}), sdklog.WithProcessor(sdklog.NewSimpleProcessor(exporter))).Logger("here")
		elsewhere := sdklog.NewLoggerProvider(sdklog.WithProcessor(sdklog.NewSimpleProcessor(exporter))).Logger("elsewhere")
		tracer := sdktrace.NewTracerProvider(sdktrace.WithSampler(newSampler(t, sdksampler.Config{Percentage: 25}))).Tracer("test")
		collectorKeeps, err := sampler.New(percentage, 0)
		require.NoError(t, err)

		var want, got []string
		for i := range 500 {
			key := fmt.Sprint(i)
			ctx, span := tracer.Start(t.Context(), "root", trace.WithAttributes(attribute.String("session.id", key)))
			if span.IsRecording() {
				continue
			}
			var record log.Record
			record.SetBody(attribute.StringValue(key))
			elsewhere.Emit(ctx, record)
			here.Emit(ctx, record)
			if collectorKeeps.Keep(key) {
				want = append(want, key+" th:8", key+" th:8")
			}
		}

		sink := new(consumertest.LogsSink)
		collector := started(t, newCollector(t, map[string]any{"percentage": percentage}).Logs(sink))
		require.NoError(t, collector.Consume(t.Context(), data))
		require.NoError(t, collector.Shutdown(t.Context()))
		for _, out := range sink.AllLogs() {
			for _, record := range out.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
				got = append(got, fmt.Sprint(record.Body().Str(), " th:", record.Attributes().AsRaw()["sampling.threshold"]))
			}
		}
		assert.Equal(t, want, got)
		assert.Equal(t, percentage > 25, len(got) > 0)
	}
}
