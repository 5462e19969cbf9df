package aggregate_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

const plenty = 1 << 30

func TestTheAccountFollowsTheLiveHeap(t *testing.T) {
	for name, l := range loads() {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, setup{yaml: l.yaml, bytes: plenty, maxSeries: plenty, cumulative: true})
			before := h.liveHeap()
			check := func(when string) {
				heap := h.liveHeap() - before
				t.Logf("%s: %d bytes counted, %d live, %d for each route", when, h.used(), heap, heap/int64(l.routes))
				assert.InEpsilon(t, heap, h.used(), 0.15, when)
			}
			l.sendTo(h, "a")
			check("in the first window")
			h.flush()
			l.sendTo(h, "a")
			check("in the second window")
			h.flush()
			check("after its flush")

			restored := newHarness(t, setup{yaml: l.yaml, bytes: plenty, maxSeries: plenty, cumulative: true})
			require.Empty(t, state.Copy([]state.Section{restored.Section()}, []state.Section{h.Section()}))
			assert.Positive(t, restored.used())
			for range 10 {
				h.flush()
				restored.flush()
			}
			assert.Zero(t, h.used(), "once all is idle")
			assert.Zero(t, restored.used(), "once all that was restored is idle")
			runtime.KeepAlive(h)
		})
	}
}

func TestTheBytesOfACumulativeSeries(t *testing.T) {
	for scales, target := range map[int]int64{1: 1800, 4: 3800} {
		h := newHarness(t, setup{yaml: byRoute, bytes: plenty, maxSeries: plenty, cumulative: true})
		l, before := load{pods: 4, export: export{routes: 1000, add: likeSDKs(scales)}}, h.liveHeap()
		for range 3 {
			h.flush()
			l.sendTo(h, "a")
		}
		assert.LessOrEqual(t, (h.liveHeap()-before)/1000, target, "at %d scales", scales)
		runtime.KeepAlive(h)
	}
}

// likeSDKs makes points of 150 buckets with small counts, at so many scales from 3 up.
func likeSDKs(scales int) pointMaker {
	add := exponential(150, 1)
	return func(m pmetric.Metric, pod, route int) (pcommon.Map, pmetric.ExemplarSlice) {
		attributes, exemplars := add(m, pod, route)
		points := m.ExponentialHistogram().DataPoints()
		dp := points.At(points.Len() - 1)
		// A pod stays at a finer scale while it has seen fewer values.
		each := uint64(4 - pod%scales)
		dp.SetScale(int32(3 + pod%scales))
		dp.SetCount(150 * each)
		dp.Positive().BucketCounts().FromRaw(slices.Repeat([]uint64{each}, 150))
		return attributes, exemplars
	}
}

// ledger adds up delta output, and keeps the last value of each gauge that has not ended.
type ledger struct {
	totals, gauges map[place]float64
}

type place struct {
	tenant                 tenant.ID
	metric, service, route string
	overflow               bool
	attributes             string
}

func watch(h *harness) *ledger {
	l := &ledger{totals: map[place]float64{}, gauges: map[place]float64{}}
	h.receive = func(of tenant.ID, md pmetric.Metrics) {
		for _, rm := range md.ResourceMetrics().All() {
			for _, m := range rm.ScopeMetrics().At(0).Metrics().All() {
				l.add(m, func(attributes pcommon.Map) place {
					own, resource := attributes.AsRaw(), rm.Resource().Attributes().AsRaw()
					service, _ := resource["service.name"].(string)
					route, _ := own["route"].(string)
					return place{of, m.Name(), service, route, own["otel.metric.overflow"] == true, fmt.Sprint(own["group"], resource["pod"])}
				})
			}
		}
	}
	return l
}

func (l *ledger) add(m pmetric.Metric, placeOf func(pcommon.Map) place) {
	switch m.Type() {
	case pmetric.MetricTypeSum:
		for _, dp := range m.Sum().DataPoints().All() {
			l.totals[placeOf(dp.Attributes())] += float64(dp.IntValue())
		}
	case pmetric.MetricTypeHistogram:
		for _, dp := range m.Histogram().DataPoints().All() {
			l.totals[placeOf(dp.Attributes())] += float64(dp.Count())
		}
	case pmetric.MetricTypeExponentialHistogram:
		for _, dp := range m.ExponentialHistogram().DataPoints().All() {
			l.totals[placeOf(dp.Attributes())] += float64(dp.Count())
		}
	default:
		for _, dp := range m.Gauge().DataPoints().All() {
			at := placeOf(dp.Attributes())
			if l.gauges[at] = dp.DoubleValue() + float64(dp.IntValue()); dp.Flags().NoRecordedValue() {
				delete(l.gauges, at)
			} else if m.Name() == "top.total" {
				l.totals[at] += dp.DoubleValue()
			}
		}
	}
}

func sumOf(values map[place]float64, of tenant.ID, where func(place) bool) (sum float64) {
	for at, v := range values {
		if at.tenant == of && where(at) {
			sum += v
		}
	}
	return sum
}

func anywhere(place) bool { return true }

func withOwnAttributes(at place) bool { return !at.overflow && at.route != "_other" }

func TestAFloodStaysInTheBudgetAndLosesOnlyAttributes(t *testing.T) {
	const windows = 3
	for name, l := range loads() {
		if name == "gauges" || name == "metrics" {
			continue // Their points can be refused: see the tests below.
		}
		budget := int64(1 << 20)
		if name == "many layers" || name == "bounds of their own" {
			// An overflow series of theirs takes a fifth of a megabyte.
			budget, l.routes = 8<<20, 2*l.routes
		}
		for _, heldBack := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " heldBack=", heldBack), func(t *testing.T) {
				h := newHarness(t, setup{yaml: l.yaml, bytes: budget, maxSeries: plenty})
				got, small := watch(h), l
				small.routes, small.pods, small.padding = 1, 1, 0
				h.heldBack = map[tenant.ID]bool{"a": heldBack}
				for range windows {
					h.flushWhile(func() {
						l.sendTo(h, "a")
						small.sendTo(h, "b")
						assert.LessOrEqual(t, h.used(), budget)
					})
					assert.LessOrEqual(t, h.used(), budget)
					l.first += l.routes / 2
				}
				h.heldBack = nil
				for range 10 {
					h.flush()
				}
				assert.Zero(t, h.refused)
				assert.EqualValues(t, windows*l.pods*l.routes*observations, sumOf(got.totals, "a", anywhere))
				assert.EqualValues(t, windows*observations, sumOf(got.totals, "b", withOwnAttributes))
				assert.Positive(t, h.settings.Memory.Limit().Hits)
				assert.Empty(t, got.gauges, "every gauge has ended")
				assert.Zero(t, h.used())
			})
		}
	}
}

// Until the next flush the first flood holds its memory, so the second is under its share with little that is free.
func TestASecondFloodLeavesRoomForItsOverflowAndForASmallTenant(t *testing.T) {
	const budget, routes = 1 << 20, 5000
	for name, yaml := range map[string]string{
		"series":   byRoute,
		"rankings": "top_k: [{name: top, metrics: ['*'], attributes: [group], group_by: [service.name, route]}]",
	} {
		h := newHarness(t, setup{yaml: yaml, bytes: budget, maxSeries: plenty})
		got := watch(h)
		h.send("a", export{routes: routes, add: counter}.request())
		h.send("b", export{routes: routes, add: counter}.request())
		h.send("c", export{routes: 3, add: counter}.request())
		h.send("a", export{routes: 10, metrics: 2, add: counter}.request())
		assert.LessOrEqual(t, h.used(), int64(budget), name)
		h.flush()
		assert.Zero(t, h.refused, name)
		assert.Zero(t, sumOf(got.totals, "a", func(at place) bool { return at.service == "" }), name)
		assert.EqualValues(t, routes*observations, sumOf(got.totals, "b", func(at place) bool { return at.service == "shop" }), name)
		assert.EqualValues(t, 3*observations, sumOf(got.totals, "c", withOwnAttributes), name)
	}
}

func TestTinySeriesThatAllTurnWide(t *testing.T) {
	const budget, routes = 2 << 20, 1500
	h := newHarness(t, setup{yaml: byRoute, bytes: budget, maxSeries: plenty})
	got := watch(h)
	for _, buckets := range []int{1, 2000} {
		h.send("a", export{routes: routes, add: exponential(buckets, 1)}.request())
		assert.Less(t, h.used(), int64(budget))
	}
	// These fit where the wide ones do, so they keep their attributes.
	h.send("a", export{routes: 10, add: exponential(2000, 1)}.request())
	h.flush()
	assert.EqualValues(t, (2*routes+10)*observations, sumOf(got.totals, "a", anywhere))
	assert.EqualValues(t, 3*observations, sumOf(got.totals, "a", func(at place) bool { return at.route == "/r9" }))
	assert.Positive(t, sumOf(got.totals, "a", func(at place) bool { return at.overflow && at.service == "shop" }))
}

func TestPointsAreRefusedOnlyWhenOverflowHasNoMemory(t *testing.T) {
	const budget = 1 << 20
	for _, name := range []string{"metrics", "gauges"} {
		l := loads()[name]
		h := newHarness(t, setup{yaml: l.yaml, bytes: budget, maxSeries: plenty})
		got := watch(h)
		l.sendTo(h, "a")
		assert.InEpsilon(t, budget*0.98, h.used(), 0.02, name)
		assert.Positive(t, h.refused, name)
		h.send("b", export{routes: 1, add: counter}.request())
		h.flush()
		assert.LessOrEqual(t, h.used(), int64(budget), name)
		assert.EqualValues(t, observations, sumOf(got.totals, "b", withOwnAttributes), name)
		if name == "metrics" {
			assert.EqualValues(t, (l.routes-h.refused)*observations, sumOf(got.totals, "a", anywhere))
		}
	}
}

func TestAStreamOfAGaugeCountsOnceAsItMovesToOverflowAndBack(t *testing.T) {
	h := newHarness(t, setup{yaml: byRoute, bytes: plenty, maxSeries: 10})
	got, l := watch(h), load{pods: 3, export: export{routes: 10, add: gauge}}
	var own []float64
	for window := range 10 {
		l.sendTo(h, "a")
		if window == 1 {
			h.send("b", export{routes: 5, add: counter}.request())
		}
		h.flush()
		own = append(own, sumOf(got.gauges, "a", withOwnAttributes))
		// The series that are given back end half an interval after their last value.
		if window != 1 {
			assert.EqualValues(t, 30, sumOf(got.gauges, "a", anywhere), "window %d", window)
		}
	}
	assert.Equal(t, []float64{30, 15, 15, 15, 15, 15, 15, 15, 30, 30}, own)
}

func TestAGaugeThatCannotGrowMovesToOverflowWhole(t *testing.T) {
	h := newHarness(t, setup{yaml: byRoute, bytes: 1 << 20, maxSeries: plenty})
	got, l := watch(h), load{pods: 1, export: export{routes: 2, add: gauge}}
	l.sendTo(h, "a")
	h.flush()
	l.sendTo(h, "a")
	account := h.settings.Memory.Of("a")
	account.Add(memory.Series, 960<<10)
	h.send("a", export{pod: 1, routes: 1, add: gauge}.request())
	account.Add(memory.Series, -960<<10)
	h.flush()
	assert.EqualValues(t, 1, sumOf(got.gauges, "a", withOwnAttributes))
	assert.EqualValues(t, 3, sumOf(got.gauges, "a", anywhere))

	for l.pods = 2; sumOf(got.gauges, "a", withOwnAttributes) < 4; {
		require.Less(t, h.now.Unix()-1_800_000_000, int64(300), "the streams come back")
		l.sendTo(h, "a")
		h.flush()
		assert.EqualValues(t, 4, sumOf(got.gauges, "a", anywhere))
	}
}

func TestIdleSeriesGoFirst(t *testing.T) {
	h := newHarness(t, setup{yaml: byRoute, bytes: 1 << 20, maxSeries: plenty})
	got := watch(h)
	h.send("a", export{routes: 5000, add: counter}.request())
	h.flush()
	full := h.usage("max_series")
	clear(got.totals)
	for range 2 {
		h.send("a", export{routes: 100, add: counter}.request())
		h.flush()
	}
	assert.Less(t, h.usage("max_series"), full)
	h.send("a", export{first: 9000, routes: 10, add: counter}.request())
	h.flush()
	assert.EqualValues(t, 210*observations, sumOf(got.totals, "a", withOwnAttributes))
	assert.Positive(t, sumOf(got.totals, "a", func(at place) bool { return at.route == "/r0" }))
}

func TestRestoringMayTakeAllThatIsFree(t *testing.T) {
	h := newHarness(t, setup{yaml: byRoute, bytes: plenty, maxSeries: plenty})
	h.send("a", export{routes: 1000, add: counter}.request())
	h.flush()
	for bytes, whole := range map[int64]bool{h.used() + 1000: true, h.used() / 2: false} {
		restored := newHarness(t, setup{yaml: byRoute, bytes: bytes, maxSeries: plenty})
		state.Copy([]state.Section{restored.Section()}, []state.Section{h.Section()})
		assert.Equal(t, whole, restored.usage("max_series") == 1000)
		assert.InDelta(t, bytes, restored.used(), 1000)
	}
}

func TestTenantsShareEachLimitOnCounts(t *testing.T) {
	for limit, c := range map[string]struct {
		yaml      string
		maxSeries int
		capacity  int64
		flood     export
	}{
		"max_series":          {byRoute, 100, 100, export{routes: 1000}},
		"rankings":            {"top_k: [{name: top, metrics: ['*'], attributes: [group], group_by: [route], k: 10}]", 1000, 100 + 1, export{routes: 1000}},
		"keep_top_places":     {keepTop, 320, 640, export{routes: 50}},
		"keep_top_candidates": {"merge: [{metrics: ['*'], group_by: [], keep_top: {attribute: route, k: 50}}]", 100, 0, export{routes: 1000}},
	} {
		t.Run(limit, func(t *testing.T) {
			h := newHarness(t, setup{yaml: c.yaml, bytes: plenty, maxSeries: c.maxSeries})
			got := watch(h)
			c.flood.add = counter
			for window := range 3 {
				h.send("a", c.flood.request())
				h.send("b", export{routes: 1, add: counter}.request())
				h.flush()
				assert.LessOrEqual(t, h.usage(limit), c.capacity)
				assert.EqualValues(t, (window+1)*observations, sumOf(got.totals, "b", withOwnAttributes))
				assert.EqualValues(t, (window+1)*c.flood.routes*observations, sumOf(got.totals, "a", anywhere))
			}
		})
	}
}

func TestTenantsShareTheOverflowSeries(t *testing.T) {
	h := newHarness(t, setup{yaml: byRoute, bytes: plenty, maxSeries: 2})
	got := watch(h)
	h.send("a", export{routes: 10_100, metrics: 10_100, add: counter}.request())
	assert.Equal(t, 98, h.refused)
	h.send("b", export{routes: 3, add: counter}.request())
	h.flush()
	assert.EqualValues(t, 3*observations, sumOf(got.totals, "b", anywhere))
	assert.EqualValues(t, 10_000, h.usage("overflow_series"))
	assert.EqualValues(t, 5000*observations, sumOf(got.totals, "a", func(at place) bool { return at.overflow && at.service == "shop" }))
}
