package gauge

// TakeStreamsFrom makes the streams that report in w stop counting in another gauge, whose Combiner and Window may be nil.
func (w *Window) TakeStreamsFrom(other *Combiner, reports *Window) {
	for _, t := range w.tracks {
		if len(t.samples) == 0 {
			continue
		}
		if other != nil {
			if at, found := search(other.streams, t.id); found {
				other.streams[at].last.value, other.streams[at].last.hole = 0, true
			}
		}
		if reports != nil && len(reports.samplesOf(t.id)) > 0 {
			theirs := &reports.tracks[*reports.cell(&t.id)-1]
			theirs.samples = theirs.samples[:0]
		}
	}
}

// Departures has the last report of each stream that has ended in one gauge, but counted in another.
type Departures map[StreamID]Report

// AddDepartures adds the streams that end in w though they do not count in c, which may be nil. It returns the result.
func (w *Window) AddDepartures(to Departures, c *Combiner) Departures {
	for _, t := range w.tracks {
		if len(t.samples) != 1 || !t.samples[0].hole || c.counts(t.id) {
			continue
		}
		if to == nil {
			to = Departures{}
		}
		to[t.id] = Report{Stream: t.id, Time: t.samples[0].time, Arrival: t.samples[0].arrival, Hole: true}
	}
	return to
}

func (c *Combiner) counts(id StreamID) bool {
	if c == nil {
		return false
	}
	at, found := search(c.streams, id)
	return found && !c.streams[at].last.hole
}

// Of returns the reports that end streams of a gauge, whose Combiner and Window may be nil.
func (d Departures) Of(c *Combiner, w *Window) (ends []Report) {
	for i := 0; c != nil && i < len(c.streams); i++ {
		if end, left := d[c.streams[i].id]; left && !c.streams[i].last.hole {
			ends = append(ends, end)
		}
	}
	for i := 0; w != nil && i < len(w.tracks); i++ {
		t := &w.tracks[i]
		if end, left := d[t.id]; left && len(t.samples) > 0 && !t.samples[0].hole && !c.counts(t.id) {
			ends = append(ends, end)
		}
	}
	return ends
}
