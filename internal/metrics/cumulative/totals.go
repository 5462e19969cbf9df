package cumulative

import (
	"math"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// totals is the point of a counter or a histogram that the next is measured from.
type totals struct {
	histogram histogram.Baseline
	// value has the bits of a counter's integer or float.
	value   uint64
	isFloat bool
}

func (t *totals) number() batch.Number {
	if t.isFloat {
		return batch.Number{Float: math.Float64frombits(t.value), IsFloat: true}
	}
	return batch.Number{Int: int64(t.value)}
}

func (t *totals) setNumber(n batch.Number) {
	if t.value, t.isFloat = uint64(n.Int), n.IsFloat; n.IsFloat {
		t.value = math.Float64bits(n.Float)
	}
}

// amount returns the count or the value. A stream has only one of the two.
func (t *totals) amount() float64 { return float64(t.histogram.Count()) + t.number().Value() }

func (t *totals) set(p *batch.Point, kind batch.Kind) {
	if kind == batch.Histogram {
		t.histogram.Set(p.Histogram)
	} else {
		t.setNumber(p.Number)
	}
}

// compare says how p relates to the totals, and changes neither.
func (t *totals) compare(p *batch.Point, kind batch.Kind) histogram.Step {
	switch {
	case kind == batch.Histogram:
		return t.histogram.Compare(p.Histogram)
	case p.Number.Minus(t.number()).Value() < 0:
		return histogram.Fell
	default:
		return histogram.Rose
	}
}

// advance is compare, but if p rose it takes p's totals, and rewrites p as the increase.
func (t *totals) advance(p *batch.Point, kind batch.Kind) histogram.Step {
	if kind == batch.Histogram {
		return t.histogram.Advance(p.Histogram)
	}
	rise := p.Number.Minus(t.number())
	if rise.Value() < 0 {
		return histogram.Fell
	}
	t.setNumber(p.Number)
	p.Number = rise
	return histogram.Rose
}

func (t *totals) encodeTotals(w *wire.Writer) {
	t.number().Encode(w)
	t.histogram.Encode(w)
}

func (t *totals) decodeTotals(r *wire.Reader, shared *histogram.Decoder) {
	t.setNumber(batch.DecodeNumber(r))
	t.histogram.Decode(r, shared)
}
