package histogram

import (
	"math"
	"reflect"
	"sync"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

var overflowBytes = int(reflect.TypeFor[overflowLayers]().Size())

// overflowLayers holds, converted on arrival, the observations that a window has no
// layer for. Their buckets' edges are sketched too, so quantile bounds still hold.
type overflowLayers struct {
	estimate       estimate
	lowers, uppers edgeSketch
}

// workspace is what converting one layer takes. It is too large to keep with each window.
type workspace struct {
	converter converter
	layer     layer
	limits    limits
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func borrowWorkspace() *workspace {
	w, _ := workspaces.Get().(*workspace)
	return w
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

// bytes returns the memory of s, which may be nil.
func (s *overflowLayers) bytes() int {
	if s == nil {
		return 0
	}
	return overflowBytes + s.estimate.sketch.Bytes() + s.lowers.finite.Bytes() + s.uppers.finite.Bytes()
}

func (s *overflowLayers) addPoint(p *Point, r *resolution, o *Options) {
	var l packedLayer
	l.init(r)
	l.add(p, o)
	s.addLayer(&l, o)
}

func (s *overflowLayers) addLayer(l *packedLayer, o *Options) {
	w := borrowWorkspace()
	defer workspaces.Put(w)
	w.layer.unpack(l, o)
	s.estimate.converter = &w.converter
	s.estimate.addLayer(&w.layer)
	s.estimate.converter = nil
	w.limits.reset()
	w.limits.addLayer(&w.layer)
	s.lowers.add(w.limits.lowers)
	s.uppers.add(w.limits.uppers)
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
