package sketchextension

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAmountsTakeUnits(t *testing.T) {
	withProcessor(t, mergeAll, func(t *testing.T, r *rig) {
		r.send(latency(t, []float64{0.1, 0.3}, 1, 6, 3))
		closeWindow()
		id := r.firstID("series")
		for _, typed := range []string{"300ms", "300 ms", "300MS", "0.3s", ".3 sec", "3e5us", "300000 µs", "0.3", "3e-1"} {
			shares := get[distributionAnswer](r, "distribution?id=%s&under=%s", id, typed).Shares
			assert.Equal(t, []bounded{{Under: 0.3, Value: 0.7, Lower: 0.7, Upper: 0.7}}, shares, typed)
		}
		assert.Len(t, get[distributionAnswer](r, "distribution?id=%s&under=%s", id, "100 ms, 1 s 2 inf").Shares, 4)
		for _, typed := range []string{"3KiB", "3 parsecs", "ms"} {
			response := r.ask("distribution?id=%s&under=%s", id, typed)
			assert.Equal(t, http.StatusBadRequest, response.Code, typed)
			assert.Contains(t, response.Body.String(), `"parameter":"under"`, typed)
		}
	})
}

func TestPartialLookUpBoundsTheTruth(t *testing.T) {
	const routes = 500
	withProcessor(t, "top_k: [{name: t, metrics: [requests], attributes: [customer, route], k: 1000}]", func(t *testing.T, r *rig) {
		truth := map[string]float64{}
		r.send(counter(routes, func(i int) (float64, labels) {
			customer := fmt.Sprint("c", i%7)
			truth[customer] += float64(i + 1)
			return float64(i + 1), labels{"customer": customer, "route": i}
		}))
		closeWindow()
		for _, keep := range []string{"500", "100", "3"} {
			for customer, want := range truth {
				got := get[struct{ Matching bounded }](r, "ranking?partial=true&id=%s&keep=%s&value=%s&value=", r.firstID("rankings"), keep, customer).Matching
				require.LessOrEqual(t, float64(got.Lower), want)
				require.GreaterOrEqual(t, float64(got.Upper), want)
				assert.Equal(t, keep == "500", got.Lower == got.Upper)
			}
		}
	})
}
