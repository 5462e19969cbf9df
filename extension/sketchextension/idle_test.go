package sketchextension

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/testkit"
)

func TestIdleSeriesKeepTheirLastWindowWithData(t *testing.T) {
	for _, temporality := range []string{"delta", "cumulative"} {
		withProcessor(t, mergeAll+"\n"+rankCustomers+"\ntemporality: "+temporality, func(t *testing.T, r *rig) {
			r.send(latency(t, []float64{0.1, 0.3}, 1, 6, 3), customers(3))
			closeWindow()
			series, ranking := r.firstID("series?filter=latency"), r.firstID("rankings")
			const question = "distribution?idle=true&under=0.3&id=%s"
			want, closed := get[distributionAnswer](r, question, series), get[inspect.Window](r, question, series)
			assert.False(t, closed.Idle)

			for range 3 {
				closeWindow()
			}
			assert.Equal(t, want, get[distributionAnswer](r, question, series))
			assert.Equal(t, inspect.Window{End: closed.End, Idle: true}, get[inspect.Window](r, question, series))
			assert.EqualValues(t, 6, get[rankingAnswer](r, "ranking?idle=true&merged=true&id=%s", ranking).Total)
			assert.Equal(t, http.StatusNotFound, r.ask("ranking?id=%s", ranking).Code, "only on request")

			r.send(customers(1))
			closeWindow()
			assert.Equal(t, []string{"c1", "", "c3", "c2"}, values(get[page[listed]](r, "series?idle=true").Items), "current ones first")
			assert.EqualValues(t, 1, get[rankingAnswer](r, "ranking?idle=true&id=%s", ranking).Total)

			time.Sleep(2 * time.Hour)
			assert.Zero(t, get[page[listed]](r, "rankings?idle=true").Total)
		})
	}
}

func TestAWindowIsKeptWholeOrNotAtAll(t *testing.T) {
	for series, want := range map[int]int{1000: 1000, 1001: 0} {
		withProcessor(t, mergeAll, func(t *testing.T, r *rig) {
			r.send(latency(t, []float64{1}, 1, 1))
			closeWindow()
			r.send(customers(series))
			closeWindow()
			closeWindow()
			idle := 0
			for _, offset := range []string{"0", "200", "400", "600", "800", "1000"} {
				for _, window := range get[page[inspect.Window]](r, "series?idle=true&limit=200&offset=%s", offset).Items {
					if window.Idle {
						idle++
					}
				}
			}
			assert.Equal(t, want, idle)
		})
	}
}

func TestNamesOutlastARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for run := range 2 {
			r := newRig(t, "")
			r.startProcessor(mergeAll + "\n" + rankCustomers)
			for i, tenant := range []string{"acme", "zenith"} {
				md := requests(float64(10*run+i+1), labels{"customer": "a b", "code": 200})
				require.NoError(t, r.processor.ConsumeMetrics(testkit.AsTenant(t.Context(), tenant), md))
			}
			closeWindow()

			const named, tenant = "distribution?id=1&name=requests&tenant=%s&attributes=%s", "x-scope-orgid=zenith"
			assert.Equal(t, tenant, get[page[tenantInfo]](r, "tenants").Items[1].Name)
			assert.EqualValues(t, 10*run+2, get[listed](r, named, tenant, "code=200 customer=a b").Amount)
			assert.Equal(t, http.StatusNotFound, r.ask(named, tenant, "code=200").Code)
			assert.Equal(t, http.StatusNotFound, r.ask(named, "", "code=200 customer=a b").Code)
		}
	})
}
