package sampling

import (
	"slices"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
)

// saveStride is about how many bytes a save writes each time it has the lock.
const saveStride = 64 << 10

// sections lists all that is stored: everything for a checkpoint, and otherwise what has changed.
// Traces come before items, so that a crash never finds the key of an item that it has already sent.
func (s *Sampler) sections(loader *buffer.Loader[decision], checkpoint bool) []state.Section {
	var backlogs []buffer.Backlog
	saveItems := func(write func([]byte)) {
		s.lock()
		groups := s.buffer.Unsaved(checkpoint)
		s.mu.Unlock()
		s.saveEach(len(groups), write, func(w *wire.Writer, i int) { s.buffer.WriteGroup(w, groups[i], noteCodec) })
		s.lock()
		backlogs = s.buffer.UnsavedBacklogs(checkpoint)
		s.mu.Unlock()
	}
	saveBacklogs := func(write func([]byte)) {
		s.saveEach(len(backlogs), write, func(w *wire.Writer, i int) { backlogs[i].Write(w) })
	}
	saveBlocks := func(write func([]byte)) {
		s.lock()
		s.buffer.Match()
		blocks := s.buffer.UnsavedBlocks(checkpoint)
		s.mu.Unlock()
		s.saveEach(len(blocks), write, func(w *wire.Writer, i int) { blocks[i].Write(w, noteCodec) })
	}
	return []state.Section{
		{Name: "traces", Version: 2, Save: func(write func([]byte)) { s.saveTraces(checkpoint, write) }, Restore: s.restoreTraces},
		{Name: "sessions", Version: 2, Save: func(write func([]byte)) { s.saveSessions(checkpoint, write) }, Restore: s.restoreSession},
		{Name: "items", Version: 2, Save: saveItems, Restore: loader.ReadGroup},
		{Name: "backlog", Version: 2, Save: saveBacklogs, Restore: loader.ReadBacklog},
		{Name: "look_back", Version: 2, Save: saveBlocks, Restore: loader.ReadBlock},
		{Name: "clock", Version: 2, Save: s.saveClock, Restore: s.restoreClock},
	}
}

// saveEach encodes records under the lock, a few at a time, and writes them without it.
func (s *Sampler) saveEach(records int, write func([]byte), encode func(w *wire.Writer, i int)) {
	var w wire.Writer
	for i := 0; i < records; write(w) {
		s.mu.Lock()
		for w = w[:0]; i < records && len(w) < saveStride; i++ {
			encode(&w, i)
		}
		s.mu.Unlock()
	}
}

// saveClock writes nothing while nothing is held, so that an idle collector leaves its disk alone.
func (s *Sampler) saveClock(write func([]byte)) {
	s.saveEach(1, write, func(w *wire.Writer, _ int) {
		if s.buffer.Memory.Total() > 0 {
			w.Record(func() { w.Int(int64(s.now)) })
		}
	})
}

func (s *Sampler) restoreClock(r state.Record) bool {
	s.now = max(s.now, time.Duration(r.Int()))
	return true
}

func (s *Sampler) saveTraces(checkpoint bool, write func([]byte)) {
	// A run is some of a tenant's entries, by their place among all that it ever added.
	type run struct {
		of       *tenantState
		from, to int64
	}
	var runs []run
	s.mu.Lock()
	for _, t := range s.states {
		c := t.traces
		from := c.total - int64(c.size)
		if !checkpoint {
			from = max(from, c.saved)
		}
		for c.saved = c.total; from < c.total; from += pageSize {
			runs = append(runs, run{t, from, min(from+pageSize, c.total)})
		}
	}
	s.mu.Unlock()

	s.saveEach(len(runs), write, func(w *wire.Writer, i int) {
		run, c := runs[i], runs[i].of.traces
		w.Record(func() {
			w.Text(string(run.of.id))
			for place := max(run.from, c.total-int64(c.size)); place < run.to; place++ {
				e := c.aged(int(c.total - place))
				w.Fixed(e.trace.High)
				w.Fixed(e.trace.Low)
				w.Uint(uint64(e.added))
				e.session.write(w)
			}
		})
	})
}

func (s *Sampler) restoreTraces(r state.Record) bool {
	for t := s.stateOf(tenant.ID(r.Text())); r.More(); {
		trace := buffer.TraceKey{High: r.Fixed(), Low: r.Fixed()}
		s.traces.now = uint32(r.Uint())
		var known session
		if known.read(r); r.Err() == nil {
			t.traces.add(trace, &known)
			s.now, s.traces.forgotten = max(s.now, time.Duration(s.traces.now)*time.Second), 0
		}
	}
	return true
}

func (s *Sampler) saveSessions(checkpoint bool, write func([]byte)) {
	t := &s.sessions
	s.mu.Lock()
	records := t.takeUnsaved()
	if checkpoint {
		records = slices.Collect(s.allSessions)
	}
	s.mu.Unlock()
	s.saveEach(len(records), write, func(w *wire.Writer, i int) {
		if !records[i].forgotten {
			records[i].write(w)
		}
	})
}

func (s *Sampler) restoreSession(r state.Record) bool {
	record := s.readSessionRecord(r)
	if r.Err() != nil {
		return true
	}
	if earlier := s.sessions.byID[record.id]; earlier != nil {
		s.sessions.forget(earlier)
	}
	s.sessions.add(record)
	s.sessions.rank(record)
	s.now = max(s.now, record.lastSeen)
	return true
}
