package histogram

import (
	"math"
	"reflect"
	"slices"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

// maxLayers is how many resolutions a window keeps apart, beside the sketch's own.
const maxLayers = 32

// Window is one series' observations in one window. The zero value is empty. It
// ignores whatever would take its count past ddsketch.MaxCount.
type Window struct {
	count  uint64
	layers []packedLayer
	// overflow holds what came at resolutions past maxLayers.
	overflow *overflowLayers
}

var layerBytes = int(reflect.TypeFor[packedLayer]().Size())

// Bytes returns the memory that w refers to.
func (w *Window) Bytes() int {
	bytes := cap(w.layers)*layerBytes + w.overflow.bytes()
	for i := range w.layers {
		bytes += w.layers[i].bytes()
	}
	return bytes
}

// Count returns the number of observations.
func (w *Window) Count() uint64 { return w.count }

// admit counts n more observations, and reports whether there are any and they fit.
func (w *Window) admit(n uint64) bool {
	if n == 0 || n > ddsketch.MaxCount-w.count {
		return false
	}
	w.count += n
	return true
}

// Add adds the observations of p, times factor, and returns the change in Bytes. It keeps nothing of p's arena.
func (w *Window) Add(p *Point, factor float64, o *Options) (grown int) {
	if !w.admit(p.Count) {
		return 0
	}
	var r resolution
	r.setTo(p, factor, o)
	if factor != 1 || math.IsNaN(p.Sum) {
		converted := *p
		converted.convert(&r, o)
		p = &converted
	}
	if l := w.find(&r); l != nil {
		before := l.bytes()
		l.add(p, o)
		return l.bytes() - before
	}
	before := w.Bytes()
	if l := w.newLayer(&r, o); l != nil {
		l.add(p, o)
	} else {
		w.overflowFor(o).addPoint(p, &r, o)
	}
	return w.Bytes() - before
}

// convert gives p a sum, and brings p and its resolution to the output's unit where that loses nothing.
func (p *Point) convert(r *resolution, o *Options) {
	p.Sum = p.Total()
	if r.factor != 1 && p.layout == nil && p.Scale >= o.Scale {
		if shifted := *p; shifted.shift(r.factor, o.Scale) {
			*p, *r = shifted, resolution{factor: 1, scale: o.Scale, shifted: true}
		}
	}
}

// HasRoom reports whether Add is sure to take no more memory. It is much slower than Add.
func (w *Window) HasRoom(p *Point, factor float64, o *Options) bool {
	if p.Count == 0 {
		return true
	}
	var r resolution
	r.setTo(p, factor, o)
	converted := *p
	converted.convert(&r, o)
	l := w.find(&r)
	return l != nil && l.hasRoom(&converted, o)
}

// AddValue adds a raw value weight times, and returns the change in Bytes. It ignores NaN and infinities.
func (w *Window) AddValue(v float64, weight uint64, o *Options) (grown int) {
	if !ddsketch.IsFinite(v) || !w.admit(weight) {
		return 0
	}
	own := resolution{factor: 1, scale: o.Scale}
	l := w.find(&own)
	if l == nil {
		grown -= w.Bytes()
		l = w.newLayer(&own, o)
		grown += w.Bytes()
	}
	grown -= l.buckets.Bytes()
	l.zero.include(thresholds{}, l.buckets.Count == 0)
	l.buckets.Add(v, weight, o.limit())
	return grown + l.buckets.Bytes()
}

// HasRoomForValue is HasRoom for AddValue.
func (w *Window) HasRoomForValue(v float64, weight uint64, o *Options) bool {
	l := w.find(&resolution{factor: 1, scale: o.Scale})
	return !ddsketch.IsFinite(v) || l != nil && l.buckets.HasRoomForValue(v, weight, o.limit())
}

// Merge adds the observations of other, and leaves other alone.
func (w *Window) Merge(other *Window, o *Options) {
	if !w.admit(other.count) {
		return
	}
	for from := range other.filled {
		l := w.find(&from.resolution)
		if l == nil {
			l = w.newLayer(&from.resolution, o)
		}
		if l != nil {
			l.merge(from, o)
		} else {
			w.overflowFor(o).addLayer(from, o)
		}
	}
	if other.overflow != nil {
		w.overflowFor(o).merge(other.overflow)
	}
}

// Reset empties w. It keeps the storage that was in use and lets go of the rest.
func (w *Window) Reset() {
	if w.count == 0 {
		*w = Window{}
		return
	}
	w.count, w.overflow = 0, nil
	if w.layers = slices.DeleteFunc(w.layers, isEmpty); len(w.layers) <= cap(w.layers)/4 {
		w.layers = slices.Clone(w.layers)
	}
	for i := range w.layers {
		w.layers[i].empty()
	}
}

func isEmpty(l packedLayer) bool { return l.buckets.Count == 0 }

// filled yields the layers that hold observations.
func (w *Window) filled(yield func(*packedLayer) bool) {
	for i := range w.layers {
		if l := &w.layers[i]; l.buckets.Count > 0 && !yield(l) {
			return
		}
	}
}

func (w *Window) find(r *resolution) *packedLayer {
	for i := range w.layers {
		if l := &w.layers[i]; l.same(r) {
			return l
		}
	}
	return nil
}

// newLayer returns nil if there is no room for one more.
func (w *Window) newLayer(r *resolution, o *Options) *packedLayer {
	at := len(w.layers)
	if own := (resolution{factor: 1, scale: o.Scale}); at >= maxLayers && *r != own {
		if at = slices.IndexFunc(w.layers, isEmpty); at < 0 {
			return nil
		}
	} else {
		w.layers = append(w.layers, packedLayer{})
	}
	w.layers[at].init(r)
	w.layers[at].ownsLayout = r.layout.claim()
	return &w.layers[at]
}

func (w *Window) overflowFor(o *Options) *overflowLayers {
	if w.overflow == nil {
		w.overflow = newOverflowLayers(o)
	}
	return w.overflow
}
