package ddsketch

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

func encoded(h *Histogram) (w wire.Writer) {
	h.Encode(&w)
	return w
}

func TestPackedEqualsSketch(t *testing.T) {
	hadRoom := 0
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 1))
		limit := Limit{6 << rng.IntN(8), Collapse(rng.IntN(3))}
		spread, signs, weightBits := 4*rng.Float64(), 1+rng.IntN(3), 1+rng.IntN(50)
		draw := func() (float64, uint64) {
			return []float64{1, -1, 0}[rng.IntN(signs)] * math.Exp(spread*rng.NormFloat64()), rng.Uint64N(2 << rng.IntN(weightBits))
		}
		var want, part Sketch
		var got, packedPart Packed
		var unpacked Histogram
		for step := range 150 {
			if step%50 == 0 {
				want.Reset(4, limit.Bins, limit.Collapse)
				got.Reset(4)
			}
			part.Reset(4+int32(rng.NormFloat64()/2), 64, CollapseUniform)
			for range rng.IntN(40) {
				part.Add(draw())
			}
			before, hasRoom := got.Bytes(), false
			switch v, weight := draw(); rng.IntN(3) {
			case 0:
				hasRoom = got.HasRoomForValue(v, weight, limit)
				want.Add(v, weight)
				got.Add(v, weight, limit)
			case 1:
				hasRoom = got.HasRoom(&part.Histogram, limit)
				want.Merge(&part.Histogram)
				got.Merge(&part.Histogram, limit)
			default:
				want.Merge(&part.Histogram)
				packedPart.Pack(&part.Histogram)
				got.MergePacked(&packedPart, limit)
			}
			got.Unpack(&unpacked)
			require.Equal(t, encoded(&want.Histogram), encoded(&unpacked), "seed %d, step %d", seed, step)
			if hasRoom {
				hadRoom++
				require.Equal(t, before, got.Bytes(), "seed %d, step %d", seed, step)
			}
		}
	}
	assert.Greater(t, hadRoom, 5000)
}

func TestCountersAreAsWideAsTheLargestNeeds(t *testing.T) {
	for largest, width := range map[uint64]int{255: 1, 256: 2, 1<<16 - 1: 2, 1 << 16: 4, 1<<32 - 1: 4, 1 << 32: 8} {
		h := Histogram{Stats: Stats{Count: largest}, Positive: Buckets{Counts: make([]uint64, 128)}}
		h.Positive.Counts[77] = largest
		var p Packed
		p.Merge(&h, Limit{Bins: 128})
		assert.Equal(t, 128*width, p.Bytes(), largest)
	}
}
