package histogram

import (
	"github.com/otelsketch/otelsketch/internal/ddsketch"
	"github.com/otelsketch/otelsketch/internal/platform/prefetch"
)

// Prefetch reads what Touches has to look at.
func (w *Window) Prefetch(warm *prefetch.Sink) {
	const usualLayers = 4
	for i := range min(len(w.layers), usualLayers) {
		l := &w.layers[i]
		warm.Value(int64(l.scale) + int64(l.sketch.Count) + int64(len(l.sketch.Positive.Counts)))
	}
}

// Touches returns the counts that adding p is about to change, for prefetching only.
func (w *Window) Touches(p *Point, factor float64, o *Options) []uint64 {
	r := p.resolution(factor, o)
	switch l := w.find(&r); {
	case l == nil:
		return nil
	case l.layout != nil:
		return l.counts
	case p.Scale < l.sketch.Scale:
		return nil
	default:
		shift := (p.Scale - l.sketch.Scale) & 31
		return stretch(&l.sketch.Positive, p.Positive.Offset>>shift, len(p.Positive.Counts)>>shift)
	}
}

// ValueTouches is Touches for AddValue.
func (w *Window) ValueTouches(v float64, o *Options) []uint64 {
	l := w.find(&resolution{factor: 1, scale: o.Scale})
	if l == nil || v <= 0 {
		return nil
	}
	return stretch(&l.sketch.Positive, ddsketch.Index(v, l.sketch.Scale), 1)
}

func stretch(b *ddsketch.Buckets, first int32, n int) []uint64 {
	at := int(first) - int(b.Offset)
	return b.Counts[min(max(at, 0), len(b.Counts)):min(max(at+n, 0), len(b.Counts))]
}

// Touches returns the words that Advance is about to change, for prefetching only.
func (b *Baseline) Touches() []uint16 { return b.words }
