package gauge

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/platform/wire"
)

func encoded(f *Combiner) []byte {
	var w wire.Writer
	f.Encode(&w)
	return w
}

func decoded(stored []byte) (*Combiner, error) {
	f, r := new(Combiner), wire.NewReader(stored)
	f.Decode(r)
	return f, r.Err()
}

func TestDecodedFleetCarriesOn(t *testing.T) {
	for seed := range uint64(30) {
		rng := rand.New(rand.NewPCG(seed, 3))
		reports, f := randomFleet(rng, 240, rng.Float64), new(Combiner)
		for i, want := range sums(20, 25, reports...) {
			var err error
			f, err = decoded(encoded(f))
			require.NoError(t, err)
			start, end := at(float64(20*i)), at(float64(20*i+20))
			require.Equal(t, want, f.Advance(windowOf(reports, start, end), start, end, Sum, true))
		}
	}
}

func TestLongDowntimeIsNotTakenForAPeriod(t *testing.T) {
	const day = 86_400
	f := new(Combiner)
	play(f, Sum, 60, 1, report(1, 0, 5))
	w := windowOf([]Report{report(1, day+1, 6)}, at(day), at(day+60))
	assert.Equal(t, ended(6, 6), f.Advance(w, at(day), at(day+300), Sum, true))
}

func twoSources() *Combiner {
	f := new(Combiner)
	play(f, Sum, 60, 1, report(1, 0, 5), report(1, 30, 6), hole(2, 10))
	return f
}

func TestDecodeRefusesDamage(t *testing.T) {
	stored := encoded(twoSources())
	for n := range stored {
		_, err := decoded(stored[:n])
		require.ErrorIs(t, err, wire.ErrMalformed)
	}
	for _, damage := range []func([]stream){
		slices.Reverse[[]stream],
		func(m []stream) { m[0].last.value = math.NaN() },
		func(m []stream) { m[0].last.time = 0 },
		func(m []stream) { m[0].timeout = -1 },
	} {
		f := twoSources()
		damage(f.streams)
		_, err := decoded(encoded(f))
		require.ErrorIs(t, err, wire.ErrMalformed)
	}
}

func FuzzCombinerDecode(f *testing.F) {
	f.Add(encoded(twoSources()))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if fleet, err := decoded(stored); err == nil {
			r := play(fleet, Mean, 60, 1, report(1, 40, 7))[0]
			assert.True(t, !r.Present || r.Min <= r.Last && r.Last <= r.Max, "%+v", r)
		}
	})
}
