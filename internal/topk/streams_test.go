package topk

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/testkit/dataset"
)

// zipf draws keys from a million, that of rank r in proportion to r^-exponent.
// Unlike the standard library's, it allows exponents of 1 and less.
type zipf []float64

func newZipf(exponent float64) zipf {
	cumulative, sum := make(zipf, 1_000_000), 0.0
	for i := range cumulative {
		sum += math.Exp(-exponent * math.Log(float64(i+1)))
		cumulative[i] = sum
	}
	return cumulative
}

func (z zipf) draw(rng *rand.Rand, n int) [][]byte {
	keys := make([][]byte, n)
	text := make([]byte, 0, n*len("customer-999999"))
	for i := range keys {
		rank, _ := slices.BinarySearch(z, rng.Float64()*z[len(z)-1])
		start := len(text)
		text = strconv.AppendInt(append(text, "customer-"...), int64(rank), 10)
		keys[i] = text[start:]
	}
	return keys
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// truth holds exact weights.
type truth map[string]float64

func count(keys [][]byte) truth {
	exact := truth{}
	for _, key := range keys {
		exact[string(key)]++
	}
	return exact
}

// recall is the share of keys that are in a true top list of that length. Any of the keys that tie for
// the last place will do.
func (exact truth) recall(keys []string) float64 {
	k := len(keys)
	weights := slices.Sorted(maps.Values(exact))
	last := weights[len(weights)-k]
	firstAbove, _ := slices.BinarySearch(weights, math.Nextafter(last, math.Inf(1)))
	var above, tied int
	for _, key := range keys {
		if exact[key] > last {
			above++
		} else if exact[key] == last {
			tied++
		}
	}
	return float64(above+min(tied, k-(len(weights)-firstAbove))) / float64(k)
}

// requireBounds checks everything that s claims against the exact weights.
func (exact truth) requireBounds(t *testing.T, s *Sketch, k int) {
	t.Helper()
	items, unlistedMax := s.Top(k)
	listed := map[string]bool{}
	for _, item := range items {
		require.False(t, listed[item.Key], "listed twice: %s", item.Key)
		listed[item.Key] = true
		require.Equal(t, item, s.Estimate([]byte(item.Key)))
	}
	var total float64
	for key, weight := range exact {
		total += weight
		if item := s.Estimate([]byte(key)); weight < item.Lower || weight > item.Upper {
			t.Fatalf("%+v weighs %v", item, weight)
		}
		if !listed[key] && weight > unlistedMax {
			t.Fatalf("%s weighs %v, above the unlisted maximum %v", key, weight, unlistedMax)
		}
	}
	require.Equal(t, total, s.Total())
}

func keysOf(items []Item) []string {
	keys := make([]string, len(items))
	for i, item := range items {
		keys[i] = item.Key
	}
	return keys
}

// column reads one column of a public data set as keys.
func column(t *testing.T, name, heading string) (keys [][]byte) {
	t.Helper()
	for _, cell := range dataset.Column(t, name, heading) {
		keys = append(keys, []byte(cell))
	}
	return keys
}
