package histogram

import (
	"math"
	"slices"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

// maxLayers is how many resolutions a window keeps apart, beside the sketch's own.
const maxLayers = 32

// Window is one series' observations in one window. The zero value is empty. It
// ignores whatever would take its count past ddsketch.MaxCount.
type Window struct {
	count  uint64
	layers []layer
	// overflow holds what came at resolutions past maxLayers.
	overflow *overflowLayers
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

// Add adds the observations of p, times factor. It keeps nothing of p's arena.
func (w *Window) Add(p *Point, factor float64, o *Options) {
	if !w.admit(p.Count) {
		return
	}
	if math.IsNaN(p.Sum) {
		estimated := *p
		estimated.Sum = p.estimateSum()
		p = &estimated
	}
	r := p.resolution(factor, o)
	if factor != 1 && p.layout == nil && p.Scale >= o.Scale {
		if converted := *p; converted.shift(factor, o.Scale) {
			p, r = &converted, resolution{factor: 1, scale: o.Scale, shifted: true}
		}
	}
	if l := w.layer(&r, o); l != nil {
		l.add(p)
	} else {
		w.overflowFor(o).addPoint(p, &r, o)
	}
}

// AddValue adds a raw value weight times. It ignores NaN and infinities.
func (w *Window) AddValue(v float64, weight uint64, o *Options) {
	if ddsketch.IsFinite(v) && w.admit(weight) {
		l := w.layer(&resolution{factor: 1, scale: o.Scale}, o)
		l.zero.include(thresholds{}, l.sketch.Count == 0)
		l.sketch.Add(v, weight)
	}
}

// Merge adds the observations of other, and leaves other alone.
func (w *Window) Merge(other *Window, o *Options) {
	if !w.admit(other.count) {
		return
	}
	for from := range other.filled {
		if l := w.layer(&from.resolution, o); l != nil {
			l.merge(from)
		} else {
			w.overflowFor(o).addLayer(from)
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
	w.layers = slices.DeleteFunc(w.layers, func(l layer) bool { return l.sourceStats().Count == 0 })
	for i := range w.layers {
		w.layers[i].empty()
	}
}

// filled yields the layers that hold observations.
func (w *Window) filled(yield func(*layer) bool) {
	for i := range w.layers {
		if l := &w.layers[i]; l.sourceStats().Count > 0 && !yield(l) {
			return
		}
	}
}

// layer returns the layer of a resolution, or nil if there is no room for one more.
func (w *Window) layer(r *resolution, o *Options) *layer {
	l := w.find(r)
	if l == nil {
		return w.newLayer(r, o)
	}
	if l.sourceStats().Count == 0 {
		l.open(o)
	}
	return l
}

func (w *Window) find(r *resolution) *layer {
	for i := range w.layers {
		if l := &w.layers[i]; l.same(r) {
			return l
		}
	}
	return nil
}

func (w *Window) newLayer(r *resolution, o *Options) *layer {
	at := len(w.layers)
	if own := (resolution{factor: 1, scale: o.Scale}); at >= maxLayers && *r != own {
		if at = slices.IndexFunc(w.layers, func(l layer) bool { return l.sourceStats().Count == 0 }); at < 0 {
			return nil
		}
	} else {
		w.layers = append(w.layers, layer{})
	}
	w.layers[at].init(r, o)
	return &w.layers[at]
}

func (w *Window) overflowFor(o *Options) *overflowLayers {
	if w.overflow == nil {
		w.overflow = newOverflowLayers(o)
	}
	return w.overflow
}
