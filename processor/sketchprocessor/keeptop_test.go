package sketchprocessor_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
)

// keepTopSetup is one way to use keep_top.
type keepTopSetup struct {
	input, output, weight string
	histogram, onResource bool
}

const keepTopK = 5

func TestKeepTopUnderChurn(t *testing.T) {
	temporalities := []string{"delta", "cumulative"}
	for i := range 32 {
		setup := keepTopSetup{
			input: temporalities[i&1], output: temporalities[i>>1&1], weight: []string{"count", "sum"}[i>>2&1],
			histogram: i&8 != 0, onResource: i&16 != 0,
		}
		t.Run(fmt.Sprintf("%+v", setup), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { setup.run(t, rand.New(rand.NewPCG(uint64(i), 3))) })
		})
	}
}

type keepTopEvent struct {
	customer, route string
	n               int
}

// keepTopTraffic is one window: a steady winner in small parts, one customer that
// turns heavy at the very end, and more new customers than the ranking can hold.
func keepTopTraffic(random *rand.Rand, window int) []keepTopEvent {
	var events []keepTopEvent
	add := func(customer string, n int) {
		events = append(events, keepTopEvent{customer, []string{"/a", "/b"}[random.IntN(2)], n})
	}
	for i := range 600 {
		switch {
		case i%10 == 0:
			add("steady", 20)
		case i%3 == 0:
			add(fmt.Sprint("regular", random.IntN(12)), 1+random.IntN(20))
		default:
			add(fmt.Sprint("once", window, "-", i), 1+random.IntN(9))
		}
	}
	random.Shuffle(len(events), func(a, b int) { events[a], events[b] = events[b], events[a] })
	add(fmt.Sprint("burst", window), 900)
	return events
}

// point reports n observations of 2.
func (s keepTopSetup) point(e keepTopEvent, n int) scenario.Point {
	p := scenario.Point{Kind: s.input, Name: "work", Attributes: []string{"route=" + e.route}, Fields: map[string]string{"start": "1"}}
	if s.onResource {
		p.Resource = []string{"customer=" + e.customer}
	} else {
		p.Attributes = append(p.Attributes, "customer="+e.customer)
	}
	if s.histogram {
		p.Fields["scale"], p.Fields["positive"], p.Fields["sum"] = "3", fmt.Sprint("7:", n), strconv.Itoa(2*n)
	} else {
		p.Fields["value"] = strconv.Itoa(n)
	}
	return p
}

func (s keepTopSetup) run(t *testing.T, random *rand.Rand) {
	p := startMerger(t, fmt.Sprintf(`
temporality: %s
first_point: count
merge: [{metrics: [work], group_by: [route, customer], keep_top: {attribute: customer, k: %d, weight: %s}}]`, s.output, keepTopK, s.weight))
	totals, ledger := map[string]int{}, increaseLedger{}
	for window := range 6 {
		p.at(float64(60*window + 30))
		truth := map[string]float64{}
		var request []scenario.Point
		for _, e := range keepTopTraffic(random, window) {
			truth[e.route] += float64(e.n)
			truth[e.customer+e.route] += float64(e.n)
			if totals[e.customer+e.route] += e.n; s.input == "cumulative" {
				e.n = totals[e.customer+e.route]
			}
			request = append(request, s.point(e, e.n))
		}
		p.send(request...)
		p.at(float64(60*window + 90))

		got, kept := map[string]float64{}, map[string]bool{}
		for _, out := range p.take() {
			customer, route, n := out.Attribute("customer"), out.Attribute("route"), ledger.increase(t, out)
			got[route] += n
			got[customer+route] += n
			require.Equal(t, s.onResource, len(out.Resource) == 1, "the attribute's level in %v", out)
			if customer != "_other" && !out.Is("ended") {
				kept[customer] = true
				require.LessOrEqual(t, n, truth[customer+route], out)
			}
			if s.histogram && out.Name == "work" {
				require.InDelta(t, 2*out.Number("count"), out.Number("sum"), 0, out)
			}
		}

		require.LessOrEqual(t, len(kept), keepTopK, "window %d", window)
		require.Contains(t, kept, "steady")
		for _, route := range []string{"/a", "/b"} {
			exact := []string{route, fmt.Sprint("burst", window, route)}
			if window > 0 {
				exact = append(exact, "steady"+route)
			}
			for _, series := range exact {
				require.InDelta(t, truth[series], got[series], 0, "%s in window %d", series, window)
			}
		}
	}
}

func TestKeepTopOfTwoTiersKeepsTheTotal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const config = "{temporality: delta, merge: [{metrics: [calls], group_by: [customer], keep_top: {attribute: customer, k: %d}}]}"
		agent, gateway := startMerger(t, fmt.Sprintf(config, 2)), startMerger(t, fmt.Sprintf(config, 1))
		for i := 1; i <= 10; i++ {
			agent.send(linePoint(t, "delta calls {customer=c%d} value=%d", i, i))
		}
		agent.at(60)
		agent.forwardTo(gateway)
		gateway.at(120)
		gateway.expect(`
			delta calls {customer=c10}    value=10
			delta calls {customer=_other} value=45`)
	})
}

func TestLongRankedValuesGoOutShortenedAndDistinct(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := startMerger(t, `
temporality: delta
merge: [{metrics: [calls], keep_top: {attribute: url}}]
top_k: [{name: top, metrics: [calls], attributes: [url]}]`)
		fits, long := strings.Repeat("x", 256), strings.Repeat("é", 5000)
		for i, url := range []string{fits, fits + "x", long + "a", long + "b"} {
			p.send(linePoint(t, "delta calls {url=%s} value=%d", url, i+1))
		}
		p.at(60)

		urls := map[string]map[string]string{"calls": {}, "top": {}}
		for _, out := range p.take() {
			if byValue, ok := urls[out.Name]; ok {
				byValue[out.Fields["value"]] = out.Attribute("url")
			}
		}
		kept := urls["calls"]
		require.Equal(t, kept, urls["top"])
		require.Len(t, kept, 4)
		require.Equal(t, fits, kept["1"])
		require.NotEqual(t, kept["3"], kept["4"])
		for _, url := range []string{kept["2"], kept["3"], kept["4"]} {
			require.Regexp(t, `^(x{200,}|é{100,})…[0-9a-f]{16}$`, url)
			require.LessOrEqual(t, len(url), 256)
			require.True(t, utf8.ValidString(url))
		}
	})
}

func TestHeavyNewcomersGetTheirSeriesAmongManyRoutes(t *testing.T) {
	const routes, k = 15, 10
	for name, crowd := range map[string]string{"crowded by its own metric": "calls", "crowded by another metric": "others"} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := startMerger(t, fmt.Sprintf(`{temporality: delta, limits: {max_series: 1000}, merge: [{metrics: ["*"], keep_top: {attribute: customer, k: %d}}]}`, k))
				send := func(metric, customer string, value int) {
					for route := range routes {
						p.send(linePoint(t, "delta %s {route=/%d customer=%s} value=%d", metric, route, customer, value))
					}
				}
				for i := range 200 {
					send(crowd, fmt.Sprint("light", i), 1)
				}
				for i := range k {
					send("calls", fmt.Sprint("heavy", i), 1000)
				}
				p.at(60)

				var total, heavy float64
				for _, out := range p.take() {
					if total += out.Number("value"); strings.HasPrefix(out.Attribute("customer"), "heavy") {
						heavy += out.Number("value")
					}
				}
				require.InDelta(t, k*routes*1000, heavy, 0)
				require.InDelta(t, heavy+200*routes, total, 0)
				require.Zero(t, p.Logs.Len())
			})
		})
	}
}
