package sketchextension

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const rankCustomers = "top_k: [{name: top, metrics: [requests], attributes: [customer], group_by: [zone], k: 3}]"

// lines writes each value as "place value lower..upper".
func lines(items []weighed) (all []string) {
	for _, item := range items {
		all = append(all, fmt.Sprintf("%d %s %v..%v", item.Place, item.Value[0].Value, item.Lower, item.Upper))
	}
	return all
}

func TestRankingAnswersQuestions(t *testing.T) {
	withProcessor(t, rankCustomers, func(t *testing.T, r *rig) {
		r.send(customers(10))
		closeWindow()
		ask := func(query string) rankingAnswer {
			return get[rankingAnswer](r, "ranking?id=%s&"+query, r.firstID("rankings"))
		}
		for query, want := range map[string][]string{
			"limit=2&offset=1":                  {"2 c9 9..9", "3 c8 8..8"},
			"from=20&to=35":                     {"8 c3 3..3", "9 c2 2..2"},
			"from=p30&to=20%25&order=ascending": {"9 c2 2..2", "8 c3 3..3"},
			"filter=C1":                         {"1 c10 10..10", "10 c1 1..1"},
			"keep=2":                            {"1 c10 10..10", "2 c9 9..9"},
		} {
			assert.Equal(t, want, lines(ask(query).Values.Items), query)
		}

		short := ask("keep=2&value=c7")
		assert.Equal(t, 8.0, short.Sketch["untracked_max"])
		assert.Equal(t, []string{"0 c7 0..7"}, lines(short.Found))
		assert.Equal(t, 7.0, short.Found[0].CountMin)
		assert.Positive(t, short.Sketch["count_min_fill"])

		whole := ask("value=c7")
		assert.Equal(t, figure(55), whole.Total)
		assert.Equal(t, []string{"4 c7 7..7"}, lines(whole.Found), "shortening changes only a copy")
		assert.Equal(t, 70.0, whole.Found[0].Percentile)
		assert.Equal(t, map[string]float64{
			"entries": 256, "tracked": 10, "tracked_max": 10, "untracked_max": 0,
			"count_min_width": 3072, "count_min_depth": 2, "count_min_fill": 0, "count_min_bytes": 0,
		}, whole.Sketch)
	})
}

func TestTypedTextFindsEveryLevel(t *testing.T) {
	withProcessor(t, rankCustomers, func(t *testing.T, r *rig) {
		long := strings.Repeat("é", 300)
		for i, value := range []any{42, "42", " padded ", long} {
			r.send(requests(float64(i+1), labels{"customer": value}))
		}
		onResource := requests(9, nil)
		onResource.ResourceMetrics().At(0).Resource().Attributes().PutInt("customer", 42)
		r.send(onResource)
		closeWindow()

		for typed, want := range map[string]string{
			"42":       "9 int resource;3 int point;",
			" 42 ":     "9 int resource;3 int point;",
			" padded ": "3 string point;",
			long:       "4 string point;",
			"nobody":   "0 string point;",
		} {
			assert.Equal(t, want, lookUp(r, typed), typed)
		}
	})
}

func TestTypedTextFindsEveryType(t *testing.T) {
	for _, c := range []struct {
		value       any
		typed, want string
	}{{2.5, "2.50", "double"}, {true, "TRUE", "bool"}, {[]byte{0xab}, "AB", "bytes"}, {[]any{1, "a"}, `[1,"a"]`, "slice"}} {
		withProcessor(t, rankCustomers, func(t *testing.T, r *rig) {
			r.send(requests(3, labels{"customer": c.value}))
			closeWindow()
			assert.Equal(t, "3 "+c.want+" point;", lookUp(r, c.typed))
		})
	}
}

func lookUp(r *rig, typed string) string {
	var got strings.Builder
	for _, f := range get[rankingAnswer](r, "ranking?id=%s&value=%s", r.firstID("rankings"), typed).Found {
		fmt.Fprintf(&got, "%v %s %s;", f.Upper, f.Value[0].Type, f.Value[0].Level)
	}
	return got.String()
}

func TestCombinationsAreLookedUpByAllTheirValues(t *testing.T) {
	withProcessor(t, "top_k: [{name: top, metrics: [requests], attributes: [customer, code]}]", func(t *testing.T, r *rig) {
		r.send(requests(5, labels{"customer": "a", "code": 500}), requests(2, labels{"customer": "a"}))
		closeWindow()
		id := r.firstID("rankings")
		assert.Equal(t, []string{"1 a 5..5"}, lines(get[rankingAnswer](r, "ranking?id=%s&value=a&value=500", id).Found))
		assert.Equal(t, []string{"2 a 2..2"}, lines(get[rankingAnswer](r, "ranking?id=%s&value=a&value=", id).Found))
		assert.Equal(t, []string{"0 a 0..0"}, lines(get[rankingAnswer](r, "ranking?id=%s&value=a&value=oops", id).Found))
		assert.Equal(t, http.StatusBadRequest, r.ask("ranking?id=%s&value=a", id).Code)
	})
}

func TestMergedGroupsBoundEveryValue(t *testing.T) {
	withProcessor(t, rankCustomers, func(t *testing.T, r *rig) {
		const points = 20_000
		zipf, truth := rand.NewZipf(rand.New(rand.NewPCG(3, 4)), 1.1, 1, 100_000), map[int]float64{}
		r.send(counter(points, func(i int) (float64, labels) {
			customer := int(zipf.Uint64())
			truth[customer]++
			return 1, labels{"customer": customer, "zone": i % 5}
		}))
		inBytes := requests(1, labels{"customer": 0, "zone": 0})
		inBytes.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(0).SetUnit("By")
		r.send(inBytes)
		closeWindow()

		id := r.firstID("rankings")
		merged := get[rankingAnswer](r, "ranking?id=%s&merged=true", id)
		assert.Equal(t, 5, merged.Groups)
		assert.Equal(t, figure(points), merged.Total)
		assert.Empty(t, merged.Attributes)
		assert.Equal(t, figure(points/5), get[rankingAnswer](r, "ranking?id=%s", id).Total)

		untracked := 0
		for customer := 0; customer < 1000; customer += 1 + customer/10 {
			found := get[rankingAnswer](r, "ranking?id=%s&merged=true&value=%s", id, fmt.Sprint(customer)).Found
			require.Len(t, found, 1)
			assert.True(t, found[0].Lower <= truth[customer] && truth[customer] <= found[0].Upper, "%v is outside %+v", truth[customer], found[0])
			if found[0].Place == 0 {
				untracked++
				assert.Equal(t, found[0].Upper, found[0].CountMin)
			}
		}
		assert.Positive(t, untracked)

		closeWindow()
		assert.Equal(t, http.StatusNotFound, r.ask("ranking?id=%s", id).Code)
	})
}
