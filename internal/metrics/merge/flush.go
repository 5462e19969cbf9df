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
	t.untilReclaim = 0
	for _, top := range t.closedKeepers {
		top.due = true
	}
}

// Flush implements aggregate.Aggregate. A series is dropped once it has been idle for series_ttl.
func (t *Table) Flush(b *output.Builder, period output.Period) {
	t.flushedUntil, t.droppedPaused = period.End, false
	for c, top := range t.closedKeepers {
		t.closeKeeper(c, top)
	}
	for _, top := range t.closedKeepers {
		t.assignCandidates(top, t.Closed())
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
			t.prepare(s, closed, period.End)
			w.write(s, closed, t.listed(s))
		}
	}

	t.removeIdle(func(s *series) bool { return period.End-s.active > int64(t.settings.SeriesTTL) })
}

// prepare settles all that a series' output depends on, beside its closed window's figures.
func (t *Table) prepare(s *series, closed *window, end int64) {
	t.settle(s.family, end)
	// Under a new name a total has no earlier sample, as after a pause.
	s.paused = s.paused || s.family.renamed
	if s.ownQuantile && closed.used {
		t.reportCollision(s.family)
	}
	t.chooseExemplars(s, &closed.exemplars, end)
}

// removeIdle removes the series that have nothing left to send, and for which remove reports true.
func (t *Table) removeIdle(remove func(*series) bool) {
	t.RemoveIf(func(s *series) bool {
		removed := remove(s) && !s.unsent && !s.windows[t.Open()].hadInput()
		if removed {
			t.leave(s)
		}
		return removed
	})
}

// listed is false for the series of a value that is neither pinned nor among this window's top k.
func (t *Table) listed(s *series) bool {
	if s.winner == "" || s.family.pins([]byte(s.winner)) {
		return true
	}
	top := t.closedKeepers[s.contest]
	if top == nil {
		return false
	}
	_, won := top.winners[s.winner]
	return won
}
