package histogram

import (
	"reflect"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

var (
	exponentialTotalBytes = int(reflect.TypeFor[ExponentialTotal]().Size())
	explicitTotalBytes    = int(reflect.TypeFor[ExplicitTotal]().Size())
)

// scaleChangeWindows is how many windows in a row must ask for a finer scale, or for a
// coarser one, before a cumulative series follows them.
const scaleChangeWindows = 5

// ExponentialTotal is a cumulative series of exponential histograms. Its scale
// never rises and its zero threshold never falls, unless it starts again:
// Prometheus reads either as a reset. The zero value is empty.
type ExponentialTotal struct {
	sketch ddsketch.Packed
	zero   thresholds
	// measured is the scale that the sources called for, which the range of the
	// values may have lowered since.
	measured int32
	// streak counts the windows in a row that asked for a finer scale or, if
	// negative, for a coarser one.
	streak int32
}

// NewExponentialTotal returns an empty total at the finest scale that it can have.
// PromQL works at the coarsest scale in a range, even that of a sample with no observations.
func NewExponentialTotal(o *Options) *ExponentialTotal {
	t := &ExponentialTotal{}
	t.sketch.Reset(o.Scale)
	return t
}

// Add adds a window. It reports whether the series has started again from this
// window, because its count was full or, if it mayRefine, to go finer. It then needs a new start time.
func (t *ExponentialTotal) Add(r *Result, o *Options, mayRefine bool) (restarted bool) {
	if r.Count() == 0 {
		return false
	}
	measured := r.estimated().measuredScale()
	if t.sketch.Count > 0 {
		t.vote(r, measured)
		restarted = mayRefine && t.streak >= scaleChangeWindows || !t.sketch.Fits(r.Count())
	}
	total := &r.total
	total.Reset(measured, o.MaxBuckets, ddsketch.CollapseUniform)
	if t.sketch.Count == 0 || restarted {
		t.measured, t.streak = measured, 0
	} else {
		t.sketch.Unpack(&total.Histogram)
	}
	if t.streak <= -scaleChangeWindows {
		total.Downscale(measured)
		t.measured, t.streak = measured, 0
	}
	// The options may have changed since the series was stored.
	total.Downscale(o.Scale)
	total.SetBinLimit(o.MaxBuckets)

	t.zero.include(r.estimated().zero, total.Count == 0)
	r.mergeInto(total)
	t.zero.unify(&total.Histogram)
	t.sketch.Pack(&total.Histogram)
	return restarted
}

func (t *ExponentialTotal) vote(r *Result, measured int32) {
	// Many windows span more than one does. Starting again for one step of
	// scale lost to that would soon have to be repeated.
	worthwhile := t.sketch.Scale() + 2
	if measured > t.measured {
		worthwhile--
	}
	switch {
	case measured < t.sketch.Scale():
		t.streak = min(t.streak, 0) - 1
	case measured >= worthwhile && r.emit().Scale >= worthwhile:
		t.streak = min(max(t.streak, 0)+1, scaleChangeWindows)
	default:
		t.streak = 0
	}
}

// Write sets the count, sum, min, max, scale and buckets of a new point.
func (t *ExponentialTotal) Write(dp pmetric.ExponentialHistogramDataPoint) {
	t.unpacked(func(h *ddsketch.Histogram) { writeExponential(dp, h, t.zero.widest) })
}

func (t *ExponentialTotal) unpacked(use func(*ddsketch.Histogram)) {
	w := borrowWorkspace()
	defer workspaces.Put(w)
	t.sketch.Unpack(&w.converter.rest)
	use(&w.converter.rest)
}

// Bytes returns the memory of t, which may be nil.
func (t *ExponentialTotal) Bytes() int {
	if t == nil {
		return 0
	}
	return exponentialTotalBytes + t.sketch.Bytes()
}

// WriteZero makes a new point the series' zero, in the layout that Write gives.
func (t *ExponentialTotal) WriteZero(dp pmetric.ExponentialHistogramDataPoint) {
	writeExponential(dp, &ddsketch.Histogram{Scale: t.sketch.Scale()}, t.zero.widest)
}

// Count returns the number of observations.
func (t *ExponentialTotal) Count() uint64 { return t.sketch.Count }

// Encode appends t.
func (t *ExponentialTotal) Encode(w *wire.Writer) {
	t.unpacked(func(h *ddsketch.Histogram) { h.Encode(w) })
	w.Float(t.zero.narrowest)
	w.Float(t.zero.widest)
	w.Int(int64(t.measured))
	w.Int(int64(t.streak))
}

// Decode reads what Encode wrote. On bad input it fails r and leaves t empty.
func (t *ExponentialTotal) Decode(r *wire.Reader) {
	var h ddsketch.Histogram
	h.Decode(r)
	t.sketch.Pack(&h)
	t.zero = thresholds{decodeThreshold(r), decodeThreshold(r)}
	t.measured, t.streak = int32(r.Int()), int32(r.Int())
	if !ddsketch.IsFinite(t.sketch.Sum) || t.streak < -scaleChangeWindows || t.streak > scaleChangeWindows {
		r.Fail()
	}
	if r.Err() != nil {
		*t = ExponentialTotal{}
	}
}

// ExplicitTotal is a cumulative series of explicit histograms. Every call must
// give the same bounds. The zero value is empty.
type ExplicitTotal struct {
	stats   ddsketch.Stats
	buckets ddsketch.Buckets
}

// Add adds a window. It reports whether the series has started again from this
// window because its count was full, and so needs a new start time.
func (t *ExplicitTotal) Add(r *Result, bounds []float64) (restarted bool) {
	if restarted = !t.stats.Fits(r.Count()); restarted {
		*t = ExplicitTotal{}
	}
	t.stats.Include(&r.stats)
	ddsketch.AddCounts(t.counts(bounds), r.explicitCounts(bounds))
	return restarted
}

func (t *ExplicitTotal) counts(bounds []float64) []uint64 {
	if t.buckets.Counts == nil {
		t.buckets.Counts = make([]uint64, len(bounds)+1)
	}
	return t.buckets.Counts
}

// Write sets the count, sum, min, max, bounds and buckets of a new point.
func (t *ExplicitTotal) Write(dp pmetric.HistogramDataPoint, bounds []float64) {
	writeExplicit(dp, &t.stats, bounds, t.counts(bounds))
}

// Count returns the number of observations.
func (t *ExplicitTotal) Count() uint64 { return t.stats.Count }

// Bytes returns the memory of t, which may be nil.
func (t *ExplicitTotal) Bytes() int {
	if t == nil {
		return 0
	}
	return explicitTotalBytes + 8*cap(t.buckets.Counts)
}

// Encode appends t, without its bounds.
func (t *ExplicitTotal) Encode(w *wire.Writer) {
	t.stats.Encode(w)
	t.buckets.Encode(w)
}

// Decode reads what Encode wrote. On bad input, or counts that do not fit bounds,
// it fails r and leaves t empty.
func (t *ExplicitTotal) Decode(r *wire.Reader, bounds []float64) {
	t.stats.Decode(r)
	if t.buckets.Decode(r) != t.stats.Count || !ddsketch.IsFinite(t.stats.Sum) || len(t.counts(bounds)) != len(bounds)+1 {
		r.Fail()
	}
	if r.Err() != nil {
		*t = ExplicitTotal{}
	}
}
