package sketchprocessor_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/testkit/exact"
	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
)

const (
	fleetSeeds   = 8
	fleetWindows = 8
	fleetConfig  = `
temporality: %s
instance_id: collector
merge:
  - metrics: [latency, requests]
    group_by: [service.name, route]
    unit: s
    outputs: [exponential_histogram, quantiles, quantile_bounds]
    quantiles: [0, 0.1, 0.5, 0.9, 0.99, 1]`
	// fleetRounding covers the conversion between units.
	fleetRounding = 1e-9
)

// fleetWindow is what a fleet sent in one minute, and what it had truly observed.
type fleetWindow struct {
	requests [][]scenario.Point
	// truth holds the observations of each service and route.
	truth map[string][]fleetObservation
}

func fleetSeries(p scenario.Point) string { return p.Attribute("service.name") + p.Attribute("route") }

// simulateFleet runs pods that restart and report new routes. Where scales may
// fall, an earlier point knows more than a later one, so that order matters.
func simulateFleet(seed uint64, scalesFall bool) []fleetWindow {
	random := rand.New(rand.NewPCG(seed, 1))
	windows := make([]fleetWindow, fleetWindows)
	for i := range windows {
		windows[i].truth = map[string][]fleetObservation{}
	}
	for number := range 8 {
		pod := newFleetPod(random, number)
		for i := range windows {
			if i == 0 && pod.old {
				windows[0].requests = append(windows[0].requests, pod.lifetimeTotals(random))
			} else {
				pod.runWindow(random, i, &windows[i], scalesFall)
			}
		}
	}
	return windows
}

// lifetimeTotals is an old pod's first export, of which nothing must count.
func (p *fleetPod) lifetimeTotals(random *rand.Rand) []scenario.Point {
	for range 200 {
		p.measure(random, "/a")
		p.measure(random, "/b")
	}
	return p.export(40)
}

func (p *fleetPod) runWindow(random *rand.Rand, number int, w *fleetWindow, scalesFall bool) {
	routes := []string{"/a", "/b"}
	if number >= 6 {
		routes = append(routes, fmt.Sprint("/new", number))
	}
	measured := map[string][]float64{}
	for export := range 3 {
		at := float64(60*number + 10 + 15*export)
		if !p.undated && random.IntN(12) == 0 {
			p.restart(at - 5)
		}
		if scalesFall && p.scale > 0 && random.IntN(8) == 0 {
			p.scale--
		}
		for _, route := range routes {
			for range random.IntN(30) {
				measured[route] = append(measured[route], p.measure(random, route))
			}
		}
		w.requests = append(w.requests, p.export(at))
	}
	for route, values := range measured {
		series := fleetSeries(scenario.Point{Resource: p.resource}) + route
		for _, v := range values {
			w.truth[series] = append(w.truth[series], p.observation(v))
		}
	}
}

// deliverFleet returns each window's output. A window's requests come in a random
// order, among repeats of any that were made so far.
func deliverFleet(t *testing.T, windows []fleetWindow, temporality string, order uint64) (flushes [][]scenario.Point) {
	synctest.Test(t, func(t *testing.T) {
		p, random := startMerger(t, fmt.Sprintf(fleetConfig, temporality)), rand.New(rand.NewPCG(order, 2))
		var made [][]scenario.Point
		for i, w := range windows {
			made = append(made, w.requests...)
			requests := slices.Clone(w.requests)
			for range 6 {
				requests = append(requests, made[random.IntN(len(made))])
			}
			random.Shuffle(len(requests), func(a, b int) { requests[a], requests[b] = requests[b], requests[a] })
			for j, request := range requests {
				p.at(float64(60*i+40) + float64(j)/2)
				p.send(request...)
			}
			p.at(float64(60*i + 60))
			if temporality == "cumulative" {
				// The first value of a new series follows its zero.
				p.at(float64(60*i + 90))
			}
			flushes = append(flushes, p.take())
		}
	})
	return flushes
}

func TestFleetWindowsHoldEveryObservationInItsSourceBucket(t *testing.T) {
	for seed := range uint64(fleetSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			windows := simulateFleet(seed, true)
			for i, flush := range deliverFleet(t, windows, "delta", seed) {
				requireFleetWindow(t, windows[i].truth, flush)
			}
		})
	}
}

func requireFleetWindow(t *testing.T, truth map[string][]fleetObservation, flush []scenario.Point) {
	flush = slices.DeleteFunc(flush, func(p scenario.Point) bool { return p.Is("ended") })
	const pointsPerSeries = 2 + 3*6
	require.Len(t, flush, pointsPerSeries*len(truth))

	estimates := map[string]float64{}
	for _, p := range flush {
		observations := truth[fleetSeries(p)]
		slices.SortFunc(observations, func(a, b fleetObservation) int { return cmp.Compare(a.value, b.value) })
		switch p.Name {
		case "requests":
			require.Equal(t, fmt.Sprint(len(observations)), p.Fields["value"], p)
		case "latency":
			requireFleetHistogram(t, observations, p)
		case "latency.quantile":
			estimates[fleetSeries(p)+p.Attribute("quantile")] = p.Number("value")
		}
	}
	for _, p := range flush {
		side := map[string]float64{"latency.quantile.lower_bound": -1, "latency.quantile.upper_bound": 1}[p.Name]
		if side == 0 {
			continue
		}
		observations := truth[fleetSeries(p)]
		var q float64
		_, err := fmt.Sscan(p.Attribute("quantile"), &q)
		require.NoError(t, err)
		exact := observations[exact.Rank(len(observations), q)].value
		require.GreaterOrEqual(t, side*(p.Number("value")-exact), -fleetRounding*exact, "%v against the true %v", p, exact)
		require.GreaterOrEqual(t, side*(p.Number("value")-estimates[fleetSeries(p)+p.Attribute("quantile")]), 0.0, "%v against the estimate", p)
	}
}

// requireFleetHistogram checks a histogram against its observations, which are in rising order.
func requireFleetHistogram(t *testing.T, observations []fleetObservation, p scenario.Point) {
	require.Equal(t, fmt.Sprint(len(observations)), p.Fields["count"], p)
	var sum float64
	for _, o := range observations {
		sum += o.value
	}
	for field, exact := range map[string]float64{"sum": sum, "min": observations[0].value, "max": observations[len(observations)-1].value} {
		if field == "sum" || p.Fields[field] != "" {
			require.InDelta(t, exact, p.Number(field), fleetRounding*sum, "%s of %v", field, p)
		}
	}

	// If the observations can each have a place in a bucket that meets their source's,
	// then taking the lowest such place, in the order of the sources' upper edges, finds one.
	room := slices.Clone(p.Buckets)
	for _, o := range slices.SortedFunc(slices.Values(observations), func(a, b fleetObservation) int { return cmp.Compare(a.upper, b.upper) }) {
		i := slices.IndexFunc(room, func(b scenario.Bucket) bool {
			return b.Count > 0 && (b.Lower < o.upper && o.lower < b.Upper || b.Upper == 0 && o.upper == 0)
		})
		if i < 0 {
			t.Fatalf("an observation has left (%v, %v] in %v", o.lower, o.upper, p)
		}
		room[i].Count--
	}
}

func TestFleetOutputDoesNotDependOnTheOrderOfArrival(t *testing.T) {
	for seed := range uint64(fleetSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			windows := simulateFleet(seed, false)
			one, other := deliverFleet(t, windows, "delta", 1), deliverFleet(t, windows, "delta", 2)
			for i := range windows {
				require.Empty(t, scenario.Diff(one[i], other[i]), "window %d", i)
			}
		})
	}
}

func TestFleetCumulativeSeriesAddUpToEveryObservation(t *testing.T) {
	for seed := range uint64(fleetSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			windows, want, ledger := simulateFleet(seed, true), map[string]float64{}, increaseLedger{}
			got := map[string]float64{}
			for i, flush := range deliverFleet(t, windows, "cumulative", seed) {
				for series, observations := range windows[i].truth {
					want["latency"+series] += float64(len(observations))
					want["requests"+series] += float64(len(observations))
				}
				for _, p := range flush {
					if n := ledger.increase(t, p); n > 0 {
						got[p.Name+fleetSeries(p)] += n
					}
				}
				require.Equal(t, want, got, "window %d", i)
			}
		})
	}
}
