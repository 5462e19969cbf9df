package merge

import (
	"math"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/gauge"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
)

// headway is what a level has read of a window that is still open.
type headway struct {
	gauge.Reading
	until int64
}

// AdvanceLevels reads the levels' reports so far, for a window that has to stay
// open. Unlike amounts, they would pile up in it.
func (t *Table) AdvanceLevels(soFar output.Window) {
	t.adopt()
	for _, s := range t.ordered {
		if !s.family.kind.IsLevel() {
			continue
		}
		open, spare := &s.cells[t.open], &s.cells[1-t.open]
		spare.reset()
		t.mu.Lock()
		open.levels, spare.levels = spare.levels, open.levels
		t.mu.Unlock()
		s.headway = &headway{s.readLevel(spare.levels, soFar), soFar.End}
	}
}

// EndLevels writes that every level has no value from the given window on. It follows the last Flush.
func (t *Table) EndLevels(b *output.Builder, window output.Window) {
	w := writer{Builder: b, window: window}
	for _, s := range t.ordered {
		if s.liveLevel {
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

// readLevel applies the reports that have come since the last call, and returns the window's reading.
func (s *series) readLevel(reports *gauge.Window, window output.Window) gauge.Reading {
	if s.fleet == nil {
		s.fleet = &gauge.Fleet{}
	}
	if reports == nil {
		reports = &gauge.Window{}
	}
	before := headway{until: window.Start}
	if s.headway != nil {
		before, s.headway = *s.headway, nil
	}
	r := s.fleet.Advance(reports, before.until, max(before.until, window.End), s.family.combine(), s.family.rule.Extremes)
	if !r.Seen {
		r.Min, r.Max, r.Seen = before.Min, before.Max, before.Seen
	} else if before.Seen {
		r.Min, r.Max = min(r.Min, before.Min), max(r.Max, before.Max)
	}
	return r
}

func (w *writer) writeLevel(s *series, c *cell) {
	f, reading := s.family, s.readLevel(c.levels, w.window)
	s.total.IsFloat = s.total.IsFloat || c.number.IsFloat || f.combine() == gauge.Mean
	if reading.Present {
		s.active = w.window.End
	}
	if reading.Present || s.liveLevel {
		w.writeLast(s, reading)
	}
	if f.rule.Extremes && (reading.Seen || s.liveDerived) {
		w.writeReading(s, &f.low, reading.Min, reading.Seen)
		w.writeReading(s, &f.high, reading.Max, reading.Seen)
		s.liveDerived = reading.Seen
	}
}

func (w *writer) writeLast(s *series, reading gauge.Reading) {
	w.writeReading(s, &s.family.main, reading.Last, reading.Present).SetStartTimestamp(pcommon.Timestamp(s.born))
	s.liveLevel, s.lastLevel = reading.Present, reading.Last
}

func (w *writer) writeReading(s *series, d *output.Descriptor, value float64, present bool) pmetric.NumberDataPoint {
	dp := w.writeGauge(s, d, value, present)
	if present && !s.total.IsFloat && math.Abs(value) < math.MaxInt64 {
		dp.SetIntValue(int64(value))
	}
	return dp
}
