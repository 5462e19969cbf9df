package sketchprocessor_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
)

const (
	rankingK = 8
	// rankingRule takes the metric to rank, and more options.
	rankingRule = "top_k: [{name: top, metrics: [%s], attributes: [customer], group_by: [service.name], k: 8, %s}]"
)

// rankingTruth holds the weight of each customer in each service.
type rankingTruth map[string]map[string]float64

// feed sends long-tailed traffic, with many more customers than a ranking tracks.
func (truth rankingTruth) feed(p *runningMerger, random *rand.Rand, onResource bool) {
	zipf := rand.NewZipf(random, 1.05, 1, 100_000)
	var request []scenario.Point
	for range 2500 {
		service, customer, n := fmt.Sprint("s", random.IntN(2)), fmt.Sprint("c", zipf.Uint64()), 1+random.IntN(9)
		if truth[service] == nil {
			truth[service] = map[string]float64{}
		}
		truth[service][customer] += float64(n)
		point := scenario.Point{Kind: "delta", Name: "calls", Resource: []string{"service.name=" + service}, Fields: map[string]string{"value": strconv.Itoa(n)}}
		if onResource {
			point.Resource = append(point.Resource, "customer="+customer)
		} else {
			point.Attributes = []string{"customer=" + customer}
		}
		request = append(request, point)
	}
	p.send(request...)
	p.Sink.Take()
}

// check requires that every bound holds, and that the heaviest customer is listed.
func (truth rankingTruth) check(t *testing.T, flush []scenario.Point) {
	for service, weights := range truth {
		figures := map[string]map[string]float64{"top": {}, "top.lower_bound": {}, "top.total": {}, "top.unlisted_max": {}}
		for _, p := range flush {
			if p.Attribute("service.name") == service && !p.Is("ended") {
				figures[p.Name][p.Attribute("customer")] = p.Number("value")
			}
		}
		require.Len(t, figures["top"], rankingK)
		require.Len(t, figures["top.lower_bound"], rankingK)
		require.Contains(t, figures["top"], "c0")

		var total float64
		for customer, weight := range weights {
			total += weight
			upper, listed := figures["top"][customer]
			if !listed {
				upper = figures["top.unlisted_max"][""]
			}
			if lower := figures["top.lower_bound"][customer]; weight < lower || weight > upper {
				t.Fatalf("%s weighs %v, outside [%v, %v]", customer, weight, lower, upper)
			}
		}
		require.Equal(t, map[string]float64{"": total}, figures["top.total"])
	}
}

func TestRankingBoundsHoldWithAnyCountMin(t *testing.T) {
	sizes := []string{"", "count_min: {width: 4, depth: 1}", "count_min: {error: 0.01, probability: 0.1}"}
	forSeeds(t, 6, func(t *testing.T, seed uint64) {
		p, random := startMerger(t, fmt.Sprintf(rankingRule, "calls", sizes[seed%3])), rand.New(rand.NewPCG(seed, 4))
		for window := range 3 {
			truth := rankingTruth{}
			truth.feed(p, random, seed%2 == 0)
			p.at(float64(60*window + 60))
			truth.check(t, p.take())
		}
	})
}

func TestRankingsOfAgentsMergeOnceWithBoundsThatHold(t *testing.T) {
	forSeeds(t, 4, func(t *testing.T, seed uint64) {
		gateway, random := startMerger(t, fmt.Sprintf(rankingRule, "top", "")), rand.New(rand.NewPCG(seed, 5))
		var agents []*runningMerger
		for range 3 {
			agents = append(agents, startMerger(t, fmt.Sprintf(rankingRule, "calls", "")))
		}
		for round := range 3 {
			// The agents' idle minute sends ended points, which must add nothing.
			truth := rankingTruth{}
			for _, agent := range agents {
				agent.forwardTo(gateway)
				truth.feed(agent, random, seed%2 == 0)
			}
			gateway.at(float64(120*round + 60))
			gateway.take()
			for _, agent := range agents {
				require.NoError(t, gateway.receive(agent.forwardTo(gateway)))
			}
			require.Empty(t, gateway.take(), "the agents' gauges are consumed")
			gateway.at(float64(120*round + 120))
			truth.check(t, gateway.take())
		}
		require.Positive(t, gateway.Own()["input_points{duplicate}"])
	})
}

// smallRanking returns an agent's ranking of two customers out of three, at second 60.
func smallRanking(t *testing.T) []testkit.Request {
	agent := startMerger(t, "top_k: [{name: top, metrics: [calls], attributes: [customer], k: 2}]")
	agent.send(scenario.Points(t, `
		delta calls {customer=a} value=9
		delta calls {customer=b} value=5
		delta calls {customer=c} value=2`)...)
	agent.take()
	agent.at(60)
	return agent.Sink.Take()
}

func TestGatewayRanksItsOwnInputBesideAnAgentsRanking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gateway := startMerger(t, "top_k: [{name: fleet, metrics: [top, calls], attributes: [customer], k: 2}]")
		require.NoError(t, gateway.receive(smallRanking(t)))
		gateway.send(linePoint(t, "delta calls {customer=c} value=20"))
		gateway.take()
		gateway.at(120)
		gateway.expect(`
			gauge fleet             {customer=c} value=22
			gauge fleet.lower_bound {customer=c} value=20
			gauge fleet             {customer=a} value=9
			gauge fleet.lower_bound {customer=a} value=9
			gauge fleet.total        value=36
			gauge fleet.unlisted_max value=5`)
	})
}

func TestGatewayRefusesARankingThatBoundsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		attribute string
		damage    func(pmetric.MetricSlice)
	}{
		"a gauge is missing": {"customer", func(metrics pmetric.MetricSlice) {
			metrics.RemoveIf(func(m pmetric.Metric) bool { return m.Name() == "top.unlisted_max" })
		}},
		"a value is missing": {"customer", func(metrics pmetric.MetricSlice) {
			for _, m := range metrics.All() {
				m.Gauge().DataPoints().RemoveIf(func(dp pmetric.NumberDataPoint) bool { return dp.DoubleValue() == 9 })
			}
		}},
		"the ranked attribute was removed": {"customer", func(metrics pmetric.MetricSlice) {
			for _, m := range metrics.All() {
				for _, dp := range m.Gauge().DataPoints().All() {
					dp.Attributes().Clear()
				}
			}
		}},
		"another attribute was ranked": {"route", func(pmetric.MetricSlice) {}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				gateway := startMerger(t, fmt.Sprintf("top_k: [{name: top, metrics: [top], attributes: [%s]}]", c.attribute))
				requests := smallRanking(t)
				c.damage(requests[0].Metrics.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics())
				require.ErrorContains(t, gateway.receive(requests), "ranking arrived in pieces, or ranks other attributes")
				gateway.at(120)
				gateway.expect("")
				require.EqualValues(t, requests[0].Metrics.DataPointCount(), gateway.Own()["refused_points{incomplete_ranking}"])
			})
		})
	}
}

func TestDerivedGaugesOfAnEarlierTierPassThroughWildcards(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		agent := startMerger(t, `
merge: [{metrics: [latency], outputs: [quantiles, quantile_bounds, summary]}]
top_k: [{name: top, metrics: [latency], attributes: [customer]}]`)
		gateway := startMerger(t, `
merge: [{metrics: ["*"], group_by: [], gauges: sum}]
top_k: [{name: fleet, metrics: ["*"], attributes: [customer]}]`)
		agent.send(linePoint(t, "delta latency {customer=a} scale=6 positive=0:5 sum=5.02"))
		agent.at(60)

		sent := scenario.Read(t, agent.forwardTo(gateway))
		require.Len(t, sent, 3*4+1+4)
		require.Equal(t, sent, gateway.take())
		gateway.at(120)
		gateway.expect("")
	})
}
