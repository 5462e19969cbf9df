package gauge

import "unsafe"

// Bytes returns the memory of w, which may be nil.
func (w *Window) Bytes() int {
	if w == nil {
		return 0
	}
	bytes := int(unsafe.Sizeof(*w)) + w.tableBytes()
	for _, t := range w.tracks[:cap(w.tracks)] {
		bytes += t.bytes()
	}
	return bytes
}

func (w *Window) tableBytes() int { return cap(w.tracks)*int(unsafe.Sizeof(track{})) + 4*cap(w.index) }

func (t *track) bytes() int { return cap(t.samples) * int(unsafe.Sizeof(sample{})) }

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

// Bytes returns the memory of f, which may be nil.
func (f *Combiner) Bytes() int {
	if f == nil {
		return 0
	}
	return int(unsafe.Sizeof(*f)) + cap(f.streams)*int(unsafe.Sizeof(stream{}))
}
