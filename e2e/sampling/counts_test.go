package sampling

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/connector/sketchconnector"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor"
)

// counts is a number of spans, and of those that are errors.
type counts struct{ spans, errors float64 }

// storm is a minute of sessions whose key is on roots that come a second late, and of a few bots.
// A third of the traces have been halved by their SDK. It returns the truth.
func storm(t *testing.T, to stage, seed uint64, failureRate float64) (truth counts) {
	random := rand.New(rand.NewPCG(seed, 0))
	var running []string
	late := ptrace.NewTraces()
	add := func(to ptrace.Traces, id pcommon.TraceID, state string) ptrace.Span {
		if to.ResourceSpans().Len() == 0 {
			to.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty()
			to.ResourceSpans().At(0).Resource().Attributes().PutStr("service.name", "shop")
		}
		span := to.ResourceSpans().At(0).ScopeSpans().At(0).Spans().AppendEmpty()
		span.SetTraceID(id)
		span.SetSpanID(pcommon.SpanID(binary.BigEndian.AppendUint64(nil, random.Uint64())))
		span.SetStartTimestamp(1)
		span.SetEndTimestamp(2)
		span.TraceState().FromRaw(state)
		return span
	}
	for second := range 60 {
		for i := range 15 + second/2 {
			running = append(running, fmt.Sprint(seed, " ", second, " ", i))
		}
		children, roots := ptrace.NewTraces(), ptrace.NewTraces()
		keys := slices.Clone(running)
		for i := range 60 {
			keys = append(keys, fmt.Sprint(seed, " bot ", i%10))
		}
		for _, key := range keys {
			var id pcommon.TraceID
			binary.BigEndian.PutUint64(id[:8], random.Uint64())
			binary.BigEndian.PutUint64(id[8:], random.Uint64())
			failed, state := random.Float64() < failureRate, ""
			if truth.spans += 2; failed {
				truth.errors++
			} else if random.IntN(3) == 0 {
				if state = "ot=th:8"; id[9] < 0x80 {
					continue
				}
			}
			if child := add(children, id, state); failed {
				child.Status().SetCode(ptrace.StatusCodeError)
			}
			add(roots, id, state).Attributes().PutStr("session.id", key)
		}
		running = slices.DeleteFunc(running, func(string) bool { return random.IntN(5) == 0 })
		require.NoError(t, to.traces.ConsumeTraces(t.Context(), children))
		require.NoError(t, to.traces.ConsumeTraces(t.Context(), late))
		late = roots
		time.Sleep(time.Second)
	}
	require.NoError(t, to.traces.ConsumeTraces(t.Context(), late))
	time.Sleep(time.Second)
	synctest.Wait()
	return truth
}

func connectorCounts(t *testing.T, requests []ptrace.Traces) (got counts) {
	factory, sink := sketchconnector.NewFactory(), new(consumertest.MetricsSink)
	rule := options{"metrics": []string{"span.duration"}, "group_by": []string{"status.code"}, "outputs": []string{"exponential_histogram"}}
	connector, err := factory.CreateTracesToMetrics(t.Context(), connectortest.NewNopSettings(factory.Type()),
		configure(t, factory, options{"temporality": "delta", "merge": []any{rule}}), sink)
	require.NoError(t, err)
	start(t, connector)
	for _, data := range requests {
		require.NoError(t, connector.ConsumeTraces(t.Context(), data))
	}
	require.NoError(t, connector.Shutdown(t.Context()))
	for _, point := range sink.AllMetrics()[0].ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(0).ExponentialHistogram().DataPoints().All() {
		if got.spans += float64(point.Count()); point.Attributes().AsRaw()["status.code"] == "STATUS_CODE_ERROR" {
			got.errors += float64(point.Count())
		}
	}
	return got
}

// keepOnly returns copies of requests with the spans that are chosen, and their number.
func keepOnly(requests []ptrace.Traces, chosen func(ptrace.Span) bool) (copies []ptrace.Traces, spans float64) {
	for _, data := range requests {
		left := ptrace.NewTraces()
		data.CopyTo(left)
		for _, resource := range left.ResourceSpans().All() {
			resource.ScopeSpans().At(0).Spans().RemoveIf(func(span ptrace.Span) bool { return !chosen(span) })
		}
		copies, spans = append(copies, left), spans+float64(left.SpanCount())
	}
	return copies, spans
}

func isHistory(span ptrace.Span) bool {
	_, history := span.Attributes().Get("otelsketch.history")
	return history
}

// assertUnbiased takes the ratios of independent estimates to their truths.
func assertUnbiased(t *testing.T, name string, ratios []float64) {
	var sum, squares float64
	for _, ratio := range ratios {
		sum, squares = sum+ratio, squares+ratio*ratio
	}
	n := float64(len(ratios))
	mean, deviation := sum/n, math.Sqrt(max(squares-sum*sum/n, 0)/(n-1)/n)
	t.Logf("%s: %.4f of the truth, with a standard error of %.4f", name, mean, deviation)
	assert.InDelta(t, 1, mean, 4*deviation, name)
	assert.Less(t, deviation, 0.02, "%s: too noisy to show a bias", name)
}

func TestCountsAreUnbiasedUnderRescueBudgetAndCap(t *testing.T) {
	for name, failureRate := range map[string]float64{"few fail": 0.005, "too many fail": 0.2} {
		t.Run(name, func(t *testing.T) {
			ratios := map[string][]float64{}
			for seed := range uint64(60) {
				synctest.Test(t, func(t *testing.T) {
					sink := new(consumertest.TracesSink)
					section := options{"percentage": 50, "budget": 110, "max_session_items": 60, "rescue": options{}}
					truth := storm(t, stage{sink, consumertest.NewNop()}.after(t, sketchprocessor.NewFactory(), options{"sampling": section}, zap.NewNop()), seed, failureRate)
					out := sink.AllTraces()
					require.Less(t, sink.SpanCount(), 110*60*13/10)

					ours := connectorCounts(t, out)
					_, history := keepOnly(out, isHistory)
					require.Positive(t, history)
					errors, _ := keepOnly(out, func(span ptrace.Span) bool { return span.Status().Code() == ptrace.StatusCodeError && !isHistory(span) })
					counted, _ := keepOnly(out, func(span ptrace.Span) bool { return !isHistory(span) })
					stock := counts{spanMetricsCalls(t, counted), spanMetricsCalls(t, errors)}
					if name == "few fail" {
						require.Equal(t, truth.errors, ours.errors, "seed %d", seed)
						require.Equal(t, truth.errors, stock.errors, "seed %d", seed)
					}
					for by, got := range map[string]counts{"sketch": ours, "span_metrics": stock} {
						ratios[by+" spans"] = append(ratios[by+" spans"], got.spans/truth.spans)
						ratios[by+" errors"] = append(ratios[by+" errors"], got.errors/truth.errors)
					}
				})
			}
			for name, ratios := range ratios {
				assertUnbiased(t, name, ratios)
			}
		})
	}
}
