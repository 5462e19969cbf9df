package sketchprocessor

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func firstMetric(md pmetric.Metrics) pmetric.Metric {
	return md.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(0)
}

func TestAbsurdPointsAreRefusedCheaply(t *testing.T) {
	exponential := func(md pmetric.Metrics) pmetric.ExponentialHistogramDataPoint {
		return firstMetric(md).ExponentialHistogram().DataPoints().At(0)
	}
	counter := func(md pmetric.Metrics) pmetric.NumberDataPoint { return firstMetric(md).Sum().DataPoints().At(0) }
	huge := strings.Repeat("x", 32<<20)
	for name, test := range map[string]struct {
		metric, reason string
		spoil          func(pmetric.Metrics)
	}{
		"buckets": {"times", "too_many_buckets", func(md pmetric.Metrics) { exponential(md).Positive().BucketCounts().FromRaw(make([]uint64, 4<<20)) }},
		"offset":  {"times", "out_of_range", func(md pmetric.Metrics) { exponential(md).Positive().SetOffset(math.MaxInt32 - 1) }},
		"scale":   {"times", "out_of_range", func(md pmetric.Metrics) { exponential(md).SetScale(math.MinInt32) }},
		"bounds": {"sizes", "too_many_buckets", func(md pmetric.Metrics) {
			dp := firstMetric(md).Histogram().DataPoints().At(0)
			dp.ExplicitBounds().FromRaw(make([]float64, 4<<20))
			dp.BucketCounts().FromRaw(make([]uint64, 4<<20+1))
		}},
		"value":    {"calls", "attributes", func(md pmetric.Metrics) { counter(md).Attributes().PutStr("customer", huge) }},
		"key":      {"calls", "attributes", func(md pmetric.Metrics) { counter(md).Attributes().PutStr(huge, "") }},
		"bytes":    {"calls", "attributes", func(md pmetric.Metrics) { counter(md).Attributes().PutEmptyBytes("b").FromRaw([]byte(huge)) }},
		"resource": {"calls", "attributes", func(md pmetric.Metrics) { md.ResourceMetrics().At(0).Resource().Attributes().PutStr("r", huge) }},
		"name":     {"calls", "attributes", func(md pmetric.Metrics) { firstMetric(md).SetName("m" + huge) }},
		"many attributes": {"calls", "attributes", func(md pmetric.Metrics) {
			for i := range 1025 {
				counter(md).Attributes().PutInt(fmt.Sprint(i), 1)
			}
		}},
		"long list": {"calls", "attributes", func(md pmetric.Metrics) {
			list := counter(md).Attributes().PutEmptySlice("list")
			for range 1 << 18 {
				list.AppendEmpty()
			}
		}},
		"nesting": {"calls", "attributes", func(md pmetric.Metrics) {
			inner := counter(md).Attributes()
			for range 10_000 {
				inner = inner.PutEmptySlice("deeper").AppendEmpty().SetEmptyMap()
			}
		}},
		"not a number": {"calls", "value", func(md pmetric.Metrics) { counter(md).SetDoubleValue(math.NaN()) }},
		"negative":     {"calls", "value", func(md pmetric.Metrics) { counter(md).SetIntValue(-1) }},
		"no temporality": {"calls", "temporality", func(md pmetric.Metrics) {
			firstMetric(md).Sum().SetAggregationTemporality(pmetric.AggregationTemporalityUnspecified)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := start(t, mergeByCustomer)
				request := export(reading{metric: test.metric, count: 2}, reading{metric: "calls", count: 5})
				test.spoil(request)

				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				err := r.ConsumeMetrics(t.Context(), request)
				runtime.ReadMemStats(&after)
				assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))

				assert.NoError(t, err, "part of the request was accepted")
				assert.Equal(t, int64(1), r.Own()["refused_points{"+test.reason+"}"])

				alone := export(reading{metric: test.metric, count: 2})
				test.spoil(alone)
				err = r.ConsumeMetrics(t.Context(), alone)
				assert.True(t, consumererror.IsPermanent(err))
				assert.Equal(t, codes.InvalidArgument, status.Code(err))
				assert.Equal(t, totals{"calls": 5}, r.finish().totals())
			})
		})
	}
}

func TestRefusalsAreLoggedAtALimitedRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, mergeByCustomer)
		for range 150 {
			request := export(reading{metric: "calls", customer: "secret"})
			firstMetric(request).Sum().DataPoints().At(0).SetIntValue(-1)
			err := r.ConsumeMetrics(t.Context(), request)
			require.Error(t, err)
			assert.NotContains(t, err.Error(), "secret")
			elapse(time.Second)
		}
		assert.Equal(t, 3, r.warnings("fix the sender"))
		assert.NotContains(t, fmt.Sprint(r.Logs.All()), "secret")
	})
}

func TestARuleThatGetsNothingIsWarnedOfOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, `
merge: [{metrics: [calls]}, {metrics: [calls_total]}]
top_k: [{name: top, metrics: [calls], attributes: [customer]}]`)
		elapse(10 * time.Minute)
		assert.Zero(t, r.Logs.Len(), "nothing has come at all")
		r.send(reading{metric: "calls", customer: "a", count: 1})
		elapse(10 * time.Minute)
		require.Equal(t, 1, r.Logs.Len())
		assert.Contains(t, fmt.Sprint(r.Logs.All()[0].ContextMap()), "calls_total")
	})
}

// everyFeature is a config that gives each kind of state something to hold.
const everyFeature = `
storage: file_storage
merge:
  - {metrics: [sizes], group_by: [service.name], outputs: [explicit_histogram, summary, quantile_bounds]}
  - metrics: ["*"]
    drop: [service.instance.id]
    unit: s
    keep_top: {attribute: customer, k: 2}
    gauges: sum
    extremes: true
top_k: [{name: top, metrics: ["*", top], attributes: [customer], k: 2}]
`

func FuzzIntake(f *testing.F) {
	for _, began := range []time.Time{{}, time.Unix(1, 0)} {
		var readings []reading
		for _, metric := range []string{"calls", "times", "sizes", "gauge"} {
			readings = append(readings, reading{metric: metric, pod: "p", customer: "a", start: began, count: 9})
		}
		md := export(readings...)
		firstMetric(md).SetUnit("ms")
		dp := firstMetric(md).Sum().DataPoints().At(0)
		dp.Exemplars().AppendEmpty().FilteredAttributes().PutEmptyMap("m").PutEmptySlice("s").AppendEmpty().SetBool(true)
		dp.SetTimestamp(pcommon.Timestamp(time.Minute))
		seed, err := (&pmetric.ProtoMarshaler{}).MarshalMetrics(md)
		require.NoError(f, err)
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, everyFeature+"first_point: count")
			for _, body := range [][]byte{first, second} {
				if md, err := (&pmetric.ProtoUnmarshaler{}).UnmarshalMetrics(body); err == nil {
					if err := r.ConsumeMetrics(t.Context(), md); err != nil {
						require.True(t, consumererror.IsPermanent(err))
					}
				}
				elapse(time.Minute)
			}
			require.NoError(t, r.Stop())
			// Whatever came in, what was saved opens whole.
			require.Zero(t, restart(t, everyFeature, r.Storage.Values()).Logs.Len())
		})
	})
}
