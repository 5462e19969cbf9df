package merge

import (
	"maps"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/output"
)

// Swap implements aggregate.Aggregate.
func (t *Table) Swap() {
	t.Table.Swap()
	t.Lock()
	defer t.Unlock()
	t.closedKeepers, t.candidates.Used = maps.Clone(t.keepers), 0
	for _, top := range t.closedKeepers {
		top.due = true
	}
}

// Flush implements aggregate.Aggregate. A series is dropped once it has been idle for series_ttl.
func (t *Table) Flush(b *output.Builder, period output.Period) {
	t.flushedUntil = period.End
	for f, top := range t.closedKeepers {
		t.assignCandidates(f, top, t.Closed())
	}

	// The lead-in is one interval before the real value, and just after any point of an earlier window.
	leadInTime := max(period.Start, period.End-int64(t.settings.Interval)) + int64(time.Millisecond)
	w := writer{Builder: b, period: period, leadInTime: leadInTime, result: &t.result}
	for _, s := range t.Sort() {
		closed := &s.windows[t.Closed()]
		if closed.hadInput() || s.active == 0 {
			s.active = period.End
		}
		if closed.used && s.firstStart == 0 {
			s.firstStart, s.start = period.Start, period.Start
		}
		if s.firstStart != 0 {
			w.write(s, closed, t.listed(s))
		}
	}

	t.RemoveIf(func(s *series) bool {
		expired := period.End-s.active > int64(t.settings.SeriesTTL) && !s.unsent && !s.windows[t.Open()].hadInput()
		if expired {
			t.leave(s.family)
		}
		return expired
	})
}

// listed is false for the series of a value that is not among this window's top k.
func (t *Table) listed(s *series) bool {
	if s.winner == "" {
		return true
	}
	top := t.closedKeepers[s.family]
	if top == nil {
		return false
	}
	_, won := top.winners[s.winner]
	return won
}
