package inspect

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAPageIsThatOfTheWholeSortedList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func(row Row) int { return row.RuleIndex }
	for range 500 {
		rows := make([]Row, random.IntN(300))
		for i := range rows {
			rows[i] = Row{RuleIndex: i, Amount: float64(random.IntN(40) - 20), Period: Window{End: time.Unix(random.Int64N(2), 0)}}
			if random.IntN(20) == 0 {
				rows[i].Amount = math.NaN()
			}
		}
		q := Query{Paging: Paging{Offset: random.IntN(1 << random.IntN(10)), Limit: random.IntN(20)}, Largest: random.IntN(4) > 0}
		got := Select(slices.Values(rows), q, number)
		if q.Largest {
			slices.SortStableFunc(rows, func(a, b Row) int {
				return cmp.Or(b.Period.End.Compare(a.Period.End), cmp.Compare(math.Abs(b.Amount), math.Abs(a.Amount)))
			})
		}
		require.Equal(t, PageOf(rows, q.Paging, number), got, q)
	}
}
