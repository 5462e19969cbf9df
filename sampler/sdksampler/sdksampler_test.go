package sdksampler_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/baggage"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/sampling"
	"github.com/otelsketch/otelsketch/sampler/sdksampler"
)

// At 25%, "a" is kept with this record, and "abc" is dropped.
const recordOfA = "ot=th:c;rv:d24ec4f1a98c6e,otelsketch=c"

func newSampler(tb testing.TB, cfg sdksampler.Config) sdktrace.Sampler {
	s, err := sdksampler.New(cfg)
	require.NoError(tb, err)
	return s
}

func newCollector(t *testing.T, section map[string]any) *sampling.Sampler {
	var cfg sampling.Config
	require.NoError(t, confmap.NewFromStringMap(section).Unmarshal(&cfg))
	return sampling.New(sampling.Settings{
		Config: &cfg, Limits: sampling.DefaultLimits(), Tenants: tenant.DefaultConfig(), TenantTTL: time.Hour, Budget: memory.NewBudget(1 << 30),
		Logger: zap.NewNop(),
	})
}

func started[D any](t *testing.T, pipeline *sampling.Pipeline[D]) *sampling.Pipeline[D] {
	require.NoError(t, pipeline.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { require.NoError(t, pipeline.Shutdown(context.Background())) })
	return pipeline
}

func parent(tb testing.TB, flags trace.TraceFlags, header, bag string) context.Context {
	state, err := trace.ParseTraceState(header)
	require.NoError(tb, err)
	members, err := baggage.Parse(bag)
	require.NoError(tb, err)
	remote := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{1}, TraceFlags: flags, TraceState: state})
	return trace.ContextWithRemoteSpanContext(baggage.ContextWithBaggage(tb.Context(), members), remote)
}

func TestDecidesAndRecordsAsTheCollectorDoes(t *testing.T) {
	adapter := newSampler(t, sdksampler.Config{Percentage: 25, Seed: 7, Keys: []string{"visit"}, AlwaysKeep: []string{"3"}})
	sink := new(consumertest.TracesSink)
	collector := started(t, newCollector(t, map[string]any{
		"percentage": 25, "hash_seed": 7, "keys": []string{"visit"}, "always_keep": []string{"3"}, "wait": "0s", "missing_key": "keep",
	}).Traces(sink))

	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		n := random.IntN(40)
		headers := []string{"", "dd=s:1", "ot=th:8;p:1,dd=s:1", "ot=th:0;rv:0123456789abcd", "ot=th:zz", fmt.Sprintf("ot=th:8;rv:%x,otelsketch=8", 1<<55|random.Uint64()>>9)}
		values := []attribute.Value{attribute.StringValue(fmt.Sprint(n)), attribute.IntValue(n), attribute.ByteSliceValue([]byte{byte(n)}), attribute.StringValue(""), attribute.StringValue("Null"), attribute.Float64Value(float64(n % 2))}
		header := headers[random.IntN(len(headers))]

		data := ptrace.NewTraces()
		span := data.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty()
		span.TraceState().FromRaw(header)
		var attributes []attribute.KeyValue
		for _, name := range []string{"user", "visit", "sampling.priority"} {
			if value := values[random.IntN(len(values))]; random.IntN(2) == 0 {
				attributes = append(attributes, attribute.KeyValue{Key: attribute.Key(name), Value: value})
				require.NoError(t, span.Attributes().PutEmpty(name).FromRaw(value.AsInterface()))
			}
		}

		sink.Reset()
		require.NoError(t, collector.Consume(t.Context(), data))
		got := adapter.ShouldSample(sdktrace.SamplingParameters{ParentContext: parent(t, trace.FlagsSampled, header, ""), Attributes: attributes})
		require.Equal(t, sink.SpanCount() == 1, got.Decision == sdktrace.RecordAndSample, "%q %v", header, attributes)
		if sink.SpanCount() == 1 {
			require.Equal(t, span.TraceState().AsRaw(), got.Tracestate.String(), "%q %v", header, attributes)
		}
	}
}

// The same traces go through a collector, and through the adapter and then a collector.
func TestAgreesWithTheCollectorOnTwoKeysLinksAndPlaceholders(t *testing.T) {
	keys := []string{"session.id", "conversation"}
	adapter := newSampler(t, sdksampler.Config{Percentage: 25, Keys: keys})
	run := func(early sdktrace.Sampler) (exported int, kept map[string]string) {
		recorder := tracetest.NewSpanRecorder()
		tracer := sdktrace.NewTracerProvider(sdktrace.WithSampler(early), sdktrace.WithSpanProcessor(recorder)).Tracer("test")
		span := func(ctx context.Context, name, key, value string, links ...trace.Link) context.Context {
			ctx, span := tracer.Start(ctx, name, trace.WithAttributes(attribute.String(key, value)), trace.WithLinks(links...))
			span.End()
			return ctx
		}
		for i := range 200 {
			n := fmt.Sprint(i)
			root := span(t.Context(), "root "+n, "session.id", "s"+n)
			span(root, "model call "+n, "conversation", "c"+n)
			span(root, "other session "+n, "session.id", "other"+n)
			job := span(t.Context(), "job "+n, "session.id", "undefined", trace.LinkFromContext(root))
			span(job, "job's child "+n, "queue", "orders")
			span(t.Context(), "own session "+n, "session.id", "own"+n, trace.LinkFromContext(root))
			span(t.Context(), "conversation alone "+n, "conversation", "alone"+n, trace.LinkFromContext(root))
		}

		data, sink := ptrace.NewTraces(), new(consumertest.TracesSink)
		spans := data.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
		for _, ended := range recorder.Ended() {
			span := spans.AppendEmpty()
			span.SetName(ended.Name())
			span.SetTraceID([16]byte(ended.SpanContext().TraceID()))
			span.TraceState().FromRaw(ended.SpanContext().TraceState().String())
			span.Attributes().PutStr(string(ended.Attributes()[0].Key), ended.Attributes()[0].Value.AsString())
			for _, link := range ended.Links() {
				span.Links().AppendEmpty().SetTraceID([16]byte(link.SpanContext.TraceID()))
			}
		}
		collector := started(t, newCollector(t, map[string]any{"percentage": 25, "keys": keys}).Traces(sink))
		require.NoError(t, collector.Consume(t.Context(), data))
		require.NoError(t, collector.Shutdown(t.Context()))
		kept = map[string]string{}
		for _, out := range sink.AllTraces() {
			for _, span := range out.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
				kept[span.Name()] = span.TraceState().AsRaw()
			}
		}
		return len(recorder.Ended()), kept
	}
	_, want := run(sdktrace.AlwaysSample())
	exported, got := run(adapter)
	assert.InDelta(t, 1400/4, len(want), 100)
	assert.Equal(t, want, got)
	assert.InDelta(t, 200+1200/4, exported, 100, "only a lower key is left to the collector")
}

func TestKeyFromBaggage(t *testing.T) {
	s := newSampler(t, sdksampler.Config{Percentage: 25})
	got := s.ShouldSample(sdktrace.SamplingParameters{ParentContext: parent(t, trace.FlagsSampled, "", "session.id=a")})
	assert.Equal(t, sdktrace.RecordAndSample, got.Decision)
	assert.Equal(t, recordOfA, got.Tracestate.String())
	assert.Equal(t, []attribute.KeyValue{attribute.String("session.id", "a")}, got.Attributes)

	dropped := sdktrace.SamplingParameters{ParentContext: parent(t, trace.FlagsSampled, "", "session.id=abc")}
	assert.Equal(t, sdktrace.Drop, s.ShouldSample(dropped).Decision)

	dropped.Attributes = []attribute.KeyValue{attribute.String("session.id", "abc"), attribute.String("session.id", "a")}
	got = s.ShouldSample(dropped)
	assert.Equal(t, recordOfA, got.Tracestate.String(), "the span's own last value wins")
	assert.Empty(t, got.Attributes)
}

func TestChildrenFollowTheirParent(t *testing.T) {
	tracer := sdktrace.NewTracerProvider(sdktrace.WithSampler(newSampler(t, sdksampler.Config{Percentage: 25}))).Tracer("test")
	for key, want := range map[string]string{"a": recordOfA, "abc": "otelsketch=r:44bc2cf5ad7709"} {
		ctx, root := tracer.Start(t.Context(), "root", trace.WithAttributes(attribute.String("session.id", key)))
		_, child := tracer.Start(ctx, "child")
		assert.Equal(t, key == "a", child.SpanContext().IsSampled())
		assert.Equal(t, want, child.SpanContext().TraceState().String())
		child.End()
		root.End()
	}
}

func TestBaseDecidesFirst(t *testing.T) {
	unsampled := sdktrace.SamplingParameters{ParentContext: parent(t, 0, "", "session.id=a")}
	assert.Equal(t, sdktrace.Drop, newSampler(t, sdksampler.Config{Percentage: 25}).ShouldSample(unsampled).Decision)

	s := newSampler(t, sdksampler.Config{Percentage: 25, Base: sdktrace.AlwaysSample()})
	assert.Equal(t, sdktrace.RecordAndSample, s.ShouldSample(unsampled).Decision)
	assert.Equal(t, "SessionSampler{25%,AlwaysOnSampler}", s.Description())
}

func TestPercentageOutOfRange(t *testing.T) {
	_, err := sdksampler.New(sdksampler.Config{Percentage: 150})
	assert.ErrorContains(t, err, "percentage is 150")
}

func TestChildrenDoNotAllocate(t *testing.T) {
	s := newSampler(t, sdksampler.Config{Percentage: 25})
	for _, ctx := range []context.Context{parent(t, 0, "", "session.id=abc"), parent(t, trace.FlagsSampled, recordOfA, "")} {
		assert.Zero(t, testing.AllocsPerRun(10, func() { s.ShouldSample(sdktrace.SamplingParameters{ParentContext: ctx}) }))
	}
}

func BenchmarkShouldSample(b *testing.B) {
	s := newSampler(b, sdksampler.Config{Percentage: 25})
	for name, ctx := range map[string]context.Context{
		"dropped": parent(b, trace.FlagsSampled, "", "session.id=abc"),
		"kept":    parent(b, trace.FlagsSampled, "", "session.id=a"),
		"child":   parent(b, trace.FlagsSampled, recordOfA, ""),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s.ShouldSample(sdktrace.SamplingParameters{ParentContext: ctx})
			}
		})
	}
}

func TestTheDefaultBaseIsParentBased(t *testing.T) {
	byDefault := newSampler(t, sdksampler.Config{Percentage: 25})
	named := newSampler(t, sdksampler.Config{Percentage: 25, Base: sdktrace.ParentBased(sdktrace.AlwaysSample())})
	assert.Equal(t, named.Description(), byDefault.Description())

	parents := []context.Context{t.Context()}
	for _, flags := range []trace.TraceFlags{0, trace.FlagsSampled} {
		for _, header := range []string{"", "vendor=1", recordOfA} {
			remote := parent(t, flags, header, "")
			span := trace.SpanContextFromContext(remote)
			parents = append(parents, remote, trace.ContextWithSpanContext(remote, span.WithRemote(false)), trace.ContextWithSpanContext(remote, span.WithSpanID(trace.SpanID{})))
		}
	}
	for _, ctx := range parents {
		for _, key := range []string{"", "a", "abc"} {
			p := sdktrace.SamplingParameters{ParentContext: ctx, Attributes: []attribute.KeyValue{attribute.String("session.id", key)}}
			assert.Equal(t, named.ShouldSample(p), byDefault.ShouldSample(p))
		}
	}
}
