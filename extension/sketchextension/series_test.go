package sketchextension

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otelsketch/otelsketch/connector/sketchconnector"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
)

const mergeAll = `merge: [{metrics: ["*"], drop: [pod], gauges: sum}]`

func TestStatusCountsEachRule(t *testing.T) {
	withProcessor(t, `
limits: {max_series: 30}
merge: [{metrics: [latency]}, {metrics: [queue], drop: [pod], gauges: sum}]
top_k: [{name: top, metrics: [requests], attributes: [customer]}]`, func(t *testing.T, r *rig) {
		r.send(gauge(1, labels{"pod": 1}), gauge(2, labels{"pod": 2}), gauge(3, labels{"pod": 3, "zone": "b"}), customers(4))
		require.Error(t, r.processor.ConsumeMetrics(t.Context(), latency(t, []float64{2, 1}, 1, 1, 1)))
		assert.Zero(t, get[status](r, "status").WindowEnd)
		closeWindow()

		s := get[status](r, "status")
		assert.True(t, s.WindowEnd.Equal(time.Now()))
		assert.Equal(t, uint64(7), s.Points["counted"])
		assert.Contains(t, s.Limits, telemetry.Limit{Name: "max_series", Used: 2, Capacity: 30})
		var rules []string
		for _, rule := range s.Rules {
			rules = append(rules, fmt.Sprintf("%s in %d out %d refusals %d", rule.Path, rule.Streams, *rule.Out, len(rule.Refusals)))
		}
		assert.Equal(t, []string{"merge::0 in 0 out 0 refusals 1", "merge::1 in 3 out 2 refusals 0", "top_k::0 in 4 out 1 refusals 0"}, rules)
		assert.Equal(t, "bounds", s.Rules[0].Refusals[0].Reason)
		assert.Equal(t, uint64(1), s.Rules[0].Refusals[0].Points)
		assert.Equal(t, 2, get[page[listed]](r, "series?rule=1").Total)
		assert.Zero(t, get[page[listed]](r, "series?rule=0").Total)
	})
}

func TestSeriesAreThoseOfTheLastClosedWindow(t *testing.T) {
	withProcessor(t, mergeAll, func(t *testing.T, r *rig) {
		amounts := func() (all []string) {
			for _, s := range get[page[listed]](r, "series?sort=attributes").Items {
				all = append(all, fmt.Sprint(s.Kind, " ", s.Amount))
			}
			return all
		}
		r.send(latency(t, []float64{1}, 2, 3), gauge(-4, labels{"pod": 1}), gauge(1, labels{"pod": 2}), requests(7, nil))
		assert.JSONEq(t, `{"total": 0, "offset": 0, "items": []}`, r.ask("series").Body.String())
		closeWindow()
		id := r.firstID("series?filter=latency")
		r.send(requests(100, nil))
		assert.Equal(t, []string{"histogram 5", "level -3", "counter 7"}, amounts())
		closeWindow()
		assert.Equal(t, []string{"histogram 0", "level -3", "counter 100"}, amounts())
		assert.Empty(t, get[distributionAnswer](r, "distribution?id=%s&under=1", id).Quantiles)

		time.Sleep(5 * time.Minute)
		assert.Equal(t, []string{"histogram 0", "level NaN", "counter 0"}, amounts())
		time.Sleep(time.Hour)
		assert.Equal(t, http.StatusNotFound, r.ask("distribution?id=%s", id).Code)
	})
}

func TestSeriesArePagedAndFiltered(t *testing.T) {
	withProcessor(t, mergeAll, func(t *testing.T, r *rig) {
		r.send(customers(120), requests(0.5, labels{"city": "Århus", "code": 503}))
		closeWindow()

		var all []string
		for offset := 0; offset < 150; offset += defaultLimit {
			p := get[page[listed]](r, fmt.Sprint("series?offset=", offset))
			assert.Equal(t, 121, p.Total)
			all = append(all, values(p.Items)...)
		}
		require.Len(t, all, 121)
		for i := range 120 {
			assert.Equal(t, fmt.Sprint("c", 120-i), all[i])
		}
		assert.Empty(t, get[page[listed]](r, "series?offset=2147483647&limit=200").Items)

		for filter, want := range map[string][]string{
			"  CUSTOMER=c12  Requests ": {"c120", "c12"}, "åRHUS": {"Århus,503"}, "code=503": {"Århus,503"}, "c12 latency": nil, ".*": nil,
		} {
			assert.Equal(t, want, values(get[page[listed]](r, "series?filter=%s", filter).Items), filter)
		}
	})
}

func TestOnlySeriesThatGoOutAreListed(t *testing.T) {
	withProcessor(t, "merge: [{metrics: [requests], keep_top: {attribute: customer, k: 1}}]", func(t *testing.T, r *rig) {
		r.send(customers(2))
		closeWindow()
		assert.Equal(t, []string{"c2", "_other"}, values(get[page[listed]](r, "series").Items))
		r.send(requests(1000, labels{"customer": "new"}), customers(2))
		closeWindow()
		assert.Equal(t, []string{"new", "_other"}, values(get[page[listed]](r, "series").Items))
	})
}

func TestOverflowSeriesHasItsOwnID(t *testing.T) {
	withProcessor(t, mergeAll+"\nlimits: {max_series: 1}", func(t *testing.T, r *rig) {
		r.send(requests(100, nil), customers(3))
		closeWindow()
		var amounts []figure
		for _, s := range get[page[listed]](r, "series").Items {
			amounts = append(amounts, get[distributionAnswer](r, "distribution?id=%s", s.ID).Amount)
		}
		assert.Equal(t, []figure{100, 6}, amounts)
	})
}

func TestAttributesStayText(t *testing.T) {
	withProcessor(t, mergeAll, func(t *testing.T, r *rig) {
		const markup = `</script><img src=x onerror="alert(1)">&amp;`
		r.send(requests(1, labels{
			markup: markup, "b": []byte{1, 0xab}, "d": math.Inf(1), "i": math.MaxInt64, "m": labels{"k": []any{true}}, "s": "bad\xff", "t": true,
		}))
		closeWindow()
		response := r.ask("series")
		assert.Equal(t, "application/json", response.Header().Get("Content-Type"))
		assert.NotContains(t, response.Body.String(), "<")
		point := func(key, value, kind string) attr.Attribute {
			return attr.Attribute{Key: key, Value: value, Type: kind, Level: "point"}
		}
		assert.Equal(t, []attr.Attribute{
			point(markup, markup, "string"), point("b", "01ab", "bytes"), point("d", "Infinity", "double"), point("i", "9223372036854775807", "int"),
			point("m", `{"k":[true]}`, "map"), point("s", "bad\ufffd", "string"), point("t", "true", "bool"),
		}, get[page[listed]](r, "series").Items[0].Attributes)
	})
}

func TestCoarseBucketsGiveTheirBounds(t *testing.T) {
	withProcessor(t, mergeAll, func(t *testing.T, r *rig) {
		r.send(latency(t, []float64{1, 2}, 10, 70, 20))
		closeWindow()
		d := get[distributionAnswer](r, "distribution?id=%s&under=1&under=1.5&under=inf", r.firstID("series"))
		assert.Equal(t, figure(123), d.Sum)
		median, highest := d.Quantiles[1], d.Quantiles[len(d.Quantiles)-1]
		assert.Equal(t, figure(0.5), median.Q)
		assert.InDelta(t, 1, float64(median.Lower), 1e-9)
		assert.Equal(t, figure(2), median.Upper)
		assert.Equal(t, figure(math.Inf(1)), highest.Upper)

		assert.Equal(t, bounded{Under: 1, Value: 0.1, Lower: 0.1, Upper: 0.1}, d.Shares[0])
		assert.Equal(t, []figure{0.1, 0.8}, []figure{d.Shares[1].Lower, d.Shares[1].Upper})
		assert.Equal(t, bounded{Under: figure(math.Inf(1)), Value: 1, Lower: 1, Upper: 1}, d.Shares[2])
	})
}

func TestDistributionOfAConnectorMatchesTheTruth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "")
		connector := r.LogsConnector(sketchconnector.NewFactory(), "values: [size]\nmerge: [{metrics: [size]}]")
		random, truth, logs := rand.New(rand.NewPCG(1, 2)), make([]float64, 5001), plog.NewLogs()
		records := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
		for i := range truth {
			truth[i] = math.Exp(random.NormFloat64())
			records.AppendEmpty().Attributes().PutDouble("size", truth[i])
		}
		slices.Sort(truth)
		require.NoError(t, connector.ConsumeLogs(t.Context(), logs))
		closeWindow()

		id := r.firstID("series?component=connector:sketch:logs")
		d := get[distributionAnswer](r, "distribution?id=%s&quantile=%s&under=%s", id, "0.999, p99.9 99.9 99.9 % P25", "0.3 2")
		var asked []figure
		for _, q := range d.Quantiles {
			exact := figure(truth[int(q.Q*5000)])
			assert.InEpsilon(t, float64(exact), float64(q.Value), 0.01)
			assert.True(t, q.Lower <= exact && exact <= q.Upper, "%v is outside %+v", exact, q)
			asked = append(asked, q.Q)
		}
		assert.Equal(t, []figure{0, 0.25, 0.5, 0.9, 0.95, 0.99, 0.999, 1}, asked)

		require.Len(t, d.Shares, 2)
		for _, share := range d.Shares {
			under, _ := slices.BinarySearch(truth, float64(share.Under))
			exact := figure(under) / 5001
			assert.InDelta(t, float64(exact), float64(share.Value), 0.005)
			assert.True(t, share.Lower <= exact && exact <= share.Upper, "%v is outside %+v", exact, share)
		}
		var binned figure
		for _, bin := range d.Bins {
			binned += bin.Count
		}
		assert.Equal(t, figure(5001), binned)
	})
}
