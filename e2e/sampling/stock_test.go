package sampling

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/connector/spanmetricsconnector"
	stock "github.com/open-telemetry/opentelemetry-collector-contrib/pkg/sampling"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/probabilisticsamplerprocessor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processortest"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelsketch/otelsketch/processor/sketchprocessor"
	"github.com/otelsketch/otelsketch/sampler"
)

type options = map[string]any

func configure(t *testing.T, factory component.Factory, given options) component.Config {
	cfg := factory.CreateDefaultConfig()
	require.NoError(t, confmap.NewFromStringMap(given).Unmarshal(cfg))
	return cfg
}

func start(t *testing.T, c component.Component) {
	require.NoError(t, c.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { require.NoError(t, c.Shutdown(context.Background())) })
}

// stage is a traces pipeline and a logs pipeline, from some component on.
type stage struct {
	traces consumer.Traces
	logs   consumer.Logs
}

func (next stage) after(t *testing.T, factory processor.Factory, given options, logger *zap.Logger) stage {
	cfg, set := configure(t, factory, given), processortest.NewNopSettings(factory.Type())
	set.Logger = logger
	traces, err := factory.CreateTraces(t.Context(), set, cfg, next.traces)
	require.NoError(t, err)
	logs, err := factory.CreateLogs(t.Context(), set, cfg, next.logs)
	require.NoError(t, err)
	start(t, traces)
	start(t, logs)
	return stage{traces, logs}
}

const sessions, tracesEach = 6000, 2

// browse sends each trace as a log record, a child span and then the root, which
// alone has the key. The SDK has sampled the spans of every second trace at 50%.
// It returns how many spans of each session the SDK let through.
func browse(t *testing.T, to stage) map[string]int {
	random, sent := rand.New(rand.NewPCG(1, 2)), map[string]int{}
	for i := range sessions * tracesEach {
		var id pcommon.TraceID
		binary.BigEndian.PutUint64(id[:8], random.Uint64())
		binary.BigEndian.PutUint64(id[8:], random.Uint64())
		key, halved := fmt.Sprint("session-", i/tracesEach), i%2 == 0
		if halved && id[9] < 0x80 {
			continue
		}
		logs := plog.NewLogs()
		record := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
		record.SetTraceID(id)
		record.Body().SetStr(key)
		require.NoError(t, to.logs.ConsumeLogs(t.Context(), logs))

		for _, root := range []bool{false, true} {
			traces := ptrace.NewTraces()
			resource := traces.ResourceSpans().AppendEmpty()
			resource.Resource().Attributes().PutStr("service.name", "shop")
			span := resource.ScopeSpans().AppendEmpty().Spans().AppendEmpty()
			span.SetTraceID(id)
			span.Status().SetMessage(key)
			if halved {
				span.TraceState().FromRaw("vendor=1,ot=th:8")
			}
			if root {
				span.Attributes().PutStr("session.id", key)
			}
			require.NoError(t, to.traces.ConsumeTraces(t.Context(), traces))
			sent[key]++
		}
	}
	return sent
}

func TestStockSamplerAndSpanMetricsAfterUs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		spans, records := new(consumertest.TracesSink), new(consumertest.LogsSink)
		core, complaints := observer.New(zap.DebugLevel)
		sent := browse(t, stage{spans, records}.
			after(t, probabilisticsamplerprocessor.NewFactory(), options{"mode": "proportional", "sampling_percentage": 50, "sampling_precision": 14}, zap.New(core)).
			after(t, sketchprocessor.NewFactory(), options{"sampling": options{"percentage": 40}}, zap.New(core)))
		synctest.Wait()
		assert.Empty(t, complaints.All(), "the stock sampler logs what it finds inconsistent")

		fifth, err := sampler.New(20, 0)
		require.NoError(t, err)
		want, gotSpans, gotRecords, count := map[string]int{}, map[string]int{}, map[string]int{}, 0.0
		for key, n := range sent {
			if fifth.Keep(key) {
				want[key] = n
			}
		}
		for _, data := range spans.AllTraces() {
			for _, resource := range data.ResourceSpans().All() {
				for _, span := range resource.ScopeSpans().At(0).Spans().All() {
					state, err := stock.NewW3CTraceState(span.TraceState().AsRaw())
					require.NoError(t, err)
					count += state.OTelValue().AdjustedCount()
					gotSpans[span.Status().Message()]++
				}
			}
		}
		for _, data := range records.AllLogs() {
			for _, resource := range data.ResourceLogs().All() {
				for _, record := range resource.ScopeLogs().At(0).LogRecords().All() {
					threshold, _ := record.Attributes().Get("sampling.threshold")
					parsed, err := stock.TValueToThreshold(threshold.Str())
					require.NoError(t, err)
					require.InEpsilon(t, 5, parsed.AdjustedCount(), 1e-9)
					gotRecords[record.Body().Str()] += 2 // There is one for every two spans.
				}
			}
		}
		assert.Equal(t, want, gotSpans, "40% and then half are the sessions of 20%, whole")
		assert.Equal(t, want, gotRecords)

		// A session's estimate is 0, or else 10 or 30: a mean of 4 and a variance of 84.
		assert.InDelta(t, 2*tracesEach*sessions, count, 3*math.Sqrt(84*sessions))
		assert.InEpsilon(t, count, spanMetricsCalls(t, spans.AllTraces()), 0.001)
	})
}

func TestStockSamplerInItsDefaultModeDropsAllThatWeKeep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		spans := new(consumertest.TracesSink)
		browse(t, stage{spans, consumertest.NewNop()}.
			after(t, probabilisticsamplerprocessor.NewFactory(), options{"sampling_percentage": 99}, zap.NewNop()).
			after(t, sketchprocessor.NewFactory(), options{"sampling": options{"percentage": 40}}, zap.NewNop()))
		synctest.Wait()
		assert.Zero(t, spans.SpanCount(), "the docs warn of this")
	})
}

func spanMetricsCalls(t *testing.T, requests []ptrace.Traces) (calls float64) {
	factory, sink := spanmetricsconnector.NewFactory(), new(consumertest.MetricsSink)
	connector, err := factory.CreateTracesToMetrics(t.Context(), connectortest.NewNopSettings(factory.Type()),
		configure(t, factory, options{"aggregation_temporality": "AGGREGATION_TEMPORALITY_DELTA", "metrics_flush_interval": "1s"}), sink)
	require.NoError(t, err)
	start(t, connector)
	for _, data := range requests {
		require.NoError(t, connector.ConsumeTraces(t.Context(), data))
	}
	time.Sleep(time.Second)
	synctest.Wait()
	require.Len(t, sink.AllMetrics(), 1)
	for _, metric := range sink.AllMetrics()[0].ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().All() {
		if metric.Type() == pmetric.MetricTypeSum {
			for _, point := range metric.Sum().DataPoints().All() {
				calls += float64(point.IntValue())
			}
		}
	}
	return calls
}
