package merge

import (
	"cmp"
	"math"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
)

// The most that a bucket takes on the wire.
const (
	exponentialBucketBytes = 5
	explicitBucketBytes    = 16
)

// total is one output of a series that adds up: since the series began or, for deltas, since
// its last point. Its methods take the closed window, and its result if that is a histogram with observations.
type total interface {
	// add reports whether the total has started again from this window.
	add(win *window, r *histogram.Result, mayRestart bool) (restarted bool)
	isZero() bool
	reset()
	write(b *output.Builder, win *window, r *histogram.Result, covers output.Period)
	writeZero(b *output.Builder, covers output.Period)
	// writeWindow writes the window alone, if that is quicker than add, write and reset.
	writeWindow(b *output.Builder, win *window, r *histogram.Result, covers output.Period) bool
}

type counterTotal series

func (s *counterTotal) add(win *window, _ *histogram.Result, _ bool) bool {
	s.total.Add(win.number)
	return false
}

func (s *counterTotal) isZero() bool { return s.total.Value() == 0 }
func (s *counterTotal) reset()       { s.total = batch.Number{IsFloat: s.total.IsFloat} }

func (s *counterTotal) write(b *output.Builder, win *window, _ *histogram.Result, covers output.Period) {
	dp := b.Number(&s.Labels, &s.family.main, covers)
	s.total.Write(dp)
	b.Grow(win.exemplars.write(dp.Exemplars(), (*series)(s)))
}

func (s *counterTotal) writeZero(b *output.Builder, covers output.Period) {
	batch.Number{IsFloat: s.total.IsFloat}.Write(b.Number(&s.Labels, &s.family.main, covers))
}

func (*counterTotal) writeWindow(*output.Builder, *window, *histogram.Result, output.Period) bool {
	return false
}

type exponentialTotal series

func (s *exponentialTotal) add(_ *window, r *histogram.Result, mayRestart bool) bool {
	if s.exponential == nil && (r != nil || !s.family.main.Delta) {
		s.exponential = histogram.NewExponentialTotal(&s.family.rule.Sketch)
	}
	return r != nil && s.exponential.Add(r, &s.family.rule.Sketch, mayRestart)
}

func (s *exponentialTotal) isZero() bool { return s.exponential.Count() == 0 }
func (s *exponentialTotal) reset()       { s.exponential = nil }

func (s *exponentialTotal) write(b *output.Builder, win *window, _ *histogram.Result, covers output.Period) {
	s.point(b, win, covers, cmp.Or(s.exponential, &histogram.ExponentialTotal{}).Write)
}

func (s *exponentialTotal) writeZero(b *output.Builder, covers output.Period) {
	s.point(b, &window{}, covers, s.exponential.WriteZero)
}

func (s *exponentialTotal) writeWindow(b *output.Builder, win *window, r *histogram.Result, covers output.Period) bool {
	s.point(b, win, covers, r.WriteExponential)
	return true
}

func (s *exponentialTotal) point(b *output.Builder, win *window, covers output.Period, fill func(pmetric.ExponentialHistogramDataPoint)) {
	dp := output.Stamp(b.Metric(&s.Labels, &s.family.main).ExponentialHistogram().DataPoints().AppendEmpty(), &s.Labels, covers)
	fill(dp)
	buckets := dp.Positive().BucketCounts().Len() + dp.Negative().BucketCounts().Len()
	b.Grow(buckets*exponentialBucketBytes + win.exemplars.write(dp.Exemplars(), (*series)(s)))
}

// explicitTotal needs the series' bounds to be known.
type explicitTotal series

func (s *explicitTotal) add(_ *window, r *histogram.Result, _ bool) bool {
	if s.explicit == nil && (r != nil || !s.family.main.Delta) {
		s.explicit = &histogram.ExplicitTotal{}
	}
	bounds, _ := s.boundsIn(s.family)
	return r != nil && s.explicit.Add(r, bounds)
}

func (s *explicitTotal) isZero() bool { return s.explicit.Count() == 0 }
func (s *explicitTotal) reset()       { s.explicit = nil }

func (s *explicitTotal) write(b *output.Builder, win *window, _ *histogram.Result, covers output.Period) {
	s.point(b, win, covers, cmp.Or(s.explicit, &histogram.ExplicitTotal{}).Write)
}

func (s *explicitTotal) writeZero(b *output.Builder, covers output.Period) {
	s.point(b, &window{}, covers, new(histogram.ExplicitTotal).Write)
}

func (s *explicitTotal) writeWindow(b *output.Builder, win *window, r *histogram.Result, covers output.Period) bool {
	s.point(b, win, covers, r.WriteExplicit)
	return true
}

func (s *explicitTotal) point(b *output.Builder, win *window, covers output.Period, fill func(pmetric.HistogramDataPoint, []float64)) {
	bounds, _ := s.boundsIn(s.family)
	dp := output.Stamp(b.Metric(&s.Labels, &s.family.explicit).Histogram().DataPoints().AppendEmpty(), &s.Labels, covers)
	fill(dp, bounds)
	b.Grow(len(bounds)*explicitBucketBytes + win.exemplars.write(dp.Exemplars(), (*series)(s)))
}

// summaryTotal is cumulative whatever the temporality, but its quantiles are those of the window.
// OTLP allows it no negative quantile, and no sum once it has observed a negative value.
type summaryTotal series

func (s *summaryTotal) add(_ *window, r *histogram.Result, _ bool) bool {
	if r != nil {
		s.count += min(r.Count(), math.MaxUint64-s.count)
		s.sum, s.hadNegative = ddsketch.Finite(s.sum+r.Sum()), s.hadNegative || r.HasNegative()
	}
	return false
}

func (s *summaryTotal) isZero() bool { return s.count == 0 }
func (s *summaryTotal) reset()       { s.count, s.sum = 0, 0 }

func (s *summaryTotal) write(b *output.Builder, _ *window, r *histogram.Result, covers output.Period) {
	dp := s.point(b, covers)
	dp.SetCount(s.count)
	if !s.hadNegative {
		dp.SetSum(s.sum)
	}
	if r == nil {
		return
	}
	for _, q := range s.family.rule.Quantiles {
		if value := r.Quantile(q); value >= 0 {
			at := dp.QuantileValues().AppendEmpty()
			at.SetQuantile(q)
			at.SetValue(value)
		}
	}
}

func (s *summaryTotal) writeZero(b *output.Builder, covers output.Period) { s.point(b, covers) }

func (*summaryTotal) writeWindow(*output.Builder, *window, *histogram.Result, output.Period) bool {
	return false
}

func (s *summaryTotal) point(b *output.Builder, covers output.Period) pmetric.SummaryDataPoint {
	labels := (*series)(s).quantileLabels()
	return output.Stamp(b.Metric(&labels, &s.family.summary).Summary().DataPoints().AppendEmpty(), &labels, covers)
}
