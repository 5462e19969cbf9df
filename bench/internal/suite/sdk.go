package suite

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/otelsketch/otelsketch/bench/internal/measure"
	"github.com/otelsketch/otelsketch/bench/internal/truth"
	"github.com/otelsketch/otelsketch/bench/internal/workload"
	"github.com/otelsketch/otelsketch/sampler/sdksampler"
)

// sdk starts and ends spans in the Go SDK, with the session key on each root.
func (s Suite) sdk() []measure.Contender {
	traffic := s.traffic()
	keys := make([]trace.SpanStartOption, traffic.Traces())
	for i := range keys {
		keys[i] = trace.WithAttributes(attribute.String("session.id", traffic.SessionKey(workload.Session(i))))
	}
	contender := func(name string, times float64, unit truth.Unit, sampler sdktrace.Sampler, err error) measure.Contender {
		return library(name, times, len(keys)*workload.TraceLength, 1, func(t *testing.T) (func(), func() (string, error)) {
			require.NoError(t, err)
			tracer := sdktrace.NewTracerProvider(sdktrace.WithSampler(sampler)).Tracer("bench")
			kept := make(truth.Kept, len(keys))
			work := func() {
				for i, key := range keys {
					kept[i] = runTrace(tracer, key)
				}
			}
			return work, func() (string, error) { return "", kept.Check(unit) }
		})
	}
	ours, err := sdksampler.New(sdksampler.Config{Percentage: truth.Percentage})
	stock := contender("`ParentBased(TraceIDRatioBased)`", noSlower, truth.Trace, sdktrace.ParentBased(sdktrace.TraceIDRatioBased(truth.Percentage/100.0)), nil)
	stock.Caveat = "keeps traces, not sessions"
	return []measure.Contender{contender(ourName, 0, workload.Session, ours, err), stock}
}

// runTrace returns the number of spans that were sampled.
func runTrace(tracer trace.Tracer, key trace.SpanStartOption) (sampled uint8) {
	end := func(span trace.Span) {
		if span.End(); span.SpanContext().IsSampled() {
			sampled++
		}
	}
	ctx, root := tracer.Start(context.Background(), "GET", key)
	for range workload.TraceLength - 1 {
		_, child := tracer.Start(ctx, "query")
		end(child)
	}
	end(root)
	return sampled
}
