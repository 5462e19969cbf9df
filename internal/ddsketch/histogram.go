package ddsketch

import (
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Histogram is observations counted on the grid: the content of a Sketch, and
// of an OpenTelemetry exponential histogram. Count is the total of the buckets.
type Histogram struct {
	Stats
	Scale int32
	Zero  uint64
	// Both sides are indexed by magnitude.
	Positive, Negative Buckets
}

// Downscale lowers the scale, in place. A higher scale changes nothing.
func (h *Histogram) Downscale(scale int32) {
	if scale < h.Scale {
		h.Positive.Downscale(h.Scale - scale)
		h.Negative.Downscale(h.Scale - scale)
		h.Scale = scale
	}
}

// WidenZero counts as zeros the magnitudes up to a positive threshold, and the
// rest of the bucket that it lies in. It returns that bucket's upper edge.
func (h *Histogram) WidenZero(threshold float64) float64 {
	first := Index(threshold, h.Scale) + 1
	h.Zero += h.Positive.CutBelow(first) + h.Negative.CutBelow(first)
	return Edge(first, h.Scale)
}

// CopyFrom makes h a copy of other, in h's own storage.
func (h *Histogram) CopyFrom(other *Histogram) {
	h.Stats, h.Scale, h.Zero = other.Stats, other.Scale, other.Zero
	h.Positive = Buckets{other.Positive.Offset, append(h.Positive.Counts[:0], other.Positive.Counts...)}
	h.Negative = Buckets{other.Negative.Offset, append(h.Negative.Counts[:0], other.Negative.Counts...)}
}

// Encode appends h.
func (h *Histogram) Encode(w *wire.Writer) {
	h.Stats.Encode(w)
	w.Int(int64(h.Scale))
	w.Uint(h.Zero)
	h.Positive.Encode(w)
	h.Negative.Encode(w)
}

// Decode reads what Encode wrote, and fails r unless it agrees with itself.
func (h *Histogram) Decode(r *wire.Reader) {
	h.Stats.Decode(r)
	scale := r.Int()
	h.Scale, h.Zero = int32(scale), r.Uint()
	inBuckets := h.Positive.Decode(r) + h.Negative.Decode(r)
	both := h.Positive.span().union(h.Negative.span())
	if scale < MinScale || scale > MaxScale || h.Zero > h.Count || h.Count-h.Zero != inBuckets ||
		!Holds(int64(both.first), int64(both.last), h.Scale) {
		r.Fail()
	}
	if r.Err() != nil {
		*h = Histogram{}
	}
}

// Bytes returns the memory that h refers to.
func (h *Histogram) Bytes() int { return 8 * (cap(h.Positive.Counts) + cap(h.Negative.Counts)) }
