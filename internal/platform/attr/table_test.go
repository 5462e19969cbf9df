package attr

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATableAgreesWithAMapAsItGrowsAndShrinks(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		// IDs share few homes, some at the table's end, so that runs are long and wrap around.
		ids := []ID{{}}
		for range 200 {
			ids = append(ids, ID{Hi: random.Uint64(), Lo: (random.Uint64N(40) - 20) << 32})
		}
		var table Table[int]
		want := map[ID]*int{}
		for step := range 4000 {
			id := ids[random.IntN(len(ids))]
			if filling := step/1000%2 == 0; filling && random.IntN(4) > 0 {
				table.Put(id, &step)
				want[id] = &step
			} else {
				table.Delete(id)
				delete(want, id)
			}
			probe := ids[random.IntN(len(ids))]
			require.True(t, want[probe] == table.Get(probe) && len(want) == table.Len(), "seed %d, step %d", seed, step)
		}
		require.ElementsMatch(t, slices.Collect(maps.Keys(want)), table.IDs())
		require.LessOrEqual(t, len(table.slots), max(8*len(want), minSlots))
	}
}
