// Package advice judges the advisor's rules, and its check, with Prometheus's own translator, storage and query engine.
package advice

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/testkit/dataset"
)

// epoch is where the clock of testing/synctest starts.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// demo returns the last export of each of the Demo's services, named as its dashboards expect.
func demo(t *testing.T) pmetric.Metrics {
	last := map[string]pmetric.ResourceMetrics{}
	for line := range strings.Lines(dataset.Text(t, "oteldemo_metrics.otlp.jsonl")) {
		md, err := (&pmetric.JSONUnmarshaler{}).UnmarshalMetrics([]byte(line))
		require.NoError(t, err)
		for _, rm := range md.ResourceMetrics().All() {
			name, _ := rm.Resource().Attributes().Get("service.name")
			name.SetStr(strings.TrimSuffix(name.Str(), "service"))
			last[name.Str()] = rm
			rm.Resource().Attributes().PutStr("service.namespace", "opentelemetry-demo")
		}
	}
	all := pmetric.NewMetrics()
	for _, name := range slices.Sorted(maps.Keys(last)) {
		last[name].CopyTo(all.ResourceMetrics().AppendEmpty())
	}
	return all
}

// apiServer returns the API server's exposition as a scrape turns it into OTLP, without its few summaries.
func apiServer(t *testing.T) pmetric.Metrics {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(dataset.Text(t, "kube_apiserver_1_35.prom")))
	require.NoError(t, err)
	md := pmetric.NewMetrics()
	rm := md.ResourceMetrics().AppendEmpty()
	rm.Resource().Attributes().PutStr("service.name", "apiserver")
	metrics := rm.ScopeMetrics().AppendEmpty().Metrics()
	for _, name := range slices.Sorted(maps.Keys(families)) {
		family, m := families[name], pmetric.NewMetric()
		var add func(*dto.Metric) pcommon.Map
		switch family.GetType() {
		case dto.MetricType_HISTOGRAM:
			m.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
			add = func(s *dto.Metric) pcommon.Map {
				return addHistogram(m.Histogram().DataPoints().AppendEmpty(), s.GetHistogram())
			}
		case dto.MetricType_COUNTER:
			m.SetEmptySum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
			m.Sum().SetIsMonotonic(true)
			add = func(s *dto.Metric) pcommon.Map {
				return addNumber(m.Sum().DataPoints().AppendEmpty(), s.GetCounter().GetValue())
			}
		case dto.MetricType_GAUGE:
			m.SetEmptyGauge()
			add = func(s *dto.Metric) pcommon.Map {
				return addNumber(m.Gauge().DataPoints().AppendEmpty(), s.GetGauge().GetValue())
			}
		default:
			continue
		}
		for _, series := range family.GetMetric() {
			attributes := add(series)
			for _, label := range series.GetLabel() {
				if label.GetValue() != "" {
					attributes.PutStr(label.GetName(), label.GetValue())
				}
			}
		}
		m.SetName(name)
		m.MoveTo(metrics.AppendEmpty())
	}
	return md
}

func addNumber(dp pmetric.NumberDataPoint, value float64) pcommon.Map {
	dp.SetDoubleValue(value)
	return dp.Attributes()
}

func addHistogram(dp pmetric.HistogramDataPoint, h *dto.Histogram) pcommon.Map {
	var below uint64
	for _, bucket := range h.GetBucket() {
		if !math.IsInf(bucket.GetUpperBound(), 1) {
			dp.ExplicitBounds().Append(bucket.GetUpperBound())
			dp.BucketCounts().Append(bucket.GetCumulativeCount() - below)
			below = bucket.GetCumulativeCount()
		}
	}
	dp.BucketCounts().Append(h.GetSampleCount() - below)
	dp.SetCount(h.GetSampleCount())
	dp.SetSum(h.GetSampleSum())
	return dp.Attributes()
}

const (
	pods    = 4
	minutes = 7
)

// exportTime is just before a window ends, so raw and merged samples have nearly the same times. The first export is all zeros.
func exportTime(minute int) time.Time {
	return epoch.Add(cmp.Or(time.Duration(minute)*time.Minute, 2*time.Millisecond) - time.Millisecond)
}

// export returns what all the pods of every service send in a minute. Each has its own load, which rises, and its own latency.
func export(template pmetric.Metrics, minute int) pmetric.Metrics {
	md := pmetric.NewMetrics()
	for pod := range pods {
		for _, original := range template.ResourceMetrics().All() {
			rm := md.ResourceMetrics().AppendEmpty()
			original.CopyTo(rm)
			attributes := rm.Resource().Attributes()
			service, _ := attributes.Get("service.name")
			name := fmt.Sprint(service.Str(), "-", pod)
			for _, key := range []string{"k8s.pod.name", "service.instance.id", "host.name", "container.id"} {
				attributes.PutStr(key, name)
			}
			attributes.PutInt("process.pid", int64(100+pod))
			for _, sm := range rm.ScopeMetrics().All() {
				for _, m := range sm.Metrics().All() {
					grow(m, uint64((1+pod)*minute*(minute+9)/2), 1+float64(pod)/10, pcommon.NewTimestampFromTime(exportTime(minute)))
				}
			}
		}
	}
	return md
}

func grow(m pmetric.Metric, times uint64, slowness float64, now pcommon.Timestamp) {
	start := pcommon.NewTimestampFromTime(epoch.Add(time.Microsecond))
	numbers := func(points pmetric.NumberDataPointSlice, factor, offset float64) {
		for _, dp := range points.All() {
			dp.SetDoubleValue((dp.DoubleValue()+float64(dp.IntValue()))*factor + offset)
			dp.SetStartTimestamp(start)
			dp.SetTimestamp(now)
			dp.Exemplars().RemoveIf(func(pmetric.Exemplar) bool { return true })
		}
	}
	switch {
	case m.Type() == pmetric.MetricTypeGauge:
		numbers(m.Gauge().DataPoints(), 1, slowness)
	case m.Type() == pmetric.MetricTypeSum && m.Sum().IsMonotonic():
		numbers(m.Sum().DataPoints(), float64(times), 0)
	case m.Type() == pmetric.MetricTypeSum:
		numbers(m.Sum().DataPoints(), 1, slowness)
	default:
		for _, dp := range m.Histogram().DataPoints().All() {
			for i, count := range dp.BucketCounts().All() {
				dp.BucketCounts().SetAt(i, count*times)
			}
			dp.SetCount(dp.Count() * times)
			dp.SetSum(dp.Sum() * float64(times) * slowness)
			dp.RemoveMin()
			dp.RemoveMax()
			dp.SetStartTimestamp(start)
			dp.SetTimestamp(now)
			dp.Exemplars().RemoveIf(func(pmetric.Exemplar) bool { return true })
		}
	}
}
