package gauge

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sumOf(w *Window) Reading { return new(Combiner).Advance(w, at(0), at(60), Sum, true) }

func TestAdvanceLeavesAWindowAlone(t *testing.T) {
	for seed := range uint64(50) {
		rng := rand.New(rand.NewPCG(seed, 2))
		reports := randomFleet(rng, 60, rng.Float64)
		w := windowOf(reports, at(0), at(60))
		require.Equal(t, sums(60, 1, reports...)[0], sumOf(w))
		require.Equal(t, windowOf(reports, at(0), at(60)), w)
	}
}

func TestResetEmptiesAWindow(t *testing.T) {
	var w Window
	assert.Empty(t, w.tracks)
	w.Add(report(1, 0, 5))
	assert.NotEmpty(t, w.tracks)
	w.Reset()
	assert.Empty(t, w.tracks)
	w.Add(report(2, 10, 3))
	assert.Equal(t, steady(3), sumOf(&w))
}

func TestChattySourceIsBoundedAndKeepsItsLastAndExtremes(t *testing.T) {
	var w Window
	w.Add(report(2, 0, 1000))
	for i := range 59_000 {
		value := float64(i % 7)
		switch i {
		case 1234:
			value = 99
		case 30_001:
			value = -99
		}
		w.Add(report(1, float64(i)/1000, value))
	}
	for range 1000 {
		w.Add(report(1, 58, 3).arriving(59))
	}
	assert.LessOrEqual(t, len(w.tracks[1].samples), maxSamples)
	assert.Equal(t, present(1000+58_999%7, 901, 1099), sumOf(&w))
}

func TestThinningOpensNoHoles(t *testing.T) {
	reports := append(every(1, 1, 0, 7199, 5), every(600, 2, 0, 7199, 0)...)
	assert.Equal(t, steady(5), sums(3600, 2, reports...)[1])
}

func TestThinningDoesNotReviveAnOldValue(t *testing.T) {
	reports := append(every(1, 1, 0, 10, 99), every(0.125, 1, 70, 119, 5)...)
	assert.Equal(t, steady(5), sums(60, 2, reports...)[1])
}

func TestAddDoesNotAllocateInTheSteadyState(t *testing.T) {
	var w Window
	assert.Zero(t, testing.AllocsPerRun(3, func() {
		w.Reset()
		for i := range uint64(10_000) {
			w.Add(report(i%20, float64(i), 1))
		}
	}))
}

func BenchmarkWindowAdd(b *testing.B) {
	var w Window
	for i := uint64(0); b.Loop(); i++ {
		if i%600 == 0 {
			w.Reset()
		}
		w.Add(Report{Stream: StreamID{i % 100}, Time: epoch, Arrival: epoch, Value: 1})
	}
}
