package fleet

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploghttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsketch/otelsketch/sampler/sdksampler"
)

// maxPending is how many spans, and how many log records, a service takes between flushes.
const maxPending = 1 << 14

// Service reports spans and logs. They go out at Flush, so callers choose the order of arrival.
type Service struct {
	trace.Tracer
	name   string
	traces *sdktrace.TracerProvider
	logs   *sdklog.LoggerProvider
}

// NewService starts a service's SDK. The sampler is one from sdksampler, or nil for the SDK's default.
func NewService(ctx context.Context, sender Sender, sampler sdktrace.Sampler) (*Service, error) {
	spans, err := otlptracehttp.New(ctx,
		otlptracehttp.WithEndpointURL(sender.url("traces")), otlptracehttp.WithHeaders(sender.headers()), otlptracehttp.WithHTTPClient(newClient()))
	if err != nil {
		return nil, err
	}
	records, err := otlploghttp.New(ctx,
		otlploghttp.WithEndpointURL(sender.url("logs")), otlploghttp.WithHeaders(sender.headers()), otlploghttp.WithHTTPClient(newClient()))
	if err != nil {
		return nil, err
	}
	traces := sdktrace.NewTracerProvider(sdktrace.WithResource(sender.resource()), sdktrace.WithSampler(sampler),
		sdktrace.WithBatcher(spans, sdktrace.WithBatchTimeout(time.Hour), sdktrace.WithMaxQueueSize(maxPending), sdktrace.WithMaxExportBatchSize(maxPending)))
	options := []sdklog.LoggerProviderOption{sdklog.WithResource(sender.resource())}
	if sampler != nil {
		options = append(options, sdklog.WithProcessor(sdksampler.LogProcessor{}))
	}
	logs := sdklog.NewLoggerProvider(append(options, sdklog.WithProcessor(
		sdklog.NewBatchProcessor(records, sdklog.WithExportInterval(time.Hour), sdklog.WithMaxQueueSize(maxPending), sdklog.WithExportMaxBatchSize(maxPending))))...)
	return &Service{Tracer: traces.Tracer(scopeName), name: sender.Service, traces: traces, logs: logs}, nil
}

// Log writes a record in the trace of ctx.
func (s *Service) Log(ctx context.Context, body string, attributes ...attribute.KeyValue) {
	s.emit(ctx, log.SeverityInfo, body, attributes...)
}

func (s *Service) emit(ctx context.Context, severity log.Severity, body string, attributes ...attribute.KeyValue) {
	var record log.Record
	record.SetSeverity(severity)
	record.SetBody(attribute.StringValue(body))
	record.AddAttributes(attributes...)
	s.logs.Logger(scopeName).Emit(ctx, record)
}

// Flush sends what is pending, logs first.
func (s *Service) Flush(ctx context.Context) error {
	return errors.Join(s.logs.ForceFlush(ctx), s.traces.ForceFlush(ctx))
}

// Close flushes and stops the SDK.
func (s *Service) Close(ctx context.Context) error {
	return errors.Join(s.logs.Shutdown(ctx), s.traces.Shutdown(ctx))
}
