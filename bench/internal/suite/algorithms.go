package suite

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	datadog "github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"
	"github.com/apache/datasketches-go/common"
	"github.com/apache/datasketches-go/frequencies"
	"github.com/stretchr/testify/require"
	boom "github.com/tylertreat/BoomFilters"

	"github.com/otelsketch/otelsketch/bench/internal/measure"
	"github.com/otelsketch/otelsketch/internal/ddsketch"
	"github.com/otelsketch/otelsketch/internal/topk"
)

const (
	accuracy = 0.01
	binLimit = 2048
	topK     = 100
)

func (s Suite) algorithms() []measure.Row {
	return []measure.Row{{Name: "Sketch add", Contenders: s.sketches}, {Name: "Top-100 add", Contenders: s.rankings}}
}

// library is a contender that adds all its items in one call, and does so in several laps.
func library(name string, times float64, items, laps int, start func(*testing.T) (add func(), finish func() (string, error))) measure.Contender {
	return measure.Contender{Name: name, Target: measure.Target{Time: times}, Run: func(t *testing.T) measure.Sample {
		return measure.CPU().Run(t, func(t *testing.T) measure.Trial {
			add, finish := start(t)
			return measure.Trial{Laps: slices.Values(slices.Repeat([]measure.Lap{{Work: add, Items: items}}, laps)), Finish: finish}
		})
	}}
}

func (s Suite) sketches() []measure.Contender {
	const laps = 50
	random := rand.New(rand.NewPCG(s.Seed, 0))
	values := make([]float64, 100_000/s.Shrink)
	for i := range values {
		values[i] = 0.05 * math.Exp(random.NormFloat64())
	}
	sorted := slices.Sorted(slices.Values(values))
	check := func(count float64, quantile func(float64) float64) error {
		if count != float64(laps*len(values)) {
			return fmt.Errorf("%d went in and %.0f came out", laps*len(values), count)
		}
		for _, q := range []float64{0.01, 0.5, 0.9, 0.99} {
			if exact := sorted[int(q*(count-1))/laps]; !(math.Abs(quantile(q)-exact) <= accuracy*exact) {
				return fmt.Errorf("quantile %g is %g, not %g", q, quantile(q), exact)
			}
		}
		return nil
	}

	peer := func(name string, times float64, grid mapping.IndexMapping, err error) measure.Contender {
		return library(name, times, len(values), laps, func(t *testing.T) (func(), func() (string, error)) {
			require.NoError(t, err)
			sketch := datadog.NewDDSketch(grid, store.NewCollapsingLowestDenseStore(binLimit), store.NewCollapsingLowestDenseStore(binLimit))
			add := func() {
				for _, v := range values {
					_ = sketch.Add(v) // A failure shows in the count.
				}
			}
			return add, func() (string, error) {
				return "", check(sketch.GetCount(), func(q float64) float64 {
					value, _ := sketch.GetValueAtQuantile(q) // NaN on failure.
					return value
				})
			}
		})
	}
	logarithmic, logarithmicErr := mapping.NewLogarithmicMapping(accuracy)
	cubic, cubicErr := mapping.NewCubicallyInterpolatedMapping(accuracy)
	return []measure.Contender{
		library(ourName, 0, len(values), laps, func(*testing.T) (func(), func() (string, error)) {
			var sketch ddsketch.Sketch
			sketch.Reset(ddsketch.ScaleFor(accuracy), binLimit, ddsketch.CollapseUniform)
			add := func() {
				for _, v := range values {
					sketch.Add(v, 1)
				}
			}
			return add, func() (string, error) { return "", check(float64(sketch.Count), sketch.Quantile) }
		}),
		peer("sketches-go, logarithmic", 4, logarithmic, logarithmicErr),
		peer("sketches-go, cubic", 2, cubic, cubicErr),
	}
}

// draws is a Zipf-distributed stream of keys, in both forms that libraries take.
type draws struct {
	texts  []string
	bytes  [][]byte
	counts map[string]int
}

func (s Suite) draw() draws {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(s.Seed, 0)), 1.1, 1, 1_000_000)
	d := draws{counts: map[string]int{}}
	for range max(50_000, 1_000_000/s.Shrink) {
		key := fmt.Sprintf("customer-%07d", zipf.Uint64())
		d.texts, d.bytes = append(d.texts, key), append(d.bytes, []byte(key))
		d.counts[key]++
	}
	return d
}

// recall checks that at least so many of the first topK items are truly among the heaviest.
func recall[Item any](d draws, least int, items []Item, key func(Item) string) (string, error) {
	counts := slices.SortedFunc(maps.Values(d.counts), func(a, b int) int { return cmp.Compare(b, a) })
	found := 0
	for _, item := range items[:min(topK, len(items))] {
		if d.counts[key(item)] >= counts[topK-1] {
			found++
		}
	}
	if found < least {
		return "", fmt.Errorf("it found %d of the top %d", found, topK)
	}
	return fmt.Sprintf("recall %d%%", 100*found/topK), nil
}

func (s Suite) rankings() []measure.Contender {
	const ourRecall, peerRecall = 99, 50
	d := s.draw()
	return []measure.Contender{
		library(ourName, 0, len(d.bytes), 1, func(*testing.T) (func(), func() (string, error)) {
			sketch := topk.New(topk.SizeFor(topK))
			add := func() {
				for _, key := range d.bytes {
					sketch.Add(key, 1)
				}
			}
			return add, func() (string, error) {
				items, _ := sketch.Top(topK)
				return recall(d, ourRecall, items, func(item topk.Item) string { return item.Key })
			}
		}),
		library("datasketches-go", 1.3, len(d.texts), 1, func(t *testing.T) (func(), func() (string, error)) {
			sketch, err := frequencies.NewFrequencyItemsSketchWithMaxMapSize[string](4096, common.ItemSketchStringHasher{}, common.ItemSketchStringSerDe{})
			require.NoError(t, err)
			add := func() {
				for _, key := range d.texts {
					_ = sketch.Update(key) // A failure shows in the recall.
				}
			}
			return add, func() (string, error) {
				items, err := sketch.GetFrequentItems(frequencies.ErrorTypeEnum.NoFalseNegatives)
				require.NoError(t, err)
				return recall(d, peerRecall, items, (*frequencies.RowItem[string]).GetItem)
			}
		}),
		library("BoomFilters", 6, len(d.bytes), 1, func(*testing.T) (func(), func() (string, error)) {
			sketch := boom.NewTopK(0.001, 0.01, topK)
			add := func() {
				for _, key := range d.bytes {
					sketch.Add(key)
				}
			}
			return add, func() (string, error) {
				return recall(d, peerRecall, sketch.Elements(), func(e *boom.Element) string { return string(e.Data) })
			}
		}),
	}
}
