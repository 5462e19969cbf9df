package spread

import (
	"math"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

// Positions are bucket indexes at ddsketch.MaxScale: logarithms, in effect.
const (
	octave = 1 << ddsketch.MaxScale
	// piece is the width within which observations are shared evenly.
	piece     = octave / 8
	maxPieces = 32
	// tail is how far an open bucket reaches, and an outer bucket wider than
	// vast counts as open: its far edge says nothing of the data.
	tail = 10 * octave
	vast = 20 * octave
	// huge is where the upper edge of a vast bucket stands for infinity.
	huge = 1 << 30
	// nat is the width of a factor of e.
	nat = octave / math.Ln2
)

// segment is one bucket's stretch of the curve.
type segment struct {
	first, last          int32
	count                uint64
	openBelow, openAbove bool
	// mean is that of its observations if the sum tells it, and otherwise 0.
	mean float64
	// from and to are the logits of the running total at the two edges, and
	// slopeFrom and slopeTo the curve's slopes there.
	from, to, slopeFrom, slopeTo float64
}

func (g *segment) width() float64  { return float64(g.last - g.first + 1) }
func (g *segment) secant() float64 { return (g.to - g.from) / g.width() }

// curve is a monotone cubic through the logit of the running total, against the
// logarithm of the magnitude. Latencies lie close to a straight line there.
type curve struct {
	segments []segment
	parts    []part
}

// part is observations to be shared evenly among the positions from first to last.
type part struct {
	first, last int32
	count       uint64
}

func (c *curve) spread(dst *ddsketch.Sketch, negative bool, buckets []ddsketch.Bin, sum float64) {
	if len(buckets) == 0 {
		return
	}
	c.place(buckets)
	c.aim(sum)
	c.fit()
	c.parts = c.parts[:0]
	for i := range c.segments {
		c.parts = c.segments[i].appendParts(c.parts)
	}
	// With both ends in first, dst grows no further.
	last := len(c.parts) - 1
	c.parts[0], c.parts[last] = c.parts[last], c.parts[0]
	c.parts[min(1, last)], c.parts[last] = c.parts[last], c.parts[min(1, last)]
	for _, p := range c.parts {
		dst.AddEvenly(negative, p.first, p.last, p.count)
	}
}

// place gives each bucket its positions.
func (c *curve) place(buckets []ddsketch.Bin) {
	c.segments = c.segments[:0]
	for i, b := range buckets {
		g := segment{count: b.Count, last: position(b.Upper)}
		g.first = min(position(math.Nextafter(b.Lower, math.Inf(1))), g.last)
		if g.last-g.first > vast {
			g.openBelow = i == 0 && b.Lower < 1
			g.openAbove = i == len(buckets)-1 && b.Upper > huge
		}
		switch {
		case g.openBelow && g.openAbove: // only the sum can place it
		case g.openBelow:
			g.first = g.last - tail
		case g.openAbove:
			g.last = g.first + tail
		}
		c.segments = append(c.segments, g)
	}
}

func position(magnitude float64) int32 {
	return ddsketch.Index(min(max(magnitude, math.SmallestNonzeroFloat64), math.MaxFloat64), ddsketch.MaxScale)
}

func (c *curve) fit() {
	var below, above uint64
	for i := range c.segments {
		above += c.segments[i].count
	}
	logit := func() float64 { return math.Log((float64(below) + 0.5) / (float64(above) + 0.5)) }
	z := logit()
	for i := range c.segments {
		g := &c.segments[i]
		below, above = below+g.count, above-g.count
		g.from, g.to = z, logit()
		z = g.to
		g.slopeFrom, g.slopeTo = g.secant(), g.secant()
	}
	for i := 1; i < len(c.segments); i++ {
		left, right := &c.segments[i-1], &c.segments[i]
		a, b := left.secant(), right.secant()
		switch {
		case right.first > left.last+1:
			left.slopeTo, right.slopeFrom = 0, 0
		case left.openBelow:
			left.slopeTo = b
		case right.openAbove:
		default:
			wa, wb := 2*right.width()+left.width(), right.width()+2*left.width()
			left.slopeTo = (wa + wb) / (wa/a + wb/b)
			right.slopeFrom = left.slopeTo
		}
	}
}

// appendParts shares the segment's observations among its pieces.
func (g *segment) appendParts(parts []part) []part {
	if g.last-g.first < piece {
		return append(parts, part{g.first, g.last, g.count})
	}
	stride := int32(piece)
	for g.last-g.first > stride*maxPieces {
		stride *= 2
	}
	// The heights come first, since no one of them waits for another.
	var scratch [maxPieces + 2]float64
	start := g.first & -stride
	heights, low := scratch[:(g.last-start)/stride+1], g.height(0)
	for i := range heights {
		heights[i] = g.height(float64(min(start+int32(i+1)*stride, g.last+1)-g.first)) - low
	}
	if g.mean > 0 {
		g.tilt(heights, start, stride)
	}

	perHeight, placed := 1/heights[len(heights)-1], uint64(0)
	for i, height := range heights {
		upTo := portion(g.count, height*perHeight)
		if i == len(heights)-1 {
			upTo = g.count
		}
		if upTo > placed {
			first, last := g.piece(start+int32(i)*stride, stride)
			parts, placed = append(parts, part{first, last, upTo - placed}), upTo
		}
	}
	return parts
}

// piece returns the segment's positions among stride of them from first.
func (g *segment) piece(first, stride int32) (int32, int32) {
	return max(first, g.first), min(first+stride-1, g.last)
}

// height returns the running total at x from the lower edge, on a scale of its own.
func (g *segment) height(x float64) float64 {
	w := g.width()
	switch {
	case g.openAbove:
		return -math.Exp(-2 * x / nat)
	case g.openBelow:
		return sigmoid(g.to - (w-x)*max(g.slopeTo, 1/nat))
	}
	t, rise := x/w, g.to-g.from
	a, b := g.slopeFrom*w-rise, rise-g.slopeTo*w
	return sigmoid(g.from + t*(rise+(1-t)*(a*(1-t)+b*t)))
}

func sigmoid(z float64) float64 { return 1 / (1 + math.Exp(-z)) }
