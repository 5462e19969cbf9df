package histogram

import (
	"math"
	"math/bits"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// Encode appends b: whether it is explicit, then its bounds, stats and buckets,
// or its zero threshold and exponential histogram.
func (b *Baseline) Encode(w *wire.Writer) {
	var scratch [160]uint64 // the SDKs' default limit
	p := b.unpack(scratch[:0])
	w.Bool(p.layout != nil)
	if p.layout == nil {
		w.Float(p.zeroThreshold)
		p.Encode(w)
		return
	}
	w.Len(len(p.layout.bounds))
	for _, bound := range p.layout.bounds {
		// Round numbers end in zero bytes, which a varint drops from the front.
		w.Uint(bits.ReverseBytes64(math.Float64bits(bound)))
	}
	p.Stats.Encode(w)
	p.Positive.Encode(w)
}

// Decoder lets decoded baselines share equal bounds. The zero value is ready.
type Decoder struct{ layouts layoutCache }

// Decode reads what Encode wrote. On bad input it fails r and leaves b empty.
func (b *Baseline) Decode(r *wire.Reader, shared *Decoder) {
	var p Point
	if explicit := r.Bool(); explicit {
		p.layout = shared.layouts.get(r.Len(), func(int) float64 { return math.Float64frombits(bits.ReverseBytes64(r.Uint())) })
		p.Stats.Decode(r)
		if p.Positive.Decode(r) != p.Count || p.layout == nil || p.Positive.Offset < 0 || int(p.Positive.Last()) > len(p.layout.bounds) {
			r.Fail()
		}
	} else {
		p.zeroThreshold = decodeThreshold(r)
		p.Decode(r)
	}
	if r.Err() != nil {
		p = Point{}
	}
	b.Set(&p)
}

func decodeThreshold(r *wire.Reader) float64 {
	threshold := r.Float()
	if !validThreshold(threshold) {
		r.Fail()
	}
	return threshold
}
