package merge

import (
	"maps"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/aggregate"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
)

// Swap implements aggregate.Aggregate.
func (t *Table) Swap() {
	t.Table.Swap()
	t.Lock()
	defer t.Unlock()
	t.closedKeepers, t.untilReclaim = maps.Clone(t.keepers), 0
	for _, top := range t.closedKeepers {
		top.due = true
		top.countCandidates(-top.candidates)
	}
}

// Flush implements aggregate.Aggregate. A series is dropped once it has been idle for series_ttl, or sooner if its tenant is short of room.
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
	t.moveGaugeStreams(t.Sort())
	t.dropIdle(&w)
	// A series that is given back has its gauges ended after their last values.
	after := writer{Builder: b.Later(), period: aggregate.JustAfter(period)}
	t.Sweep(func(s *series) bool {
		t.flushOne(&w, s)
		return !s.Overflow && t.giveBack(&w, &after, s)
	})
	t.dropSurplusKeepers()
	t.Sweep(func(s *series) bool { return s.Overflow && t.giveBack(&w, &after, s) })
	t.removeIdle(func(s *series) bool { return period.End-s.active > int64(t.settings.SeriesTTL) })
}

func (t *Table) flushOne(w *writer, s *series) {
	closed := &s.windows[t.Closed()]
	if closed.hadInput() || s.active == 0 {
		s.active = w.period.End
	}
	if closed.histogram.Count() > 0 && w.HoldsBack(s.family.tenant) {
		t.spareTotal(s, closed)
	}
	if closed.used && s.firstStart == 0 {
		s.firstStart, s.start = w.period.Start, w.period.Start
	}
	if s.firstStart != 0 {
		before := s.historyBytes() + closed.exemplars.bytes()
		t.prepare(s, closed, w.period.End)
		w.write(s, closed, t.listed(s))
		s.Account().Add(t.Kind, int64(s.historyBytes()+closed.exemplars.bytes()-before))
	}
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

// listed is false for the series of a value that is neither always kept nor among this window's top k.
func (t *Table) listed(s *series) bool {
	if s.winner == "" || s.family.alwaysKeeps([]byte(s.winner)) {
		return true
	}
	top := t.closedKeepers[s.contest]
	if top == nil {
		return false
	}
	_, won := top.winners[s.winner]
	return won
}
