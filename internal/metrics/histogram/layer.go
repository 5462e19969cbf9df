package histogram

import (
	"math"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

// resolution is how a source measures: its bounds or its scale, and its unit.
type resolution struct {
	layout *layout
	factor float64
	scale  int32
	// shifted marks points that shift has brought to the output's unit.
	shifted bool
}

func (p *Point) resolution(factor float64, o *Options) resolution {
	if p.layout != nil {
		return resolution{layout: p.layout, factor: factor}
	}
	return resolution{factor: factor, scale: min(p.Scale, o.Scale)}
}

func (r *resolution) same(other *resolution) bool {
	return r.scale == other.scale && r.factor == other.factor && r.shifted == other.shifted && r.layout.same(other.layout)
}

// layer is the part of a window that was measured at one resolution.
type layer struct {
	resolution
	zero thresholds
	// sketch holds an exponential layer's observations, in the source's unit.
	// For an explicit layer it holds the pinned ones, in the output's: those
	// whose values are known, since they were a delta point's min or max.
	sketch ddsketch.Sketch
	unit   unit

	// The rest is for explicit layers. stats is in the source's unit and bounds in
	// the output's. counts has each bucket's count, and pinned how many of those are.
	stats          ddsketch.Stats
	counts, pinned []uint64
	bounds         []float64
}

// init makes l an empty layer of a resolution.
func (l *layer) init(r *resolution, o *Options) {
	*l = layer{resolution: *r, unit: unitOf(r.factor), sketch: l.sketch}
	if r.layout != nil {
		n := len(r.layout.bounds) + 1
		both := make([]uint64, 2*n)
		l.counts, l.pinned, l.bounds = both[:n], both[n:], l.unit.bounds(r.layout.bounds)
	}
	l.open(o)
}

// open readies an empty layer for use.
func (l *layer) open(o *Options) {
	if l.layout != nil {
		l.sketch.Reset(o.Scale, o.BinLimit, o.Collapse)
	} else {
		l.sketch.Reset(l.scale, o.BinLimit, o.Collapse)
	}
}

// empty forgets the observations and keeps the storage. Call open before reuse.
func (l *layer) empty() {
	l.stats, l.sketch.Stats = ddsketch.Stats{}, ddsketch.Stats{}
	clear(l.counts)
	clear(l.pinned)
}

// sourceStats returns the stats of all the layer's observations, in the source's unit.
func (l *layer) sourceStats() *ddsketch.Stats {
	if l.layout != nil {
		return &l.stats
	}
	return &l.sketch.Stats
}

// add adds a point of l's resolution that has a sum.
func (l *layer) add(p *Point) {
	if l.layout == nil {
		l.zero.include(thresholds{p.zeroThreshold, p.zeroThreshold}, l.sketch.Count == 0)
		l.sketch.Merge(&p.Histogram)
		return
	}
	l.stats.Include(&p.Stats)
	ddsketch.AddCounts(l.counts[p.Positive.Offset:], p.Positive.Counts)
	if len(l.bounds) == 0 {
		l.pin(0, p.Clamp(p.Sum/float64(p.Count)), p.Count)
		return
	}
	if p.cumulative {
		return
	}
	if !p.LooseMin {
		l.pin(p.Positive.Offset, p.Min, 1)
	}
	if !p.LooseMax && (p.Count > 1 || p.LooseMin) {
		l.pin(p.Positive.Last(), p.Max, 1)
	}
}

func (l *layer) pin(bucket int32, v float64, count uint64) {
	if bucket > 0 && v == l.layout.bounds[bucket-1] {
		v = math.Nextafter(v, math.MaxFloat64) // the sender's buckets hold their lower edge
	}
	l.pinned[bucket] += count
	l.sketch.Add(l.unit.value(v), count)
}

// merge adds a layer of the same resolution.
func (l *layer) merge(other *layer) {
	l.zero.include(other.zero, l.sketch.Count == 0)
	l.sketch.Merge(&other.sketch.Histogram)
	l.stats.Include(&other.stats)
	ddsketch.AddCounts(l.counts, other.counts)
	ddsketch.AddCounts(l.pinned, other.pinned)
}

// measuredScale returns the scale that the layer's observations count as measured at.
func (l *layer) measuredScale() int32 {
	if l.layout != nil {
		return l.layout.scale
	}
	return l.scale
}
