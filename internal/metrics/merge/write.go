package merge

import (
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// writer writes the closed window of one series after another.
type writer struct {
	*output.Builder
	period output.Period
	// leadInTime is the time of the point that comes before a series' first, or its first after a pause.
	leadInTime int64
	result     *histogram.Result
}

// write writes a series. One that is not listed only ends its gauges.
func (w *writer) write(s *series, win *window, listed bool) {
	f := s.family
	held := w.HoldsBack(f.tenant)
	w.Begin(f.tenant)
	if f.kind.IsGauge() {
		w.writeGaugeSeries(s, win, held)
		return
	}

	filled := win.histogram.Count() > 0
	if filled {
		w.result.Resolve(&win.histogram, &f.rule.Sketch)
	}
	if listed || s.unsent {
		w.writeTotals(s, win, held)
	}
	s.paused = !listed
	if !held && (filled || s.derivedOpen) {
		w.writeQuantiles(s, filled)
	}
}

// writeTotals writes the outputs that add up from window to window.
func (w *writer) writeTotals(s *series, win *window, held bool) {
	f, hasNews := s.family, s.unsent || win.histogram.Count() > 0 || win.number.Value() != 0
	// A new form would lose what has not gone out.
	if win.shape != nil && (!s.unsent || s.form == nil) {
		s.follow(win.shape, w.period.Start)
	}
	var main total
	switch outputs := f.rule.Outputs; {
	case f.kind != batch.Histogram:
		main = (*counterTotal)(s)
	case outputs.Exponential || s.form != nil && !s.form.explicit:
		main = (*exponentialTotal)(s)
	case s.form != nil || outputs.Explicit && w.hasBounds(f, win):
		main = (*explicitTotal)(s)
	}
	if main != nil && f.main.Delta {
		w.writeDelta(s, win, main, hasNews, held)
	} else if main != nil {
		w.writeCumulative(s, win, main, &s.start, &s.mainSent, held)
	}
	if f.kind == batch.Histogram && f.rule.Outputs.Summary {
		w.writeCumulative(s, win, (*summaryTotal)(s), &s.firstStart, &s.summarySent, held)
	}
	s.unsent = held && hasNews
}

func (w *writer) hasBounds(f *family, win *window) bool {
	if win.histogram.Count() > 0 && f.bounds.Load() == nil {
		f.offerBounds(w.result.DefaultBounds())
	}
	return f.bounds.Load() != nil
}

// resultOf returns the closed window of a histogram, or nil if it is empty.
func (w *writer) resultOf(win *window) *histogram.Result {
	if win.histogram.Count() == 0 {
		return nil
	}
	return w.result
}

func (w *writer) writeDelta(s *series, win *window, t total, hasNews, held bool) {
	covers := output.Period{Start: s.start, End: w.period.End}
	if hasNews && !held && !s.unsent && t.writeWindow(w.Builder, win, w.resultOf(win), covers) {
		s.start = covers.End
		return
	}
	t.add(win, w.resultOf(win), false)
	if hasNews && !held {
		t.write(w.Builder, win, w.resultOf(win), covers)
		t.reset()
		s.start = covers.End
	}
}

// writeCumulative writes a total so that a backend sees all of its increase. rate and increase
// go by the difference of two samples, so a new series first goes out as zero, and one that has
// paused as its old value. The real value follows later, or a scraper would see only that.
func (w *writer) writeCumulative(s *series, win *window, t total, start *int64, sent *bool, held bool) {
	if s.paused && held && *sent && !s.unsent {
		// Its old value cannot go out now, and will be gone later, so it starts again.
		t.reset()
		*start, *sent = w.period.Start, false
	}
	to := w.Builder
	resumes := s.paused && *sent && !held && !s.unsent && win.used
	if resumes {
		t.write(to, &window{}, nil, output.Period{Start: *start, End: w.leadInTime})
	}
	// Starting again would lose what has not gone out, or put two points at the lead-in's time.
	if t.add(win, w.resultOf(win), !held && !s.unsent && !resumes) {
		*start, *sent = w.period.Start, false
	}
	if held {
		return
	}
	begins := !*sent && !t.isZero()
	if begins && !resumes {
		t.writeZero(to, output.Period{Start: *start, End: w.leadInTime})
	}
	if begins || resumes {
		to = w.Later()
		to.Begin(s.family.tenant)
	}
	t.write(to, win, w.resultOf(win), output.Period{Start: *start, End: w.period.End})
	*sent = true
}

func (w *writer) writeQuantiles(s *series, filled bool) {
	f, labels := s.family, s.quantileLabels()
	s.derivedOpen = filled
	for _, q := range f.rule.Quantiles {
		var value, low, high float64
		if f.rule.Outputs.Quantiles {
			if filled {
				value = w.result.Quantile(q)
			}
			w.writeGauge(&labels, &f.quantile, value, filled).Attributes().PutDouble(rule.QuantileKey, q)
		}
		if f.rule.Outputs.QuantileBounds {
			if filled {
				low, high = w.result.QuantileBounds(q)
			}
			w.writeGauge(&labels, &f.low, low, filled).Attributes().PutDouble(rule.QuantileKey, q)
			w.writeGauge(&labels, &f.high, high, filled).Attributes().PutDouble(rule.QuantileKey, q)
		}
	}
}

func (w *writer) writeGauge(labels *attr.Set, d *output.Descriptor, value float64, present bool) pmetric.NumberDataPoint {
	dp := w.Number(labels, d, w.period)
	if present {
		dp.SetDoubleValue(value)
	} else {
		output.End(dp)
	}
	return dp
}
