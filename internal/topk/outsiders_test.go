package topk

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOutsidersAreAllButTheLastWinnersAndTheNext(t *testing.T) {
	const k = 5
	random := rand.New(rand.NewPCG(1, 2))
	asked, unasked := NewKeeper(k), NewKeeper(k)
	var last []Winner
	for range 50 {
		keys := rand.NewZipf(random, 1.2, 5, 10_000)
		for i := range 1000 {
			key, weight := []byte(strconv.FormatUint(keys.Uint64(), 10)), 1+random.Float64()
			asked.Add(key, weight)
			unasked.Add(key, weight)
			if i%100 == 0 {
				asked.Outsiders()
			}
		}
		outsiders, tracked := asked.Outsiders(), asked.Tracked()
		winners := asked.Close()
		require.Equal(t, unasked.Close(), winners, "asking changes nothing")
		spared := map[int]bool{}
		for _, winner := range slices.Concat(last, winners) {
			require.NotContains(t, outsiders, winner.Slot)
			spared[winner.Slot] = true
		}
		require.Len(t, outsiders, tracked-len(spared))
		last = winners
	}
}
