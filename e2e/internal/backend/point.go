package backend

import (
	"cmp"
	"fmt"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// Point is a metric point of any type, with its context.
type Point struct {
	Tenant               string
	Name, Unit, Scope    string
	Resource, Attributes Labels
	Type                 pmetric.MetricType
	Cumulative           bool
	Monotonic            bool
	Start, Time          pcommon.Timestamp
	// Ended marks a point with no recorded value.
	Ended bool
	// Value is a number point's value, and the count of any other.
	Value float64
	Sum   float64

	// Type says which of these is set, if any.
	Exponential pmetric.ExponentialHistogramDataPoint
	Explicit    pmetric.HistogramDataPoint
	Summary     pmetric.SummaryDataPoint
}

// Label returns an attribute of the point, or else of its resource.
func (p Point) Label(key string) string { return cmp.Or(p.Attributes[key], p.Resource[key]) }

// Series identifies the series that the point belongs to.
func (p Point) Series() string {
	return fmt.Sprintf("%q %q %q %q %q %q", p.Tenant, p.Name, p.Unit, p.Scope, p.Resource, p.Attributes)
}

func decodePoints(body []byte, tenant string) ([]Point, error) {
	metrics, err := new(pmetric.ProtoUnmarshaler).UnmarshalMetrics(body)
	if err != nil {
		return nil, err
	}
	return Flatten(metrics, tenant), nil
}

// Flatten lists the points of a request.
func Flatten(metrics pmetric.Metrics, tenant string) Points {
	var points Points
	for _, resource := range metrics.ResourceMetrics().All() {
		shared := Point{Tenant: tenant, Resource: labels(resource.Resource().Attributes())}
		for _, scope := range resource.ScopeMetrics().All() {
			shared.Scope = scope.Scope().Name()
			for _, metric := range scope.Metrics().All() {
				points = appendMetric(points, shared, metric)
			}
		}
	}
	return points
}

func appendMetric(points Points, p Point, metric pmetric.Metric) Points {
	const cumulative = pmetric.AggregationTemporalityCumulative
	p.Name, p.Unit, p.Type = metric.Name(), metric.Unit(), metric.Type()
	switch p.Type {
	case pmetric.MetricTypeGauge:
		points = appendNumbers(points, p, metric.Gauge().DataPoints())
	case pmetric.MetricTypeSum:
		p.Cumulative, p.Monotonic = metric.Sum().AggregationTemporality() == cumulative, metric.Sum().IsMonotonic()
		points = appendNumbers(points, p, metric.Sum().DataPoints())
	case pmetric.MetricTypeHistogram:
		p.Cumulative = metric.Histogram().AggregationTemporality() == cumulative
		for _, p.Explicit = range metric.Histogram().DataPoints().All() {
			points = append(points, p.with(p.Explicit, float64(p.Explicit.Count()), p.Explicit.Sum()))
		}
	case pmetric.MetricTypeExponentialHistogram:
		p.Cumulative = metric.ExponentialHistogram().AggregationTemporality() == cumulative
		for _, p.Exponential = range metric.ExponentialHistogram().DataPoints().All() {
			points = append(points, p.with(p.Exponential, float64(p.Exponential.Count()), p.Exponential.Sum()))
		}
	case pmetric.MetricTypeSummary:
		p.Cumulative = true
		for _, p.Summary = range metric.Summary().DataPoints().All() {
			points = append(points, p.with(p.Summary, float64(p.Summary.Count()), p.Summary.Sum()))
		}
	case pmetric.MetricTypeEmpty:
	}
	return points
}

func appendNumbers(points Points, p Point, numbers pmetric.NumberDataPointSlice) Points {
	for _, number := range numbers.All() {
		points = append(points, p.with(number, number.DoubleValue()+float64(number.IntValue()), 0))
	}
	return points
}

type dataPoint interface {
	Attributes() pcommon.Map
	StartTimestamp() pcommon.Timestamp
	Timestamp() pcommon.Timestamp
	Flags() pmetric.DataPointFlags
}

func (p Point) with(data dataPoint, value, sum float64) Point {
	p.Attributes, p.Start, p.Time = labels(data.Attributes()), data.StartTimestamp(), data.Timestamp()
	p.Ended, p.Value, p.Sum = data.Flags().NoRecordedValue(), value, sum
	return p
}
