package merge

import (
	"maps"
	"slices"

	"github.com/otelsketch/otelsketch/internal/metrics/output"
)

// Prepare empties the cells that the next Swap opens. Until then they keep the last window, for inspection.
func (t *Table) Prepare() {
	for _, s := range t.ordered {
		s.cells[1-t.open].reset()
	}
}

// Swap closes the open window and opens the next.
func (t *Table) Swap() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open = 1 - t.open
	t.closed, t.usage.Candidates = maps.Clone(t.folders), 0
	for _, fd := range t.closed {
		fd.due = true
	}
}

// Flush writes the closed window of every series, and drops the series that have been idle for the TTL.
func (t *Table) Flush(b *output.Builder, window output.Window) {
	closed := 1 - t.open
	for f, fd := range t.closed {
		t.settle(f, fd, closed)
	}
	t.adopt()

	w := writer{Builder: b, window: window, result: &t.result}
	var expired []int
	for i, s := range t.ordered {
		c := &s.cells[closed]
		if c.used || c.anchors || s.active == 0 {
			s.active = window.End
		}
		if c.used && s.born == 0 {
			s.born, s.since = window.Start, window.Start
		}
		if s.born != 0 {
			w.write(s, c, t.listed(s))
		}
		if window.End-s.active > int64(t.settings.TTL) {
			expired = append(expired, i)
		}
	}
	t.expire(expired)
}

// adopt takes the fresh series into the flusher's list.
func (t *Table) adopt() {
	t.mu.Lock()
	fresh := t.fresh
	t.fresh = nil
	t.mu.Unlock()
	if len(fresh) > 0 {
		t.ordered = append(t.ordered, fresh...)
		slices.SortFunc(t.ordered, compareSeries)
	}
}

// listed is false for the series of a value that is not among this window's top k.
func (t *Table) listed(s *series) bool {
	if s.winner == "" {
		return true
	}
	fd := t.closed[s.family]
	if fd == nil {
		return false
	}
	_, won := fd.winners[s.winner]
	return won
}

// expire drops the series at the given places in the list, unless they have come back to life.
func (t *Table) expire(places []int) {
	const perLock = 1024
	for some := range slices.Chunk(places, perLock) {
		t.mu.Lock()
		for _, i := range some {
			if s := t.ordered[i]; !s.cells[t.open].used && !s.cells[t.open].anchors {
				t.remove(s)
				t.ordered[i] = nil
			}
		}
		t.mu.Unlock()
	}
	if len(places) > 0 {
		t.ordered = slices.DeleteFunc(t.ordered, func(s *series) bool { return s == nil })
	}
}
