package sketchconnector_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/testkit/exact"
	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
)

func TestQuantilesAreWithinOnePercent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	shapes := map[string]func() float64{
		"lognormal": func() float64 { return math.Exp(2*random.NormFloat64() - 3) },
		"pareto":    func() float64 { return 0.001 / (1 - random.Float64()) },
		"bimodal":   func() float64 { return []float64{0.002, 3}[random.IntN(2)] * (1 + random.Float64()/10) },
		"constant":  func() float64 { return 0.123 },
	}
	for _, name := range []string{"lognormal", "pareto", "bimodal", "constant"} {
		t.Run(name, func(t *testing.T) {
			withTraffic(t, func(t *testing.T, r *traffic) {
				seconds := make([]float64, 5000)
				for i := range seconds {
					duration := time.Duration(shapes[name]() * 1e9)
					r.span(duration, nil)
					seconds[i] = duration.Seconds()
				}
				slices.Sort(seconds)
				r.sendSpans(`merge: [{metrics: [span.duration], group_by: [],
  outputs: [exponential_histogram, quantiles, quantile_bounds], quantiles: [0, 0.01, 0.5, 0.9, 0.99, 0.999, 1]}]`, 1)

				points := r.flush()
				require.Len(t, points, 1+3*7)
				for _, p := range points {
					requireOnePercent(t, seconds, p)
				}
			})
		})
	}
}

// requireOnePercent checks a sketch, a quantile or one of its bounds against the sorted truth.
func requireOnePercent(t *testing.T, truth []float64, p scenario.Point) {
	const rounding = 1 + 1e-12
	if p.Name == "span.duration" {
		for _, b := range p.Buckets {
			require.Less(t, b.Upper/b.Lower, 1.02)
			require.Greater(t, truth[0]*rounding, b.Lower)
			require.LessOrEqual(t, truth[b.Count-1], b.Upper*rounding)
			truth = truth[b.Count:]
		}
		require.Empty(t, truth)
		return
	}
	q, err := strconv.ParseFloat(p.Attribute("quantile"), 64)
	require.NoError(t, err)
	exact := truth[exact.Rank(len(truth), q)]
	switch p.Name {
	case "span.duration.quantile":
		require.InEpsilon(t, exact, p.Number("value"), 0.01, p)
	case "span.duration.quantile.lower_bound":
		require.LessOrEqual(t, p.Number("value"), exact*rounding, p)
	default:
		require.GreaterOrEqual(t, p.Number("value")*rounding, exact, p)
	}
}

func TestSampledSpansStandForTheirAdjustedCount(t *testing.T) {
	withTraffic(t, func(_ *testing.T, r *traffic) {
		for _, state := range []string{"ot=th:c;rv:c0000000000000", "vendor=x,ot=rv:ffffffffffffff;th:8", "ot=th:0", "ot=th:nonsense", ""} {
			r.span(2*time.Second, attributes{"customer": "a"}).TraceState().FromRaw(state)
		}
		r.sendSpans(durationsOnly+"\ntop_k: [{name: top, metrics: [span.duration], attributes: [customer], weight: sum}]", 1)
		r.expect(`
			cumulative span.duration[s] count=9 sum=18
			gauge top[s]             {customer=a} value=18
			gauge top.lower_bound[s] {customer=a} value=18
			gauge top.total[s]        value=18
			gauge top.unlisted_max[s] value=0`)
	})
}

func TestAFractionalAdjustedCountIsUnbiased(t *testing.T) {
	withTraffic(t, func(_ *testing.T, r *traffic) {
		// Three quarters were kept, so each stands for 4/3. The count's deviation is 45.
		for range 9000 {
			r.span(time.Second, nil).TraceState().FromRaw("ot=th:4;rv:80000000000000")
		}
		r.sendSpans(durationsOnly, 1)
		r.expect("cumulative span.duration[s] count=11700~12300")
	})
}

func TestSampledRecordsStandForTheirAdjustedCountInOneSeries(t *testing.T) {
	withTraffic(t, func(_ *testing.T, r *traffic) {
		for i, threshold := range []string{"c", "c", "8"} {
			r.record(attributes{
				"route": "/", "sampling.threshold": threshold, "otelsketch.threshold": threshold, "sampling.randomness": fmt.Sprint("f000000000000", i),
			})
		}
		r.record(attributes{"route": "/"})
		r.sendLogs(`merge: [{metrics: [log.records], drop: ["service.*"]}]`, 1)
		r.expect("cumulative log.records[{record}] {route=/} value=11")
	})
}
