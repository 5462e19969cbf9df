package merge

import (
	"math"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
)

// The most that a bucket takes on the wire.
const (
	exponentialBucketBytes = 5
	explicitBucketBytes    = 16
)

// writer writes the closed window of one series after another.
type writer struct {
	*output.Builder
	period output.Period
	result *histogram.Result
}

// write writes a series. One that is not listed only ends its gauges.
func (w *writer) write(s *series, c *window, listed bool) {
	w.Begin(s.family.tenant)
	switch {
	case s.family.kind == batch.Histogram:
		w.writeDistribution(s, c, listed)
	case s.family.kind.IsGauge():
		w.writeGaugeSeries(s, c)
	case listed:
		w.writeCounter(s, c)
	}
}

// covers returns the times of a series' next histogram or counter point.
func (w *writer) covers(s *series) output.Period {
	covers := output.Period{Start: s.start, End: w.period.End}
	if s.family.main.Delta {
		s.start = w.period.End
	}
	return covers
}

func (w *writer) writeCounter(s *series, c *window) {
	if s.family.main.Delta {
		s.total = batch.Number{IsFloat: s.total.IsFloat}
	}
	s.total.Add(c.number)
	if s.family.main.Delta && s.total.Value() == 0 {
		return
	}
	dp := w.Number(&s.Labels, &s.family.main, w.covers(s))
	s.total.Write(dp)
	w.Grow(c.exemplars.write(dp.Exemplars()))
}

func (w *writer) writeDistribution(s *series, c *window, listed bool) {
	f, filled := s.family, c.histogram.Count() > 0
	outputs := f.rule.Outputs
	if filled {
		w.result.Resolve(&c.histogram, &f.rule.Sketch)
	}
	if listed && (filled || !f.main.Delta) {
		if outputs.Exponential {
			w.writeExponential(s, c, filled)
		} else if outputs.Explicit {
			w.writeExplicit(s, c, filled)
		}
	}
	if listed && outputs.Summary {
		w.writeSummary(s, filled)
	}
	if filled || s.derivedOpen {
		w.writeQuantiles(s, filled)
		s.derivedOpen = filled
	}
}

func (w *writer) writeExponential(s *series, c *window, filled bool) {
	f := s.family
	if !f.main.Delta && s.exponential == nil {
		s.exponential = &histogram.ExponentialTotal{}
	}
	if !f.main.Delta && filled && s.exponential.Add(w.result, &f.rule.Sketch) {
		s.start = w.period.Start
	}

	dp := output.Stamp(w.Metric(&s.Labels, &f.main).ExponentialHistogram().DataPoints().AppendEmpty(), &s.Labels, w.covers(s))
	if f.main.Delta {
		w.result.WriteExponential(dp)
	} else {
		s.exponential.Write(dp)
	}
	buckets := dp.Positive().BucketCounts().Len() + dp.Negative().BucketCounts().Len()
	w.Grow(buckets*exponentialBucketBytes + c.exemplars.write(dp.Exemplars()))
}

func (w *writer) writeExplicit(s *series, c *window, filled bool) {
	f := s.family
	if filled && f.bounds.Load() == nil {
		f.offerBounds(w.result.DefaultBounds())
	}
	bounds := f.bounds.Load()
	if bounds == nil {
		return
	}

	dp := output.Stamp(w.Metric(&s.Labels, &f.main).Histogram().DataPoints().AppendEmpty(), &s.Labels, w.covers(s))
	if f.main.Delta {
		w.result.WriteExplicit(dp, *bounds)
	} else {
		if s.explicit == nil {
			s.explicit = &histogram.ExplicitTotal{}
		}
		if filled {
			s.explicit.Add(w.result, *bounds)
		}
		s.explicit.Write(dp, *bounds)
	}
	w.Grow(len(*bounds)*explicitBucketBytes + c.exemplars.write(dp.Exemplars()))
}

func (w *writer) writeSummary(s *series, filled bool) {
	points := w.Metric(&s.Labels, &s.family.summary).Summary().DataPoints()
	dp := output.Stamp(points.AppendEmpty(), &s.Labels, output.Period{Start: s.firstStart, End: w.period.End})
	if filled {
		s.count += min(w.result.Count(), math.MaxUint64-s.count)
		s.sum += w.result.Sum()
		for _, q := range s.family.rule.Quantiles {
			value := dp.QuantileValues().AppendEmpty()
			value.SetQuantile(q)
			value.SetValue(w.result.Quantile(q))
		}
	}
	dp.SetCount(s.count)
	dp.SetSum(s.sum)
}

func (w *writer) writeQuantiles(s *series, filled bool) {
	f := s.family
	for _, q := range f.rule.Quantiles {
		var value, low, high float64
		if f.rule.Outputs.Quantiles {
			if filled {
				value = w.result.Quantile(q)
			}
			w.writeGauge(s, &f.quantile, value, filled).Attributes().PutDouble("quantile", q)
		}
		if f.rule.Outputs.QuantileBounds {
			if filled {
				low, high = w.result.QuantileBounds(q)
			}
			w.writeGauge(s, &f.low, low, filled).Attributes().PutDouble("quantile", q)
			w.writeGauge(s, &f.high, high, filled).Attributes().PutDouble("quantile", q)
		}
	}
}

func (w *writer) writeGauge(s *series, d *output.Descriptor, value float64, present bool) pmetric.NumberDataPoint {
	dp := w.Number(&s.Labels, d, w.period)
	if present {
		dp.SetDoubleValue(value)
	} else {
		output.End(dp)
	}
	return dp
}
