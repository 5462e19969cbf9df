// Package truth checks what comes out of a pipeline against what went in.
package truth

import (
	"fmt"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/xpdata/xhash"
)

// Metrics says what metric output must hold.
type Metrics struct {
	// Name is the metric whose total, in observations or in value, must equal the input's.
	Name string
	// Series, if not 0, is the number of series that it must have.
	Series int
	// PerWindow tells that the metric is a gauge of what each window added, and not of a level.
	PerWindow bool
	// Bound, if set, has only the points with this le label count.
	Bound string
	// Derived lists other metrics that must have points.
	Derived []string
}

// Tally adds up metric output. It is not safe for concurrent use.
type Tally struct {
	want  Metrics
	total int64
	// latest has each series' last value, for those that repeat it.
	latest map[series]reading
	points map[string]int
	fault  error
}

type series struct{ resource, point [16]byte }

type reading struct {
	start pcommon.Timestamp
	value int64
}

// NewTally returns an empty Tally.
func NewTally(want Metrics) *Tally {
	return &Tally{want: want, latest: map[series]reading{}, points: map[string]int{}}
}

// Add counts one request of output.
func (t *Tally) Add(md pmetric.Metrics) {
	for _, resource := range md.ResourceMetrics().All() {
		id := xhash.MapHash(resource.Resource().Attributes())
		for _, scope := range resource.ScopeMetrics().All() {
			for _, metric := range scope.Metrics().All() {
				if t.points[metric.Name()]++; metric.Name() == t.want.Name {
					t.addMetric(id, metric)
				}
			}
		}
	}
}

func (t *Tally) addMetric(resource [16]byte, metric pmetric.Metric) {
	const delta = pmetric.AggregationTemporalityDelta
	switch metric.Type() {
	case pmetric.MetricTypeExponentialHistogram:
		for _, p := range metric.ExponentialHistogram().DataPoints().All() {
			t.checkBuckets(p.Count()-p.ZeroCount(), p.Positive().BucketCounts())
			t.addPoint(resource, p, int64(p.Count()), metric.ExponentialHistogram().AggregationTemporality() == delta)
		}
	case pmetric.MetricTypeHistogram:
		for _, p := range metric.Histogram().DataPoints().All() {
			t.checkBuckets(p.Count(), p.BucketCounts())
			t.addPoint(resource, p, int64(p.Count()), metric.Histogram().AggregationTemporality() == delta)
		}
	case pmetric.MetricTypeSummary:
		for _, p := range metric.Summary().DataPoints().All() {
			t.addPoint(resource, p, int64(p.Count()), false)
		}
	case pmetric.MetricTypeSum:
		for _, p := range metric.Sum().DataPoints().All() {
			t.addPoint(resource, p, p.IntValue()+int64(p.DoubleValue()), metric.Sum().AggregationTemporality() == delta)
		}
	default:
		for _, p := range metric.Gauge().DataPoints().All() {
			// A level has no start.
			p.SetStartTimestamp(0)
			t.addPoint(resource, p, p.IntValue()+int64(p.DoubleValue()), t.want.PerWindow)
		}
	}
}

func (t *Tally) checkBuckets(count uint64, buckets pcommon.UInt64Slice) {
	var total uint64
	for _, n := range buckets.All() {
		total += n
	}
	if total != count {
		t.fault = fmt.Errorf("a point of %d observations has %d in its buckets", count, total)
	}
}

type point interface {
	Attributes() pcommon.Map
	StartTimestamp() pcommon.Timestamp
	Flags() pmetric.DataPointFlags
}

func (t *Tally) addPoint(resource [16]byte, p point, value int64, delta bool) {
	if p.Flags().NoRecordedValue() {
		return
	}
	if bound, ok := p.Attributes().Get("le"); t.want.Bound != "" && (!ok || bound.Str() != t.want.Bound) {
		return
	}
	t.total += value
	if delta && t.want.Series == 0 {
		return
	}
	id := series{resource, xhash.MapHash(p.Attributes())}
	if last := t.latest[id]; !delta && last.start == p.StartTimestamp() {
		t.total -= last.value
	}
	t.latest[id] = reading{p.StartTimestamp(), value}
}

// Check reports how the output differs from an input with the given total.
func (t *Tally) Check(total int64) error {
	if t.total != total {
		return fmt.Errorf("%d went in and %d came out", total, t.total)
	}
	if t.want.Series != 0 && len(t.latest) != t.want.Series {
		return fmt.Errorf("%d series came out, not %d", len(t.latest), t.want.Series)
	}
	for _, name := range t.want.Derived {
		if t.points[name] == 0 {
			return fmt.Errorf("%s is missing", name)
		}
	}
	return t.fault
}
