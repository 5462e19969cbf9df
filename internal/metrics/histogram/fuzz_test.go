package histogram

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/ddsketch"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// script turns a fuzzer's bytes into points that are mostly valid and often extreme.
type script []byte

func (s *script) next() (b int) {
	if len(*s) > 0 {
		b, *s = int((*s)[0]), (*s)[1:]
	}
	return b
}

func pick[T any](s *script, from ...T) T { return from[s.next()%len(from)] }

func (s *script) float() float64 {
	v := pick(s, 0, 1, 5, 0.001, 1e-300, 5e-324, 1e300, math.MaxFloat64, inf, math.NaN(), float64(s.next()))
	return v * pick(s, 1.0, 1, -1)
}

func (s *script) counts(n int) (counts []uint64) {
	for range n {
		counts = append(counts, pick[uint64](s, 0, 0, 1, 1, 2, 100, 100, 1<<33, 1<<51, uint64(s.next())<<56))
	}
	return counts
}

func (s *script) read(r *Reader, p *Point) refusal.Reason {
	if s.next()%2 == 0 {
		bounds := make([]float64, s.next()%4)
		for i := range bounds {
			bounds[i] = s.float()
		}
		return r.Explicit(p, with(explicit(bounds, s.counts(len(bounds)+pick(s, 1, 1, 1, 0))...), s.float(), s.float(), s.float()))
	}
	offset := func() int32 { return pick[int32](s, 0, -1, -2, 7, 1020, -1075, 65500, math.MaxInt32-2, math.MinInt32) }
	dp := exponential(pick[int32](s, 0, 3, 6, 20, 30, -4, -10, 99), offset(), s.counts(s.next()%5)...)
	dp.Negative().SetOffset(offset())
	dp.Negative().BucketCounts().FromRaw(s.counts(s.next() % 3))
	dp.SetZeroCount(s.counts(1)[0])
	dp.SetZeroThreshold(pick(s, 0, 0, s.float()))
	return r.Exponential(p, with(dp, s.float(), s.float(), s.float()))
}

func FuzzPointsToOutput(f *testing.F) {
	for seed := range 100 {
		data := make([]byte, 120)
		for i := range data {
			data[i] = byte((seed*31 + i + 1) * (seed + 7*i + 3) * (i*i + seed) % 251)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s := script(data[:min(len(data), 400)])
		o := &Options{Scale: pick[int32](&s, 6, 0, 10), BinLimit: pick(&s, 2048, 16), MaxBuckets: 16, Collapse: ddsketch.Collapse(s.next() % 3)}
		var r Reader
		var b Baseline
		var w Window
		var total ExponentialTotal
		var count uint64
		for len(s) > 0 {
			var p Point
			if s.read(&r, &p) != refusal.None {
				continue
			}
			if s.next()%2 == 0 {
				b.Advance(&p)
				b = storedAgain(t, &b)
			}
			count += p.Count
			w.Add(&p, pick(&s, 1, 1, 0.001, 1e9), o)
			requireSound(t, resolve(&w, o), count, &total, o)
		}
	})
}

// requireSound checks that all output of r agrees with itself and is valid input.
func requireSound(t *testing.T, r *Result, count uint64, total *ExponentialTotal, o *Options) {
	total.Add(r, o, true)
	cumulative := pmetric.NewExponentialHistogramDataPoint()
	total.Write(cumulative)
	for _, dp := range []exponentialPoint{written(r), cumulative} {
		require.Equal(t, dp.Count(), bucketTotal(dp))
		require.True(t, ddsketch.IsFinite(dp.Sum()) && ddsketch.IsFinite(dp.Min()) && ddsketch.IsFinite(dp.Max()))
		require.LessOrEqual(t, dp.Positive().BucketCounts().Len()+dp.Negative().BucketCounts().Len(), o.MaxBuckets)
		if dp.Count() <= maxPointCount {
			read(t, dp)
		}
	}
	require.Equal(t, count, r.Count())
	require.Equal(t, count, sumOf(writtenExplicit(r, r.DefaultBounds())))
	for q := 0.0; q <= 1 && count > 0; q += 0.25 {
		v := r.Quantile(q)
		lower, upper := r.QuantileBounds(q)
		require.True(t, ddsketch.IsFinite(v) && lower <= v && v <= upper, "q %v: %v is outside %v to %v", q, v, lower, upper)
	}
}

func storedAgain(t *testing.T, b *Baseline) (decoded Baseline) {
	var w wire.Writer
	b.Encode(&w)
	r := wire.NewReader(w)
	decoded.Decode(r, new(Decoder))
	require.NoError(t, r.Err())
	require.False(t, r.More())
	return decoded
}

func FuzzDecoders(f *testing.F) {
	values := []float64{-3, 0, 1, 7, 7, 90}
	for _, p := range []*Point{read(f, explicitOf(otelBounds, values)), read(f, exponentialOf(1, values))} {
		var b Baseline
		var exponentialTotal ExponentialTotal
		var explicitTotal ExplicitTotal
		b.Set(p)
		exponentialTotal.Add(merged(p), defaults, true)
		explicitTotal.Add(merged(p), otelBounds)
		for _, encode := range []func(*wire.Writer){b.Encode, exponentialTotal.Encode, explicitTotal.Encode} {
			var w wire.Writer
			encode(&w)
			f.Add([]byte(w))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var total ExponentialTotal
		total.Decode(wire.NewReader(data))
		more := append([]float64{2, 500}, values...)
		for _, p := range []*Point{read(t, explicitOf(otelBounds, more)), read(t, exponentialOf(1, more))} {
			var b Baseline
			b.Decode(wire.NewReader(data), new(Decoder))
			b.Advance(p)
			requireSound(t, merged(p), p.Count, &total, defaults)

			var explicitTotal ExplicitTotal
			explicitTotal.Decode(wire.NewReader(data), otelBounds)
			explicitTotal.Add(merged(p), otelBounds)
			dp := pmetric.NewHistogramDataPoint()
			explicitTotal.Write(dp, otelBounds)
			require.Equal(t, dp.Count(), sumOf(dp.BucketCounts().AsRaw()))
		}
	})
}
