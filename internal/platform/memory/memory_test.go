package memory

import (
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

func TestOneTenantMayUseAllAndGivesItBack(t *testing.T) {
	var shares Shares
	hog, small, medium := shares.Of("hog"), shares.Of("small"), shares.Of("medium")
	assert.EqualValues(t, 100, hog.Room(100))
	hog.Add(100)
	assert.Equal(t, []bool{false, true}, []bool{hog.Admits(100), small.Admits(100)})

	small.Add(10)
	medium.Add(30)
	assert.Equal(t, []int64{-40, 50, 30}, []int64{hog.Room(100), small.Room(100), medium.Room(100)})
	medium.Add(30)
	assert.Equal(t, []int64{-55, -15}, []int64{hog.Room(100), medium.Room(100)})
}

// Tenants take what they may and give back what they must, in any order.
func TestGreedyTenantsEndUpWithEvenSharesWithinTheBudget(t *testing.T) {
	const capacity, step = 1 << 20, 512
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		ledger, greedy := NewBudget(capacity).NewLedger(), 1+random.IntN(5)
		ledger.Of("0").Add(Streams, capacity*9/10)
		for range 30_000 {
			n := random.IntN(greedy + 1)
			a := ledger.Of(tenant.ID(fmt.Sprint(n)))
			if modest := n == greedy; modest && a.Bytes(Streams) < 10*step {
				require.Positive(t, a.Room(Streams), "seed %d", seed)
				a.Add(Streams, step)
			} else if !modest && a.Room(Streams) > 0 {
				a.Add(Streams, step)
			}
			a.Add(Streams, -a.Excess(Streams))
			require.LessOrEqual(t, ledger.Used(), int64(capacity))
		}
		for n := range greedy {
			assert.InEpsilon(t, capacity*9/10/greedy, ledger.Of(tenant.ID(fmt.Sprint(n))).Bytes(Streams), 0.12, "seed %d", seed)
		}
	}
}

func TestKindsStopGrowingInTheOrderOfWhatIsLost(t *testing.T) {
	a := NewBudget(10_000).NewLedger().Of("")
	a.Add(Series, 3000)
	growing := func() [3]bool { return [3]bool{a.Room(LookBack) > 0, a.Room(Series) > 0, a.Room(Streams) > 0} }
	for _, test := range []struct {
		streams int64
		want    [3]bool
	}{{4900, [3]bool{true, true, true}}, {200, [3]bool{false, true, true}}, {500, [3]bool{false, false, true}}, {500, [3]bool{}}} {
		a.Add(Streams, test.streams)
		assert.Equal(t, test.want, growing(), "at %d", a.share.Used())
	}
	assert.Equal(t, []int64{400, 0}, []int64{a.Excess(Series), a.Excess(Streams)})

	a.Add(Series, -2000)
	a.Add(Streams, 2000)
	assert.Positive(t, a.Room(Series), "streams cannot take all attributes away")
}

func TestComponentsShareAThirdOfTheProcessUnlessTheySetASize(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(3 << 30))
	one, other, own := BudgetOf("a", 0).NewLedger(), BudgetOf("b", 0).NewLedger(), BudgetOf("a", 64).NewLedger()
	one.Of("x").Add(Series, 100)
	one.SetCommon(5, 0)
	assert.Equal(t, []int64{1 << 30, 105, 64 << 20, 0}, []int64{other.Capacity(), other.Used(), own.Capacity(), own.Used()})
	assert.Equal(t, map[tenant.ID]Usage{"x": {Series: 100}, "": {Repeats: 5}}, one.Usage())
	one.Close()
	one.Of("x").Add(Series, -100)
	assert.Zero(t, other.Used())
}

func TestTenantsThatHoldNothingAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ledger := NewBudget(1000).NewLedger()
		ledger.Of("kept").Add(Series, 1)
		for n := range 5000 {
			time.Sleep(time.Second)
			ledger.Of(tenant.ID(fmt.Sprint(n)))
		}
		assert.Less(t, len(ledger.accounts), 300)
		assert.EqualValues(t, 1, ledger.Of("kept").Bytes(Series))
	})
}
