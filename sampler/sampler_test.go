package sampler_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/sampler"
)

func TestPublishedVectors(t *testing.T) {
	text, err := os.ReadFile("../testdata/hash_vectors.json")
	require.NoError(t, err)
	var vectors struct {
		Keys []struct {
			Type, Key, Randomness string
			Seed                  sampler.Seed `json:",string"`
		}
		Percentages []struct {
			Percentage float64
			Threshold  string
		}
	}
	require.NoError(t, json.Unmarshal(text, &vectors))
	require.NotEmpty(t, vectors.Keys)
	require.NotEmpty(t, vectors.Percentages)

	for _, v := range vectors.Keys {
		got := v.Seed.Hash(v.Key)
		switch v.Type {
		case "int":
			key, err := strconv.ParseInt(v.Key, 10, 64)
			require.NoError(t, err)
			got = v.Seed.HashInt(key)
		case "bytes":
			key, err := hex.DecodeString(v.Key)
			require.NoError(t, err)
			got = v.Seed.HashBytes(key)
		}
		assert.Equal(t, v.Randomness, fmt.Sprintf("%014x", got), "%+v", v)
	}
	for _, v := range vectors.Percentages {
		assert.Equal(t, v.Threshold, fmt.Sprintf("%014x", threshold(t, v.Percentage)), "%+v", v)
	}
}

func threshold(t *testing.T, percentage float64) sampler.Threshold {
	threshold, err := sampler.NewThreshold(percentage)
	require.NoError(t, err)
	return threshold
}

func TestSequentialKeysKeepTheRateAndNest(t *testing.T) {
	const n = 30_000
	for _, format := range []string{"%d", "session-%08d", "%032x"} {
		var before []bool
		for _, percentage := range []float64{0, 0.1, 1, 10, 50, 99, 100} {
			s, err := sampler.New(percentage, 0)
			require.NoError(t, err)
			kept, count := make([]bool, n), 0
			for i := range kept {
				if kept[i] = s.Keep(fmt.Sprintf(format, i)); kept[i] {
					count++
				} else if before != nil && before[i] {
					t.Fatalf("raising the percentage to %v dropped key %d", percentage, i)
				}
			}
			p := percentage / 100
			assert.InDelta(t, n*p, count, 4*math.Sqrt(n*p*(1-p)), "%s at %v", format, percentage)
			before = kept
		}
	}
}

func TestSeedsAreIndependent(t *testing.T) {
	const n = 30_000
	half, both := threshold(t, 50), 0
	for key := range int64(n) {
		if half.Keeps(sampler.Seed(0).HashInt(key)) && half.Keeps(sampler.Seed(1).HashInt(key)) {
			both++
		}
	}
	assert.InDelta(t, n/4, both, 4*math.Sqrt(n*0.25*0.75))
}

func TestKeptFromIsTheExactEdge(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := []sampler.Randomness{0, 1, 1 << 55, 1<<56 - 1}
	for range 1000 {
		values = append(values, sampler.Randomness(random.Uint64()>>8))
	}
	for _, r := range values {
		from := r.KeptFrom()
		assert.True(t, threshold(t, from).Keeps(r))
		assert.False(t, threshold(t, math.Nextafter(from, 0)).Keeps(r))
	}
}

func TestPercentageOutOfRange(t *testing.T) {
	for _, percentage := range []float64{-0.1, 100.1, math.NaN(), math.Inf(1)} {
		_, err := sampler.New(percentage, 0)
		assert.ErrorContains(t, err, "set it between 0 and 100")
	}
}

func TestHashingDoesNotAllocate(t *testing.T) {
	key := make([]byte, 100)
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		for seed := range sampler.Seed(2) {
			seed.Hash("session")
			seed.HashInt(math.MinInt64)
			seed.HashBytes(key)
		}
	}))
}

func BenchmarkKeep(b *testing.B) {
	for seed := range sampler.Seed(2) {
		b.Run(fmt.Sprint("seed ", seed), func(b *testing.B) {
			s, err := sampler.New(10, seed)
			require.NoError(b, err)
			for b.Loop() {
				s.Keep("0f8fad5b-d9cb-469f-a165-70867728950e")
			}
		})
	}
}
