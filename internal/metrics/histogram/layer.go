package histogram

import (
	"slices"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

// resolution is how a source measures: its bounds or its scale, and its unit.
type resolution struct {
	layout *layout
	factor float64
	scale  int32
	// shifted marks points that shift has brought to the output's unit.
	shifted bool
	// ownsLayout is no part of the resolution, but fits here for free: a packedLayer with it counts its layout's bytes.
	ownsLayout bool
}

// setTo makes r, which is zero, the resolution of a point. Returning one would cost a copy, on the path of every point.
func (r *resolution) setTo(p *Point, factor float64, o *Options) {
	if r.layout, r.factor = p.layout, factor; p.layout == nil {
		r.scale = min(p.Scale, o.Scale)
	}
}

func (r *resolution) same(other *resolution) bool {
	return r.scale == other.scale && r.factor == other.factor && r.shifted == other.shifted && r.layout.same(other.layout)
}

// layer is a packedLayer unpacked, for reading.
type layer struct {
	resolution
	zero thresholds
	// sketch holds an exponential layer's observations, in the source's unit.
	// For an explicit layer it holds the pinned ones, in the output's.
	sketch ddsketch.Sketch
	unit   unit

	// The rest is for explicit layers. stats is in the source's unit and bounds in
	// the output's. counts has each bucket's count, and pinned how many of those are.
	stats          ddsketch.Stats
	counts, pinned []uint64
	bounds         []float64
}

// unpack makes l a copy of from, in l's own storage.
func (l *layer) unpack(from *packedLayer, o *Options) {
	if !l.same(&from.resolution) {
		l.resolution, l.unit = from.resolution, unitOf(from.factor)
		if l.layout != nil {
			l.bounds = l.unit.bounds(l.layout.bounds)
		}
	}
	l.zero = from.zero
	l.sketch.Reset(o.Scale, o.BinLimit, o.Collapse)
	from.buckets.Unpack(&l.sketch.Histogram)
	if l.layout == nil {
		return
	}
	l.stats, l.counts = l.sketch.Stats, l.byPosition(l.counts)
	l.sketch.Reset(o.Scale, o.BinLimit, o.Collapse)
	if from.pins != nil {
		from.pins.buckets.Unpack(&l.sketch.Histogram)
	}
	if l.pinned = l.byPosition(l.pinned); from.pins != nil {
		from.pins.values.Unpack(&l.sketch.Histogram)
	}
}

// byPosition returns the sketch's counts as those of all the explicit buckets, in the storage of counts.
func (l *layer) byPosition(counts []uint64) []uint64 {
	counts = slices.Grow(counts[:0], len(l.bounds)+1)[:len(l.bounds)+1]
	clear(counts)
	if filled := &l.sketch.Positive; len(filled.Counts) > 0 {
		copy(counts[filled.Offset:], filled.Counts)
	}
	return counts
}

// outputStats returns the stats of all the layer's observations, in the output's unit.
func (l *layer) outputStats() ddsketch.Stats {
	if l.layout != nil {
		return l.unit.stats(l.stats)
	}
	return l.unit.stats(l.sketch.Stats)
}

// measuredScale returns the scale that the layer's observations count as measured at.
func (l *layer) measuredScale() int32 {
	if l.layout != nil {
		return l.layout.scale
	}
	return l.scale
}
