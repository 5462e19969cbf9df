package histogram

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// workload reads the i-th point of a series: 70 buckets at scales 3 to 6, or 16 explicit ones.
type workload func(r *Reader, p *Point, i int)

func workloads() map[string]workload {
	rng := rand.New(rand.NewPCG(1, 1))
	var exponentials [64]exponentialPoint
	var explicits [64]explicitPoint
	for i := range exponentials {
		counts, values := make([]uint64, 70), make([]float64, 300)
		for j := range counts {
			counts[j] = 1 + rng.Uint64N(20)
		}
		for j := range values {
			values[j] = 100 * math.Exp(1.5*rng.NormFloat64())
		}
		scale := int32(3 + i%4)
		exponentials[i], explicits[i] = exponential(scale, 6<<scale-rng.Int32N(40), counts...), explicitOf(otelBounds, values)
		exponentials[i].SetSum(1e5)
	}
	return map[string]workload{
		"exponential": func(r *Reader, p *Point, i int) { r.Exponential(p, exponentials[i%64]) },
		"explicit":    func(r *Reader, p *Point, i int) { r.Explicit(p, explicits[i%64]) },
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	for name, next := range workloads() {
		var r Reader
		var p Point
		var b Baseline
		var w, other Window
		var result Result
		assert.Zero(t, testing.AllocsPerRun(5, func() {
			for i := range 64 {
				r.Reset()
				next(&r, &p, i)
				w.Add(&p, 1, defaults)
				w.Add(&p, 0.001, defaults)
				w.AddValue(float64(i), 2, defaults)
				b.Advance(&p)
				p.Sum = math.NaN()
				w.Add(&p, 1, defaults)
			}
			other.Merge(&w, defaults)
			result.Resolve(&other, defaults)
			result.Quantile(0.5)
			w.Reset()
			other.Reset()
		}), name)
	}
}

func BenchmarkReadAndAdd(b *testing.B) {
	for name, next := range workloads() {
		b.Run(name, func(b *testing.B) {
			var r Reader
			var p Point
			var w Window
			for i := 0; b.Loop(); i++ {
				r.Reset()
				next(&r, &p, i)
				w.Add(&p, 1, defaults)
			}
		})
	}
}

func BenchmarkAdvance(b *testing.B) {
	for name, next := range workloads() {
		b.Run(name, func(b *testing.B) {
			var step, p Point
			var baseline Baseline
			next(new(Reader), &step, 0)
			counts := make([]uint64, len(step.Positive.Counts))
			for i := uint64(0); b.Loop(); i++ {
				times := i%500 + 1
				for j, n := range step.Positive.Counts {
					counts[j] = n * times
				}
				p = step
				p.Count, p.Positive.Counts = step.Count*times, counts
				baseline.Advance(&p)
			}
		})
	}
}

func BenchmarkFlush(b *testing.B) {
	for name, next := range workloads() {
		b.Run(name, func(b *testing.B) {
			var p Point
			var w Window
			var r Result
			for i := range 80 {
				next(new(Reader), &p, i)
				w.Add(&p, 1, defaults)
			}
			for b.Loop() {
				r.Resolve(&w, defaults)
				for _, q := range []float64{0.5, 0.9, 0.95, 0.99} {
					r.Quantile(q)
				}
				r.WriteExponential(pmetric.NewExponentialHistogramDataPoint())
			}
		})
	}
}
