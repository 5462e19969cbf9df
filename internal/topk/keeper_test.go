package topk

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

// window adds the weights and closes the window.
func window(kp *Keeper, weights truth) []string {
	for key, weight := range weights {
		kp.Add([]byte(key), weight)
	}
	var keys []string
	for _, w := range kp.Close() {
		keys = append(keys, w.Key)
	}
	return keys
}

func newcomers(before, after []string) (n float64) {
	for _, key := range after {
		if !slices.Contains(before, key) {
			n++
		}
	}
	return n
}

func TestChurnIsUnderHalfThatOfRankingEachWindowAlone(t *testing.T) {
	const k, windows = 100, 12
	for _, exponent := range []float64{0.8, 1, 1.2} {
		z := newZipf(exponent)
		for _, perWindow := range []int{10_000, 100_000} {
			rng, kp, s := seeded(3), NewKeeper(k), New(SizeFor(k))
			var kept, alone []string
			var churnKept, churnAlone float64
			overall := truth{}
			for i := range windows + 1 {
				s.Reset()
				for _, key := range z.draw(rng, perWindow) {
					kp.Add(key, 1)
					s.Add(key, 1)
					overall[string(key)]++
				}
				items, _ := s.Top(k)
				winners := window(kp, nil)
				if i > 0 {
					churnKept += newcomers(kept, winners) / windows
					churnAlone += newcomers(alone, keysOf(items)) / windows
				}
				kept, alone = winners, keysOf(items)
			}
			recall := overall.recall(kept)
			t.Logf("Zipf %.1f, %d a window: %.1f replaced a window against %.1f (%.2f); %.0f%% of the whole run's top are kept",
				exponent, perWindow, churnKept, churnAlone, churnKept/churnAlone, 100*recall)
			assert.Less(t, churnKept, churnAlone/2)
			assert.GreaterOrEqual(t, recall, overall.recall(alone))
		}
	}
}

// The test plays the caller, under constant churn, and hangs a key and a sum on each slot.
func TestSlotsCarryOneKeyEachAndWinnersAreExact(t *testing.T) {
	const k = 5
	rng, kp := seeded(4), NewKeeper(k)
	var last []Winner
	evictions := 0
	for i := range 40 {
		hung, exact := map[int]Item{}, truth{}
		for range rng.IntN(4000) {
			key := strconv.Itoa(i/3 + rng.IntN(1<<rng.IntN(20)))
			weight := float64(rng.IntN(4))
			exact[key] += weight
			slot, evicted := kp.Add([]byte(key), weight)
			if slot < 0 {
				require.False(t, evicted)
				continue
			}
			require.Less(t, slot, kp.Slots())
			if evicted {
				require.Contains(t, hung, slot)
				delete(hung, slot)
				evictions++
			}
			if old, ok := hung[slot]; ok && old.Key != key {
				t.Fatalf("slot %d went from %s to %s unannounced", slot, old.Key, key)
			}
			hung[slot] = Item{Key: key, Lower: hung[slot].Lower + weight}
		}
		for _, w := range last {
			slot, _ := kp.Add([]byte(w.Key), 0)
			require.GreaterOrEqual(t, slot, 0)
			require.Equal(t, exact[w.Key], hung[slot].Lower)
		}
		last = kp.Close()
		require.Len(t, last, k)
		for _, w := range last {
			if on, ok := hung[w.Slot]; ok {
				require.Equal(t, w.Key, on.Key)
			}
		}
	}
	assert.Greater(t, evictions, 1000)
}

func TestWeightlessAddOnlyLooksUp(t *testing.T) {
	kp := NewKeeper(2)
	want, _ := kp.Add([]byte("a"), 1)
	for _, weight := range []float64{0, -1, math.NaN(), math.Inf(1)} {
		slot, _ := kp.Add([]byte("a"), weight)
		assert.Equal(t, want, slot)
		slot, _ = kp.Add([]byte("b"), weight)
		assert.Equal(t, -1, slot)
	}
	assert.Equal(t, []Winner{{want, "a"}}, kp.Close())
}

func TestKeyThatTurnsHeavyWinsAtOnce(t *testing.T) {
	t.Run("late in a crowded window", func(t *testing.T) {
		rng, z, kp := seeded(5), newZipf(1), NewKeeper(100)
		for range 5 {
			kp.Close()
			for _, key := range z.draw(rng, 20_000) {
				kp.Add(key, 1)
			}
		}
		for range 40 { // the 100th has about 14
			kp.Add([]byte("new"), 1)
		}
		assert.Contains(t, window(kp, nil), "new")
	})
	t.Run("after far heavier winners", func(t *testing.T) {
		kp := NewKeeper(2)
		window(kp, truth{"a": 1e9, "b": 1e8})
		assert.Equal(t, []string{"a", "new"}, slices.Sorted(slices.Values(window(kp, truth{"a": 10, "b": 10, "new": 16}))))
		assert.Equal(t, []string{"c", "d"}, window(kp, truth{"c": 2, "d": 1}))
	})
}

func TestNearTiesDoNotChurnButALastingLeadWins(t *testing.T) {
	kp := NewKeeper(1)
	window(kp, truth{"a": 105, "b": 100})
	for range 5 {
		assert.Equal(t, []string{"a"}, window(kp, truth{"a": 100, "b": 101}))
		assert.Equal(t, []string{"a"}, window(kp, truth{"a": 105, "b": 100}))
	}
	for range 4 {
		assert.Equal(t, []string{"a"}, window(kp, truth{"a": 100, "c": 120}))
	}
	assert.Equal(t, []string{"c"}, window(kp, truth{"a": 100, "c": 120}))
}

func TestIdleWinnersFade(t *testing.T) {
	kp := NewKeeper(2)
	window(kp, truth{"a": math.MaxFloat64, "b": math.SmallestNonzeroFloat64})
	assert.Equal(t, []string{"a", "b"}, window(kp, truth{"a": math.MaxFloat64}))
	for range 29 {
		require.Equal(t, []string{"a", "b"}, window(kp, nil))
	}
	assert.Equal(t, []string{"a"}, window(kp, nil))
	assert.Empty(t, window(kp, nil))
}

func encoded(kp *Keeper) []byte {
	var w wire.Writer
	kp.Encode(&w)
	return w
}

func decoded(k int, stored []byte) (*Keeper, error) {
	kp, r := NewKeeper(k), wire.NewReader(stored)
	kp.Decode(r)
	return kp, r.Err()
}

const storedKeeper = "\x02" + "\x01b\x00\x00\x00\x00\x00\x00\x00\x40\x00" + "\x01a\x00\x00\x00\x00\x00\x00\x10\x40\x01"

func TestKeeperStoredFormat(t *testing.T) {
	kp := NewKeeper(1)
	window(kp, truth{"a": 6})
	window(kp, truth{"b": 2})
	assert.Equal(t, []byte(storedKeeper), encoded(kp))

	for n := range len(storedKeeper) {
		_, err := decoded(1, []byte(storedKeeper[:n]))
		require.ErrorIs(t, err, wire.ErrMalformed)
	}
	for _, damage := range [][2]string{{"a", "b"}, {"\x10\x40", "\xf8\x7f"}, {"\x10\x40", "\x10\xc0"}} {
		_, err := decoded(1, []byte(strings.Replace(storedKeeper, damage[0], damage[1], 1)))
		require.ErrorIs(t, err, wire.ErrMalformed)
	}
}

func TestDecodedKeeperCarriesOn(t *testing.T) {
	rng, z, kp := seeded(6), newZipf(0.8), NewKeeper(20)
	for range 5 {
		restored, err := decoded(20, encoded(kp))
		require.NoError(t, err)
		for _, key := range z.draw(rng, 3000) {
			kp.Add(key, 1)
			restored.Add(key, 1)
		}
		require.Equal(t, window(kp, nil), window(restored, nil))
	}

	stored := encoded(kp)
	best := window(kp, nil)
	for k, want := range map[int]int{1: 1, 20: 20, 500: 64} {
		other, err := decoded(k, stored)
		require.NoError(t, err)
		winners := window(other, nil)
		assert.Len(t, winners, want)
		assert.Equal(t, best[0], winners[0])
	}
}

func FuzzKeeperDecode(f *testing.F) {
	f.Add([]byte(storedKeeper))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if kp, err := decoded(2, stored); err == nil {
			assert.Contains(t, window(kp, truth{"a": 1}), "a")
			_, err = decoded(2, encoded(kp))
			require.NoError(t, err)
		}
	})
}

func BenchmarkKeeperClose(b *testing.B) {
	const perWindow = 10_000
	keys, kp := newZipf(1).draw(seeded(1), 16*perWindow), NewKeeper(100)
	var closing time.Duration
	for i := 0; b.Loop(); i++ {
		for _, key := range keys[i%16*perWindow:][:perWindow] {
			kp.Add(key, 1)
		}
		start := time.Now()
		kp.Close()
		closing += time.Since(start)
	}
	b.ReportMetric(float64(closing)/float64(b.N), "ns/close")
}
