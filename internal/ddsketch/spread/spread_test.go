package spread

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
)

func spreadOf(sum float64, buckets ...ddsketch.Bin) *ddsketch.Sketch {
	var s ddsketch.Sketch
	s.Reset(6, 2048, ddsketch.CollapseUniform)
	new(Spreader).Into(&s, buckets, sum)
	s.Stats = ddsketch.Stats{Min: math.Inf(-1), Max: math.Inf(1), LooseMin: true, LooseMax: true}
	for bin := range s.Bins() {
		s.Count += bin.Count
	}
	return &s
}

func TestLogLogisticIsRecoveredAndCountsStayInTheirBuckets(t *testing.T) {
	const n = 1_000_000
	atOrUnder := func(v float64) uint64 { return uint64(n / (1 + 64/v*64/v)) }
	bounds := []float64{0, 4, 16, 32, 128, 512, math.Inf(1)}
	var buckets []ddsketch.Bin
	for i, upper := range bounds[1:] {
		buckets = append(buckets, ddsketch.Bin{Lower: bounds[i], Upper: upper, Count: atOrUnder(upper) - atOrUnder(bounds[i])})
	}
	s := spreadOf(0, buckets...)
	for _, bound := range bounds {
		assert.Equal(t, atOrUnder(bound), s.Rank(bound), bound)
	}
	for _, q := range []float64{0.001, 0.1, 0.5, 0.9, 0.97, 0.999} {
		assert.InEpsilon(t, 64*math.Sqrt(q/(1-q)), s.Quantile(q), 0.015, q)
	}
}

func TestBucketAcrossZeroIsSharedByLength(t *testing.T) {
	s := spreadOf(1, ddsketch.Bin{Lower: -1, Upper: 4, Count: 100})
	assert.Equal(t, []uint64{0, 20, 100}, []uint64{s.Rank(-1.02), s.Rank(0), s.Rank(4)})
}

func TestVastBucketsDoNotCoarsenTheSketch(t *testing.T) {
	s := spreadOf(7, ddsketch.Bin{Upper: 8, Count: 1000}, ddsketch.Bin{Lower: 8, Upper: math.MaxFloat64, Count: 1000})
	assert.EqualValues(t, 6, s.Scale)
	assert.InEpsilon(t, 7, spreadOf(63, ddsketch.Bin{Upper: math.Inf(1), Count: 9}).Quantile(0.5), 0.01)
}

func TestTheSumPlacesObservationsThatShareOneBucket(t *testing.T) {
	for mean, bucket := range map[float64]ddsketch.Bin{
		0.05: {Upper: 5},
		3:    {Upper: 5},
		40:   {Lower: 10, Upper: math.Inf(1)},
		120:  {Lower: 100, Upper: 250},
		220:  {Lower: 100, Upper: 250},
	} {
		bucket.Count = 100_000
		var sum float64
		for bin := range spreadOf(mean*100_000, bucket).Bins() {
			sum += bin.Upper * float64(bin.Count)
		}
		assert.InEpsilon(t, mean, sum/100_000, 0.03)
	}
}
