package histogram

import (
	"math"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

// overflowLayers holds, converted on arrival, the observations that a window has no
// layer for. Their buckets' edges are sketched too, so quantile bounds still hold.
type overflowLayers struct {
	estimate       estimate
	lowers, uppers edgeSketch
	scratch        layer
	limits         limits
}

// edgeSketch counts observations by one edge of their bucket.
type edgeSketch struct {
	finite   ddsketch.Sketch
	infinite uint64
}

func newOverflowLayers(o *Options) *overflowLayers {
	s := &overflowLayers{}
	s.estimate.reset(o)
	s.lowers.finite.Reset(o.Scale, o.BinLimit, ddsketch.CollapseUniform)
	s.uppers.finite.Reset(o.Scale, o.BinLimit, ddsketch.CollapseUniform)
	return s
}

func (s *overflowLayers) addPoint(p *Point, r *resolution, o *Options) {
	s.scratch.init(r, o)
	s.scratch.add(p)
	s.addLayer(&s.scratch)
}

func (s *overflowLayers) addLayer(l *layer) {
	s.estimate.addLayer(l)
	s.limits.reset()
	s.limits.addLayer(l)
	s.lowers.add(s.limits.lowers)
	s.uppers.add(s.limits.uppers)
}

func (s *overflowLayers) merge(other *overflowLayers) {
	s.estimate.merge(&other.estimate)
	s.lowers.merge(&other.lowers)
	s.uppers.merge(&other.uppers)
}

func (e *edgeSketch) add(edges []edge) {
	for _, edge := range edges {
		if math.IsInf(edge.value, 0) {
			e.infinite += edge.count
		} else {
			e.finite.Add(edge.value, edge.count)
		}
	}
}

func (e *edgeSketch) merge(other *edgeSketch) {
	e.finite.Merge(&other.finite.Histogram)
	e.infinite += other.infinite
}
