// Package gauge works out one gauge, combined across the
// streams that each report it at instants of their own.
//
// A Window collects reports. A Combiner remembers the streams from one window to the
// next, lays each one's reports out as a step series on our clock, and reads the
// combined value off the union of those series.
package gauge

import (
	"math"
	"slices"
)

const (
	// maxSamples is the most reports that a Window keeps of one stream.
	maxSamples = 256
	// thinningGroup neighbouring reports are thinned to four or fewer.
	thinningGroup = 8
)

// StreamID identifies an input stream.
type StreamID [2]uint64

// Report is one point of a stream.
type Report struct {
	Stream StreamID
	// Time is the point's own time, which may be 0 or wrong, and Arrival is ours.
	// Both are in nanoseconds since the Unix epoch.
	Time, Arrival int64
	Value         float64
	// Hole says that the stream has no value from now on. So does a Value that is
	// not finite.
	Hole bool
}

// sample is a Report without its stream, and with a usable time.
type sample struct {
	time, arrival int64
	value         float64 // 0 in a hole
	hole          bool
	// thinned says that reports just before this one may have been dropped, so the
	// gap before it tells nothing.
	thinned bool
}

// track holds the samples of one stream, in the order in which they were added.
type track struct {
	id      StreamID
	samples []sample
}

// Window collects the reports of one window. The zero value is empty.
//
// It keeps up to 256 reports of a stream. Past that it thins the older ones: the
// stream's last, lowest and highest values stay exact, but not for how long each
// held, so the extremes across several streams become estimates.
type Window struct {
	tracks []track
	// index finds a stream's track, counted from 1, by linear probing. With a Go map
	// in its place, the benchmark row "Gauge" takes 18% longer.
	index []int32
}

// Add records r, and returns the change in Bytes.
func (w *Window) Add(r Report) (grown int) {
	grown -= w.tableBytes()
	t := w.trackOf(&r.Stream)
	grown -= t.bytes()
	s := t.next()
	s.time, s.arrival, s.value = r.Time, r.Arrival, r.Value
	if r.Time <= 0 {
		s.time = r.Arrival
	}
	if r.Hole || math.IsNaN(r.Value) || math.IsInf(r.Value, 0) {
		s.value, s.hole = 0, true
	}
	return grown + w.tableBytes() + t.bytes()
}

// Merge adds the reports of other, and leaves other alone.
func (w *Window) Merge(other *Window) {
	for _, from := range other.tracks {
		t := w.trackOf(&from.id)
		for _, s := range from.samples {
			*t.next() = s
		}
	}
}

// Reset empties w. It keeps its memory, unless that was mostly unused.
func (w *Window) Reset() {
	if len(w.tracks) <= cap(w.tracks)/4 {
		*w = Window{}
	}
	w.tracks = w.tracks[:0]
	clear(w.index)
}

// samplesOf returns the samples of a stream, if it has any.
func (w *Window) samplesOf(id StreamID) []sample {
	if len(w.tracks) == 0 {
		return nil
	}
	if n := *w.cell(&id); n > 0 {
		return w.tracks[n-1].samples
	}
	return nil
}

// cell returns the cell of the index that has stream, or is free for it.
func (w *Window) cell(id *StreamID) *int32 {
	const spread = 0x9e3779b97f4a7c15
	mask := uint64(len(w.index) - 1)
	for i := (id[0]*spread + id[1]) * spread >> 32; ; i++ {
		if cell := &w.index[i&mask]; *cell == 0 || w.tracks[*cell-1].id == *id {
			return cell
		}
	}
}

func (w *Window) trackOf(id *StreamID) *track {
	n := len(w.tracks)
	if 2*n >= len(w.index) {
		w.index = make([]int32, max(2*len(w.index), 4))
		for i := range w.tracks {
			*w.cell(&w.tracks[i].id) = int32(i + 1)
		}
	}
	cell := w.cell(id)
	if *cell == 0 {
		// Growing in place takes over the samples' memory from before Reset.
		w.tracks = slices.Grow(w.tracks, 1)[:n+1]
		w.tracks[n].id, w.tracks[n].samples = *id, w.tracks[n].samples[:0]
		*cell = int32(n + 1)
	}
	return &w.tracks[*cell-1]
}

// next adds an empty sample and returns it.
func (t *track) next() *sample {
	if len(t.samples) == maxSamples {
		t.thin()
	}
	t.samples = append(t.samples, sample{})
	return &t.samples[len(t.samples)-1]
}

// thin keeps of each group its lowest, highest, newest and last sample. It spares
// the first sample and the last group, whose gaps still show an outage before the
// window and the stream's period.
func (t *track) thin() {
	spared := len(t.samples) - thinningGroup
	kept := t.samples[:1]
	for group := range slices.Chunk(t.samples[1:spared], thinningGroup) {
		var lowest, highest, newest int
		for i, s := range group {
			if !s.hole && (group[lowest].hole || s.value < group[lowest].value) {
				lowest = i
			}
			if !s.hole && (group[highest].hole || s.value > group[highest].value) {
				highest = i
			}
			if s.time >= group[newest].time {
				newest = i
			}
		}
		for i, s := range group {
			if i == lowest || i == highest || i == newest || i == len(group)-1 {
				s.thinned = true
				kept = append(kept, s)
			}
		}
	}
	t.samples = append(kept, t.samples[spared:]...)
}
