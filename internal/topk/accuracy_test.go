package topk

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// measure ranks the keys with default sizing and returns the recall of the top 100.
func measure(t *testing.T, name string, keys [][]byte, weight func(i int) float64) float64 {
	t.Helper()
	const k = 100
	s, exact := New(SizeFor(k)), truth{}
	for i, key := range keys {
		w := weight(i)
		s.Add(key, w)
		exact[string(key)] += w
	}
	exact.requireBounds(t, s, k)

	items, _ := s.Top(k)
	require.Len(t, items, k)
	var worst float64
	for _, item := range items {
		worst = max(worst, item.Upper/exact[item.Key]-1)
	}
	recall := exact.recall(keysOf(items))
	t.Logf("%s, %d distinct: recall %.0f%%, worst overestimate %.2f%%", name, len(exact), 100*recall, 100*worst)
	assert.GreaterOrEqual(t, recall, 0.98, name)
	return recall
}

func once(int) float64 { return 1 }

func TestRecallOnZipfStreams(t *testing.T) {
	exponents := []float64{0.8, 0.9, 1, 1.1, 1.2}
	var mean float64
	for seed, exponent := range exponents {
		keys := newZipf(exponent).draw(seeded(uint64(seed)), 1_000_000)
		mean += measure(t, "Zipf "+strconv.FormatFloat(exponent, 'f', 1, 64), keys, once) / float64(len(exponents))
	}
	assert.GreaterOrEqual(t, mean, 0.99)
}

func TestRecallWithLongTailedWeights(t *testing.T) {
	rng := seeded(7)
	measure(t, "Zipf 0.8 by sum", newZipf(0.8).draw(rng, 300_000), func(int) float64 {
		return math.Ceil(100 * math.Exp(1.5*rng.NormFloat64()))
	})
}

func TestRecallOnPublicData(t *testing.T) {
	const log = "apache_access"
	sizes := column(t, log, "bytes")
	bySize := func(i int) float64 {
		size, err := strconv.ParseFloat(string(sizes[i]), 64)
		require.NoError(t, err)
		return size
	}
	sum := measure(t, "web07 keys", column(t, "web07_keys", "key"), once) +
		measure(t, "clients", column(t, log, "client"), once) +
		measure(t, "URLs", column(t, log, "url"), once) +
		measure(t, "clients by bytes", column(t, log, "client"), bySize) +
		measure(t, "URLs by bytes", column(t, log, "url"), bySize)
	assert.GreaterOrEqual(t, sum/5, 0.99)
}

func TestRecallThroughTiers(t *testing.T) {
	const k = 100
	keys := newZipf(1).draw(seeded(8), 400_000)
	merged, listed := New(SizeFor(k)), New(SizeFor(k))
	for part := range slices.Chunk(keys, len(keys)/4) {
		agent := New(SizeFor(k))
		for _, key := range part {
			agent.Add(key, 1)
		}
		require.NoError(t, merged.Merge(agent, 1))
		items, unlistedMax := agent.Top(2 * k)
		listed.MergeList(items, unlistedMax, agent.Total())
	}
	exact := count(keys)
	for _, s := range []*Sketch{merged, listed} {
		exact.requireBounds(t, s, k)
		items, _ := s.Top(k)
		assert.GreaterOrEqual(t, exact.recall(keysOf(items)), 0.98)
	}
}

// Tiny sketches take random operations. Weights are multiples of a power of two,
// so that the exact sums do not round.
func TestBoundsAlwaysHold(t *testing.T) {
	for seed := range uint64(150) {
		rng := seeded(seed)
		width, depth, distinct := 1+rng.IntN(16), 1+rng.IntN(3), 1+rng.IntN(60)
		var sketches [3]*Sketch
		var exact [3]truth
		for i := range sketches {
			sketches[i], exact[i] = New(Size{Entries: 1 + rng.IntN(24), Width: width, Depth: depth}), truth{}
		}
		for range 24 {
			to, from := rng.IntN(3), rng.IntN(3)
			s, weight := sketches[to], 0.0
			switch rng.IntN(10) {
			case 0, 1:
				weight = []float64{0.5, 1, 2}[rng.IntN(3)]
				require.NoError(t, s.Merge(sketches[from], weight))
			case 2, 3:
				weight = 1
				items, unlistedMax := sketches[from].Top(rng.IntN(12))
				s.MergeList(items, unlistedMax, sketches[from].Total())
			case 4:
				s.Shrink(rng.IntN(8))
			case 5:
				s.Reset()
				clear(exact[to])
			default:
				for range rng.IntN(80) {
					key, w := strconv.Itoa(rng.IntN(1+rng.IntN(distinct))), float64(1+rng.IntN(1<<rng.IntN(8)))/4
					s.Add([]byte(key), w)
					exact[to][key] += w
				}
			}
			for key, w := range exact[from] {
				exact[to][key] += weight * w
			}
			require.LessOrEqual(t, s.Describe().Tracked, s.Describe().Entries)
			exact[to].requireBounds(t, s, rng.IntN(12))
			exact[from].requireBounds(t, sketches[from], rng.IntN(12))
		}
	}
}
