package aggregate_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/metrics/aggregate"
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/ingest"
	"github.com/otelsketch/otelsketch/internal/metrics/merge"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
	"github.com/otelsketch/otelsketch/internal/metrics/ranking"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// harness drives one aggregate as the engine does, on a clock of its own.
type harness struct {
	aggregate.Aggregate
	t        *testing.T
	settings aggregate.Settings
	reader   *ingest.Reader
	now      time.Time
	heldBack map[tenant.ID]bool
	refused  int
	// receive takes the output, if it is set.
	receive func(tenant.ID, pmetric.Metrics)
}

type setup struct {
	// yaml has one merge rule, or one top_k rule.
	yaml       string
	bytes      int64
	maxSeries  int
	cumulative bool
}

func newHarness(t *testing.T, s setup) *harness {
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(s.yaml))
	require.NoError(t, err)
	conf, err := retrieved.AsConf()
	require.NoError(t, err)
	var config struct {
		Merge []rule.MergeConfig `mapstructure:"merge"`
		TopK  []rule.TopKConfig  `mapstructure:"top_k"`
	}
	require.NoError(t, conf.Unmarshal(&config))
	h := &harness{t: t, now: time.Unix(1_800_000_000, 0), settings: aggregate.Settings{
		Rules: rule.NewSet(config.Merge, config.TopK, 0.01, 2048, nil), Delta: !s.cumulative, MaxSeries: s.maxSeries, MaxTenants: 10,
		Doubts: doubt.NewLog(zap.NewNop()), Memory: memory.NewBudget(s.bytes).NewLedger(), Interval: time.Minute, SeriesTTL: 5 * time.Minute,
	}}
	if h.Aggregate = merge.New(h.settings); len(config.TopK) > 0 {
		h.Aggregate = ranking.New(h.settings)
	}
	return h
}

func (h *harness) send(of tenant.ID, md pmetric.Metrics) {
	if h.reader == nil {
		h.reader = ingest.NewReader(&ingest.Settings{Rules: h.settings.Rules})
	}
	h.reader.Begin(of, true)
	b := h.reader.Metrics(md)
	require.Empty(h.t, b.Rejections)
	h.Add(b, h.now)
	for _, run := range b.Runs {
		for _, p := range run.Points {
			if p.Outcome == batch.Refused {
				h.refused++
			}
		}
	}
}

func (h *harness) flush() { h.flushWhile(func() {}) }

// flushWhile calls meanwhile when the next window is open, and the closed one is not yet written.
func (h *harness) flushWhile(meanwhile func()) {
	period := output.Period{Start: h.now.UnixNano(), End: h.now.Add(time.Minute).UnixNano()}
	h.now = h.now.Add(time.Minute)
	h.Prepare()
	h.Swap()
	meanwhile()
	var later []func()
	send := func(of tenant.ID, md pmetric.Metrics) {
		if h.receive != nil {
			h.receive(of, md)
		}
	}
	b := output.NewBuilder("writer", output.Destination{Send: send, HeldBack: h.heldBack, SendLater: func(of tenant.ID, md pmetric.Metrics) {
		later = append(later, func() { send(of, md) })
	}})
	h.Flush(b, period)
	b.Close()
	for _, send := range later {
		send()
	}
}

func (h *harness) used() int64 { return h.settings.Memory.Used() }

func (h *harness) usage(limit string) int64 {
	for _, l := range h.Limits() {
		if l.Name == limit {
			return l.Used
		}
	}
	return -1
}

// liveHeap leaves out the buffers of requests.
func (h *harness) liveHeap() int64 {
	h.reader = nil
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// export is one pod's request, with a point for each of so many routes.
type export struct {
	pod, first, routes int
	// padding lengthens each route, and metrics spreads the points over that many names.
	padding, metrics int
	resourcePadding  int
	// add appends a point, and returns its attributes and its exemplars.
	add pointMaker
}

type pointMaker func(m pmetric.Metric, pod, route int) (pcommon.Map, pmetric.ExemplarSlice)

func (e export) request() pmetric.Metrics {
	md := pmetric.NewMetrics()
	rm := md.ResourceMetrics().AppendEmpty()
	rm.Resource().Attributes().PutStr("service.name", "shop")
	rm.Resource().Attributes().PutStr("pod", fmt.Sprint("pod-", e.pod))
	if e.resourcePadding > 0 {
		rm.Resource().Attributes().PutStr("command", strings.Repeat("x", e.resourcePadding))
	}
	metrics := rm.ScopeMetrics().AppendEmpty().Metrics()
	var m pmetric.Metric
	for route := e.first; route < e.first+e.routes; route++ {
		if metrics.Len() == 0 || e.metrics > 0 {
			m = metrics.AppendEmpty()
			m.SetName(fmt.Sprint("work", route%max(e.metrics, 1)))
		}
		attributes, _ := e.add(m, e.pod, route)
		attributes.PutStr("route", fmt.Sprint("/r", route, strings.Repeat("x", e.padding)))
		attributes.PutInt("group", int64(route%50))
	}
	return md
}

// observations is the count of each point that the makers make.
const observations = 6000

func counter(m pmetric.Metric, _, _ int) (pcommon.Map, pmetric.ExemplarSlice) {
	if m.Type() == pmetric.MetricTypeEmpty {
		m.SetEmptySum().SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
		m.Sum().SetIsMonotonic(true)
	}
	dp := m.Sum().DataPoints().AppendEmpty()
	dp.SetIntValue(observations)
	return dp.Attributes(), dp.Exemplars()
}

func gauge(m pmetric.Metric, _, _ int) (pcommon.Map, pmetric.ExemplarSlice) {
	if m.Type() == pmetric.MetricTypeEmpty {
		m.SetEmptyGauge()
	}
	dp := m.Gauge().DataPoints().AppendEmpty()
	dp.SetIntValue(1)
	return dp.Attributes(), dp.Exemplars()
}

// spread returns so many counts, which come to observations.
func spread(buckets int) []uint64 {
	counts := make([]uint64, buckets)
	for i := range observations {
		counts[i%buckets]++
	}
	return counts
}

// exponential makes points whose scale is one of so many, by their pod.
func exponential(buckets, scales int) pointMaker {
	counts := spread(buckets)
	return func(m pmetric.Metric, pod, _ int) (pcommon.Map, pmetric.ExemplarSlice) {
		if m.Type() == pmetric.MetricTypeEmpty {
			m.SetEmptyExponentialHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
		}
		dp := m.ExponentialHistogram().DataPoints().AppendEmpty()
		dp.SetScale(int32(6 - pod%scales))
		dp.SetCount(observations)
		dp.Positive().BucketCounts().FromRaw(counts)
		return dp.Attributes(), dp.Exemplars()
	}
}

// explicit makes points with a min and a max, and bounds that differ where variant does.
func explicit(buckets int, variant func(pod, route int) int) pointMaker {
	counts := spread(buckets)
	return func(m pmetric.Metric, pod, route int) (pcommon.Map, pmetric.ExemplarSlice) {
		if m.Type() == pmetric.MetricTypeEmpty {
			m.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
		}
		dp := m.Histogram().DataPoints().AppendEmpty()
		for i := 1; i < buckets; i++ {
			dp.ExplicitBounds().Append(float64(i*i) + float64(variant(pod, route))/1e7)
		}
		dp.SetCount(observations)
		dp.SetMin(0.5)
		dp.SetMax(float64(buckets * buckets))
		dp.BucketCounts().FromRaw(counts)
		return dp.Attributes(), dp.Exemplars()
	}
}

func sameBounds(_, _ int) int { return 0 }

func withExemplars(add pointMaker) pointMaker {
	return func(m pmetric.Metric, pod, route int) (pcommon.Map, pmetric.ExemplarSlice) {
		attributes, exemplars := add(m, pod, route)
		for i := range 2 {
			e := exemplars.AppendEmpty()
			e.SetDoubleValue(float64(2*pod + i))
			e.FilteredAttributes().PutStr("user", strings.Repeat("u", 30))
		}
		return attributes, exemplars
	}
}

// load is a way to fill memory.
type load struct {
	yaml string
	pods int
	export
}

func (l load) sendTo(h *harness, of tenant.ID) {
	for l.pod = range l.pods {
		h.send(of, l.request())
	}
}

const (
	byRoute  = "merge: [{metrics: ['*'], drop: [pod], gauges: sum}]"
	keepTop  = "merge: [{metrics: ['*'], drop: [pod], keep_top: {attribute: route, k: 10, per: [group]}}]"
	rankings = "top_k: [{name: top, metrics: ['*'], attributes: [route], group_by: [service.name, group], k: 10}]"
)

// loads each take some megabytes.
func loads() map[string]load {
	return map[string]load{
		"counters":            {byRoute, 1, export{routes: 5000, add: counter}},
		"exemplars":           {byRoute, 3, export{routes: 2000, add: withExemplars(counter)}},
		"metrics":             {byRoute, 1, export{routes: 1500, metrics: 1500, add: counter}},
		"resources":           {"merge: [{metrics: ['*']}]", 3000, export{routes: 1, add: counter}},
		"long values":         {byRoute, 1, export{routes: 100, padding: 60_000, add: counter}},
		"shared resource":     {byRoute, 1, export{routes: 2500, resourcePadding: 2000, add: counter}},
		"one scale":           {byRoute, 2, export{routes: 2000, add: exponential(133, 1)}},
		"four scales":         {byRoute, 4, export{routes: 1000, add: exponential(150, 4)}},
		"wide histograms":     {byRoute, 1, export{routes: 600, add: exponential(2000, 1)}},
		"explicit":            {byRoute, 2, export{routes: 1000, add: explicit(16, sameBounds)}},
		"explicit throughout": {"merge: [{metrics: ['*'], drop: [pod], outputs: [histogram]}]", 2, export{routes: 1000, add: explicit(16, sameBounds)}},
		"bounds of their own": {byRoute, 1, export{routes: 500, add: explicit(200, func(_, route int) int { return route })}},
		"many layers":         {byRoute, 40, export{routes: 60, add: explicit(16, func(pod, _ int) int { return pod })}},
		"gauges":              {byRoute, 20, export{routes: 600, add: gauge}},
		"keep_top":            {keepTop, 1, export{routes: 5000, add: exponential(100, 1)}},
		"keep_top, long":      {keepTop, 1, export{routes: 2500, padding: 1000, add: counter}},
		"rankings":            {rankings, 1, export{routes: 15_000, add: counter}},
		"rankings, long":      {rankings, 1, export{routes: 2500, padding: 1000, add: counter}},
		"tiny rankings":       {"top_k: [{name: top, metrics: ['*'], attributes: [group], group_by: [route], k: 10}]", 1, export{routes: 3000, add: counter}},
	}
}
