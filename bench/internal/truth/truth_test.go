package truth

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/bench/internal/workload"
)

func histogram(temporality pmetric.AggregationTemporality, count uint64, buckets ...uint64) pmetric.Metrics {
	md := pmetric.NewMetrics()
	metric := md.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	metric.SetName("latency")
	metric.SetEmptyHistogram().SetAggregationTemporality(temporality)
	point := metric.Histogram().DataPoints().AppendEmpty()
	point.SetCount(count)
	point.BucketCounts().FromRaw(buckets)
	return md
}

func TestTallyFindsWrongOutput(t *testing.T) {
	const delta, cumulative = pmetric.AggregationTemporalityDelta, pmetric.AggregationTemporalityCumulative
	checkFive := func(want Metrics, output ...pmetric.Metrics) error {
		want.Name = "latency"
		tally := NewTally(want)
		for _, md := range output {
			tally.Add(md)
		}
		return tally.Check(5)
	}
	assert.NoError(t, checkFive(Metrics{Series: 1}, histogram(delta, 2, 2), histogram(delta, 3, 1, 2)))
	assert.NoError(t, checkFive(Metrics{Series: 1}, histogram(cumulative, 2, 2), histogram(cumulative, 5, 5)))
	assert.EqualError(t, checkFive(Metrics{}), "5 went in and 0 came out")
	assert.EqualError(t, checkFive(Metrics{}, histogram(delta, 5, 5), histogram(delta, 5, 5)), "5 went in and 10 came out")
	assert.EqualError(t, checkFive(Metrics{}, histogram(delta, 5, 4)), "a point of 5 observations has 4 in its buckets")
	assert.EqualError(t, checkFive(Metrics{Series: 2}, histogram(delta, 5, 5)), "1 series came out, not 2")
	assert.EqualError(t, checkFive(Metrics{Derived: []string{"latency.quantile"}}, histogram(delta, 5, 5)), "latency.quantile is missing")
}

func TestKeptFindsWrongSamples(t *testing.T) {
	keep := func(oneIn int, unit Unit) Kept {
		kept := make(Kept, 4000)
		for trace := range kept {
			if unit(trace)%oneIn == 0 {
				kept[trace] = workload.TraceLength
			}
		}
		return kept
	}
	right := keep(10, workload.Session)
	assert.NoError(t, right.Check(workload.Session))
	assert.ErrorContains(t, keep(11, Trace).Check(workload.Session), "kept in part")
	assert.ErrorContains(t, keep(5, workload.Session).Check(workload.Session), "not 10%")
	assert.ErrorContains(t, make(Kept, 10).Check(Trace), "not 10%")
	right[0]--
	assert.ErrorContains(t, right.Check(workload.Session), "9 of a trace's 10 items")
}
