package gauge

import "reflect"

var (
	windowBytes   = int(reflect.TypeFor[Window]().Size())
	trackBytes    = int(reflect.TypeFor[track]().Size())
	sampleBytes   = int(reflect.TypeFor[sample]().Size())
	combinerBytes = int(reflect.TypeFor[Combiner]().Size())
	streamBytes   = int(reflect.TypeFor[stream]().Size())
)

// Bytes returns the memory of w, which may be nil.
func (w *Window) Bytes() int {
	if w == nil {
		return 0
	}
	bytes := windowBytes + w.tableBytes()
	for _, t := range w.tracks[:cap(w.tracks)] {
		bytes += t.bytes()
	}
	return bytes
}

func (w *Window) tableBytes() int { return cap(w.tracks)*trackBytes + 4*cap(w.index) }

func (t *track) bytes() int { return cap(t.samples) * sampleBytes }

// HasRoom reports whether w, which may be nil, has the memory for one more report of a stream.
func (w *Window) HasRoom(id StreamID) bool {
	if w == nil {
		return false
	}
	if samples := w.samplesOf(id); samples != nil {
		return len(samples) < cap(samples) || len(samples) == maxSamples
	}
	n := len(w.tracks)
	return n < cap(w.tracks) && 2*n < len(w.index) && cap(w.tracks[:n+1][n].samples) > 0
}

// Bytes returns the memory of c, which may be nil.
func (c *Combiner) Bytes() int {
	if c == nil {
		return 0
	}
	return combinerBytes + cap(c.streams)*streamBytes
}
