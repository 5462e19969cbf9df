package output

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// DataPoint is a point of any type.
type DataPoint interface {
	Attributes() pcommon.Map
	SetStartTimestamp(pcommon.Timestamp)
	SetTimestamp(pcommon.Timestamp)
}

// Stamp gives a new point its attributes and times.
func Stamp[P DataPoint](dp P, set *attr.Set, covers Period) P {
	labels := set[attr.Point]
	// One more, for a quantile.
	dp.Attributes().EnsureCapacity(labels.Len() + 1)
	labels.CopyTo(dp.Attributes())
	dp.SetStartTimestamp(pcommon.Timestamp(covers.Start))
	dp.SetTimestamp(pcommon.Timestamp(covers.End))
	return dp
}

// Number adds a point to a gauge or a sum.
func (b *Builder) Number(set *attr.Set, d *Descriptor, covers Period) pmetric.NumberDataPoint {
	return NumberIn(b.Metric(set, d), set, covers)
}

// NumberIn adds a point to a gauge or a sum that Metric has just returned.
func NumberIn(m pmetric.Metric, set *attr.Set, covers Period) pmetric.NumberDataPoint {
	if m.Type() == pmetric.MetricTypeSum {
		return Stamp(m.Sum().DataPoints().AppendEmpty(), set, covers)
	}
	return Stamp(m.Gauge().DataPoints().AppendEmpty(), set, covers)
}

// End makes dp say that its series has ended.
func End(dp pmetric.NumberDataPoint) {
	dp.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(true))
}
