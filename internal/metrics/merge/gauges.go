package merge

import (
	"cmp"
	"math"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/gauge"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
)

// End implements aggregate.Aggregate. It writes that every gauge has no value from now on.
func (t *Table) End(b *output.Builder, period output.Period) {
	w := writer{Builder: b, period: period}
	for _, s := range t.Sorted() {
		w.endGauges(s)
	}
}

func (w *writer) endGauges(s *series) {
	if !s.gaugeOpen && !s.derivedOpen {
		return
	}
	w.Begin(s.family.tenant)
	if s.gaugeOpen {
		w.writeLast(s, gauge.Reading{})
	}
	if s.derivedOpen && s.family.kind.IsGauge() {
		w.writeExtremes(s, gauge.Reading{})
	} else if s.derivedOpen {
		w.writeQuantiles(s, false)
	}
}

// moveGaugeStreams makes the streams that have moved to another series stop counting in their former one.
func (t *Table) moveGaugeStreams(all []*series) {
	leaveOverflow(all, t.Closed())
	t.endDepartures(all)
}

// endDepartures ends a stream in its own series when the end was reported to another. That
// is so if a resource has gained an attribute which the rule keeps.
func (t *Table) endDepartures(all []*series) {
	departures := map[*family]gauge.Departures{}
	for _, s := range all {
		if reports := s.windows[t.Closed()].gauges; reports != nil {
			if found := reports.AddDepartures(departures[s.family], s.combiner); found != nil {
				departures[s.family] = found
			}
		}
	}
	for i := 0; i < len(all) && len(departures) > 0; i++ {
		s, closed := all[i], &all[i].windows[t.Closed()]
		if departures[s.family] == nil {
			continue
		}
		for _, end := range departures[s.family].Of(s.combiner, closed.gauges) {
			before := closed.gauges.Bytes()
			closed.gauges = cmp.Or(closed.gauges, &gauge.Window{})
			closed.gauges.Add(end)
			s.Account().Add(t.Kind, int64(closed.gauges.Bytes()-before))
		}
	}
}

// leaveOverflow takes out of overflow gauges the streams that now report to a series with more
// attributes. They would count in both until they timed out.
func leaveOverflow(all []*series, closed int) {
	type place struct {
		family  *family
		service string
	}
	overflows := map[place]*series{}
	for _, s := range all {
		if s.Overflow && s.family.kind.IsGauge() {
			overflows[place{s.family, s.Labels.Service()}] = s
		}
	}
	for i := 0; i < len(all) && len(overflows) > 0; i++ {
		s := all[i]
		if s.windows[closed].gauges == nil {
			continue
		}
		for _, service := range [...]string{s.Labels.Service(), ""} {
			if from := overflows[place{s.family, service}]; from != nil && from != s {
				s.windows[closed].gauges.TakeStreamsFrom(from.combiner, from.windows[closed].gauges)
			}
		}
	}
}

func (f *family) combine() gauge.Combine {
	if f.kind == batch.UpDown {
		return gauge.Sum
	}
	return f.rule.Gauges
}

// readGauge applies a window's reports. The extremes of its reading cover the windows that were held back too.
func (s *series) readGauge(reports *gauge.Window, period output.Period) gauge.Reading {
	if s.combiner == nil {
		s.combiner = &gauge.Combiner{}
	}
	if reports == nil {
		reports = &gauge.Window{}
	}
	var before gauge.Reading
	if s.carried != nil {
		before, s.carried = *s.carried, nil
	}
	r := s.combiner.Advance(reports, period.Start, period.End, s.family.combine(), s.family.rule.Extremes)
	if !r.Seen {
		r.Min, r.Max, r.Seen = before.Min, before.Max, before.Seen
	} else if before.Seen {
		r.Min, r.Max = min(r.Min, before.Min), max(r.Max, before.Max)
	}
	return r
}

func (w *writer) writeGaugeSeries(s *series, win *window, held bool) {
	if win.diverted {
		s.combiner, s.emptied = nil, true
	}
	f, reading := s.family, s.readGauge(win.gauges, w.period)
	s.total.IsFloat = s.total.IsFloat || win.number.IsFloat || f.combine() == gauge.Mean
	if reading.Present {
		s.active = w.period.End
	}
	if s.unsent = held; held {
		s.carried = new(reading)
		return
	}
	if reading.Present || s.gaugeOpen {
		w.writeLast(s, reading)
	}
	w.writeExtremes(s, reading)
}

func (w *writer) writeExtremes(s *series, reading gauge.Reading) {
	if f := s.family; f.rule.Extremes && (reading.Seen || s.derivedOpen) {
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
	dp := w.writeGauge(&s.Labels, d, value, present)
	if present && !s.total.IsFloat && math.Abs(value) < math.MaxInt64 {
		dp.SetIntValue(int64(value))
	}
	return dp
}
