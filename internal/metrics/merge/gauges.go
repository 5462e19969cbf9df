package merge

import (
	"math"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/gauge"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
)

// partialReading is what a gauge has read of a window that is still open.
type partialReading struct {
	gauge.Reading
	until int64
}

// Extend implements aggregate.Aggregate. It reads the gauges' reports so far, which
// unlike counts would pile up in a long window.
func (t *Table) Extend(soFar output.Period) {
	for _, s := range t.Sort() {
		if !s.family.kind.IsGauge() {
			continue
		}
		open, spare := &s.windows[t.Open()], &s.windows[t.Closed()]
		spare.reset()
		t.Lock()
		open.gauges, spare.gauges = spare.gauges, open.gauges
		t.Unlock()
		s.partial = &partialReading{s.readGauge(spare.gauges, soFar), soFar.End}
	}
}

// End implements aggregate.Aggregate. It writes that every gauge has no value from now on.
func (t *Table) End(b *output.Builder, period output.Period) {
	w := writer{Builder: b, period: period}
	for _, s := range t.Sorted() {
		if s.gaugeOpen {
			w.Begin(s.family.tenant)
			w.writeLast(s, gauge.Reading{})
		}
	}
}

func (f *family) combine() gauge.Combine {
	if f.kind == batch.UpDown {
		return gauge.Sum
	}
	return f.rule.Gauges
}

// readGauge applies the reports that have come since the last call, and returns the window's reading.
func (s *series) readGauge(reports *gauge.Window, period output.Period) gauge.Reading {
	if s.combiner == nil {
		s.combiner = &gauge.Combiner{}
	}
	if reports == nil {
		reports = &gauge.Window{}
	}
	before := partialReading{until: period.Start}
	if s.partial != nil {
		before, s.partial = *s.partial, nil
	}
	r := s.combiner.Advance(reports, before.until, max(before.until, period.End), s.family.combine(), s.family.rule.Extremes)
	if !r.Seen {
		r.Min, r.Max, r.Seen = before.Min, before.Max, before.Seen
	} else if before.Seen {
		r.Min, r.Max = min(r.Min, before.Min), max(r.Max, before.Max)
	}
	return r
}

func (w *writer) writeGaugeSeries(s *series, c *window) {
	f, reading := s.family, s.readGauge(c.gauges, w.period)
	s.total.IsFloat = s.total.IsFloat || c.number.IsFloat || f.combine() == gauge.Mean
	if reading.Present {
		s.active = w.period.End
	}
	if reading.Present || s.gaugeOpen {
		w.writeLast(s, reading)
	}
	if f.rule.Extremes && (reading.Seen || s.derivedOpen) {
		w.writeReading(s, &f.low, reading.Min, reading.Seen)
		w.writeReading(s, &f.high, reading.Max, reading.Seen)
		s.derivedOpen = reading.Seen
	}
}

func (w *writer) writeLast(s *series, reading gauge.Reading) {
	w.writeReading(s, &s.family.main, reading.Last, reading.Present).SetStartTimestamp(pcommon.Timestamp(s.firstStart))
	s.gaugeOpen, s.lastGauge = reading.Present, reading.Last
}

func (w *writer) writeReading(s *series, d *output.Descriptor, value float64, present bool) pmetric.NumberDataPoint {
	dp := w.writeGauge(s, d, value, present)
	if present && !s.total.IsFloat && math.Abs(value) < math.MaxInt64 {
		dp.SetIntValue(int64(value))
	}
	return dp
}
