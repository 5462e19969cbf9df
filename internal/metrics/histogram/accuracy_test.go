package histogram

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/testkit/dataset"
	"github.com/otelsketch/otelsketch/internal/testkit/exact"
)

// input is a set of latencies in milliseconds.
type input struct {
	name              string
	measured, heldOut bool
	values            []float64
}

func generatedInputs() []input {
	rng := rand.New(rand.NewPCG(1, 2))
	logNormal := func(median, sigma float64) float64 { return median * math.Exp(sigma*rng.NormFloat64()) }
	draw := func(name string, heldOut bool, next func() float64) input {
		in := input{name: name, heldOut: heldOut, values: make([]float64, 10000)}
		for i := range in.values {
			in.values[i] = next()
		}
		return in
	}
	return []input{
		draw("Log-normal", false, func() float64 { return logNormal(80, 0.8) }),
		draw("Exponential", false, func() float64 { return 120 * rng.ExpFloat64() }),
		draw("Pareto", false, func() float64 { return 20 * math.Exp(rng.ExpFloat64()/1.5) }),
		draw("Two modes", false, func() float64 { return logNormal([]float64{15, 15, 15, 15, 400}[rng.IntN(5)], 0.4) }),
		draw("Gamma", true, func() float64 { return 40 * (rng.ExpFloat64() + rng.ExpFloat64() + rng.ExpFloat64()) }),
		draw("Weibull", true, func() float64 { return 90 * math.Pow(rng.ExpFloat64(), 1/0.7) }),
		draw("Log-logistic", true, func() float64 { return 60 * math.Sqrt(rng.ExpFloat64()/rng.ExpFloat64()) }),
		draw("Three modes", true, func() float64 { return logNormal([]float64{8, 8, 8, 70, 70, 70, 900}[rng.IntN(7)], 0.35) }),
	}
}

func realInputs(t *testing.T) []input {
	load := func(name string, heldOut bool, file, heading string) input {
		return input{name: name, measured: true, heldOut: heldOut, values: dataset.Numbers(t, dataset.Column(t, file, heading))}
	}
	return []input{
		load("Online Boutique spans", false, "boutique_spans", "duration_ms"),
		load("JMeter requests", false, "jmeter_http", "duration_ms"),
		load("LLMPerf durations", true, "llmperf", "duration_ms"),
		load("LLMPerf first token", true, "llmperf", "ttft_ms"),
	}
}

// The ways to the same quantile, which are the columns of the table.
const (
	linear = iota
	bucketsOnly
	pointsOf100
	pointsOf5
	methods
)

// meanErrors returns each method's mean relative error over the inputs, at
// several scalings, with both default sets of bounds.
func meanErrors(t *testing.T, in input) (mean [methods]float64) {
	quantiles, scalings := []float64{0.5, 0.75, 0.9, 0.95, 0.99}, []float64{0.3, 0.55, 1, 1.7, 3}
	cases := float64(2 * len(quantiles) * len(scalings))
	for _, scaling := range scalings {
		for _, sdk := range []struct {
			bounds []float64
			unit   float64
		}{{otelBounds, 1}, {prometheusBounds, 0.001}} {
			values := make([]float64, len(in.values))
			for i, v := range in.values {
				values[i] = v * scaling * sdk.unit
			}
			counts := exact.Buckets(sdk.bounds, values)
			scraped := explicit(sdk.bounds, counts...)
			scraped.SetSum(sumOf(values))
			deltas := func(size int) *Result {
				var w Window
				var r Reader
				var p Point
				for chunk := range slices.Chunk(values, size) {
					require.Zero(t, r.Explicit(&p, explicitOf(sdk.bounds, chunk)))
					w.Add(&p, 1, defaults)
				}
				return resolve(&w, defaults)
			}
			estimates := [methods]func(float64) float64{
				func(q float64) float64 { return exact.Interpolate(sdk.bounds, counts, q) },
				merged(read(t, scraped)).Quantile, deltas(100).Quantile, deltas(5).Quantile,
			}
			slices.Sort(values)
			for _, q := range quantiles {
				for m, estimate := range estimates {
					mean[m] += math.Abs(estimate(q)/exactQuantile(values, q)-1) / cases
				}
			}
		}
	}
	return mean
}

// TestAccuracyTable computes the table of docs/accuracy.md, and checks that the page has it.
func TestAccuracyTable(t *testing.T) {
	inputs := append(realInputs(t), generatedInputs()...)
	var table strings.Builder
	row := func(name string, e [methods]float64) {
		fmt.Fprintf(&table, "| %s | %.1f%% | %.1f%% | %.1f%% | %.1f%% |\n", name, 100*e[0], 100*e[1], 100*e[2], 100*e[3])
	}
	errors := make([][methods]float64, len(inputs))
	for i, in := range inputs {
		if errors[i] = meanErrors(t, in); in.heldOut {
			in.name += " (held out)"
		}
		row(in.name, errors[i])
	}
	group := func(name string, member func(input) bool) (mean [methods]float64) {
		var n float64
		for i, in := range inputs {
			if member(in) {
				n++
				for m := range mean {
					mean[m] += (errors[i][m] - mean[m]) / n
				}
			}
		}
		row("**"+name+"**", mean)
		return mean
	}
	measured := group("Real latencies", func(in input) bool { return in.measured })
	group("Held out", func(in input) bool { return in.heldOut })
	all := group("All", func(input) bool { return true })
	t.Log("\n" + table.String())

	for m := bucketsOnly; m < methods; m++ {
		assert.LessOrEqual(t, measured[m], measured[linear]/2, "real latencies, column %d", m)
		assert.LessOrEqual(t, all[m], all[linear]/3, "all inputs, column %d", m)
	}
	page, err := os.ReadFile("../../../docs/accuracy.md")
	require.NoError(t, err)
	assert.Contains(t, string(page), table.String())
}

func TestSpreadingBeatsInterpolationOnGeneratedInputs(t *testing.T) {
	var total [methods]float64
	for _, in := range generatedInputs() {
		in.values = in.values[:2000]
		for m, e := range meanErrors(t, in) {
			total[m] += e
		}
	}
	for m := bucketsOnly; m < methods; m++ {
		assert.LessOrEqual(t, total[m], total[linear]/3, "column %d", m)
	}
}

func TestFineSourcesKeepOnePercentOnRealData(t *testing.T) {
	for _, in := range realInputs(t) {
		for factor, accuracy := range map[float64]float64{1: 0.00542, 0.001: 0.0082, 1e-9: 0.00542} {
			var w Window
			for chunk := range slices.Chunk(in.values, 200) {
				w.Add(read(t, exponentialOf(6, chunk)), factor, defaults)
			}
			r, sorted := resolve(&w, defaults), slices.Sorted(slices.Values(in.values))
			for percent := 1.0; percent < 100; percent++ {
				q := percent / 100
				if want := exactQuantile(sorted, q) * factor; want > 0 {
					require.InEpsilon(t, want, r.Quantile(q), accuracy, "%s, factor %v, q %v", in.name, factor, q)
				}
			}
		}
	}
}
