package ingest

import (
	"math"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

func (rd *Reader) readExplicit(p *batch.Point, dp pmetric.HistogramDataPoint) refusal.Reason {
	reason := rd.readHeader(p, dp.Attributes(), dp.StartTimestamp(), dp.Timestamp(), dp.Flags(), dp.Exemplars())
	if reason != refusal.None || p.Outcome == batch.NoValue {
		return reason
	}
	p.Number = batch.Number{Int: int64(dp.Count()), Float: dp.Sum()}
	p.Histogram = extend(&rd.histograms)
	return rd.histogramReader.Explicit(p.Histogram, dp)
}

func (rd *Reader) readExponential(p *batch.Point, dp pmetric.ExponentialHistogramDataPoint) refusal.Reason {
	reason := rd.readHeader(p, dp.Attributes(), dp.StartTimestamp(), dp.Timestamp(), dp.Flags(), dp.Exemplars())
	if reason != refusal.None || p.Outcome == batch.NoValue {
		return reason
	}
	p.Number = batch.Number{Int: int64(dp.Count()), Float: dp.Sum()}
	p.Histogram = extend(&rd.histograms)
	return rd.histogramReader.Exponential(p.Histogram, dp)
}

func (rd *Reader) readNumber(p *batch.Point, dp pmetric.NumberDataPoint) refusal.Reason {
	reason := rd.readHeader(p, dp.Attributes(), dp.StartTimestamp(), dp.Timestamp(), dp.Flags(), dp.Exemplars())
	if reason != refusal.None || p.Outcome == batch.NoValue {
		return reason
	}
	p.Number = batch.Number{Int: dp.IntValue(), Float: dp.DoubleValue(), IsFloat: dp.ValueType() == pmetric.NumberDataPointValueTypeDouble}
	value := p.Number.Value()
	switch {
	// Prometheus exporters report a gauge that has no value as NaN.
	case dp.ValueType() == pmetric.NumberDataPointValueTypeEmpty, math.IsNaN(value) && rd.run.Kind.IsGauge():
		p.Outcome, p.Number = batch.NoValue, batch.Number{}
	case !ddsketch.IsFinite(value * rd.run.Factor), value < 0 && rd.run.Kind == batch.Counter:
		return refusal.Value
	}
	return refusal.None
}

// readHeader reads what points of all types have.
func (rd *Reader) readHeader(p *batch.Point, attributes pcommon.Map, start, time pcommon.Timestamp,
	flags pmetric.DataPointFlags, exemplars pmetric.ExemplarSlice,
) refusal.Reason {
	scanner := rd.scanners[attr.Point]
	scanner.Begin()
	scanner.Map(attributes)
	id, fits := scanner.End()
	if !fits {
		return refusal.Attributes
	}

	p.Stream, p.Start, p.Time = rd.run.stream.Plus(id), int64(start), int64(time)
	p.Outcome, p.Exemplars = batch.Counted, nil
	if flags.NoRecordedValue() {
		p.Outcome, p.Number = batch.NoValue, batch.Number{}
	} else if exemplars.Len() > 0 && rd.run.Merge != nil && !rd.run.Kind.IsGauge() {
		p.Exemplars = rd.readExemplars(exemplars, attributes)
	}
	return refusal.None
}
