package sketchprocessor_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
)

// levelReport is one pod's value from some second on. A pod that says it has gone has the value 0.
type levelReport struct {
	pod, second, value int
	gone               bool
}

// staggeredReports returns the reports of pods with their own periods, in the order of time. Some leave.
func staggeredReports(random *rand.Rand, until int) []levelReport {
	var reports []levelReport
	for pod := range 6 {
		period, leaves := 10+random.IntN(21), until
		if pod%2 == 1 {
			leaves = 60 + random.IntN(until)
		}
		for second := 1 + random.IntN(period); second < until; second += period {
			if second > leaves {
				reports = append(reports, levelReport{pod: pod, second: second, gone: true})
				break
			}
			reports = append(reports, levelReport{pod: pod, second: second, value: random.IntN(1000)})
		}
	}
	// A report on a window's edge could be said to belong to either side.
	reports = slices.DeleteFunc(reports, func(r levelReport) bool { return r.second%60 == 0 && !r.gone })
	for i := range reports {
		if reports[i].second%60 == 0 {
			reports[i].second--
		}
	}
	slices.SortFunc(reports, func(a, b levelReport) int { return cmp.Compare(a.second, b.second) })
	return reports
}

// trueLevels returns the fleet's level in each second of a window in which any pod has one.
func trueLevels(reports []levelReport, start int) (levels []int) {
	for second := start; second < start+60; second++ {
		latest := map[int]int{}
		for _, r := range reports {
			if r.second <= second {
				latest[r.pod] = r.value
			}
		}
		var sum int
		for _, value := range latest {
			sum += value
		}
		if len(latest) > 0 {
			levels = append(levels, sum)
		}
	}
	return levels
}

func TestLevelAndItsExtremesAreTheTrueOnes(t *testing.T) {
	const windows = 5
	forSeeds(t, 120, func(t *testing.T, seed uint64) {
		p := startMerger(t, "merge: [{metrics: [queue], drop: [pod], gauges: sum, extremes: true}]")
		kind, flags := "gauge", ""
		if seed%2 == 0 {
			kind, flags = "cumulative", "updown"
		}
		point := func(r levelReport) scenario.Point {
			return linePoint(t, "%s queue (pod=%d) -999..%d value=%d ended=%t %s", kind, r.pod, r.second, r.value, r.gone, flags)
		}

		random := rand.New(rand.NewPCG(seed, 6))
		reports := staggeredReports(random, 60*windows)
		for start := 0; start < 60*windows; start += 60 {
			// Each report comes up to 25 seconds late within its window, and some come again at any later time.
			arrivals := make([][]levelReport, 60)
			for _, r := range reports {
				if r.second >= start && r.second < start+60 {
					at := min(r.second-start+random.IntN(26), 59)
					arrivals[at] = append(arrivals[at], r)
				}
				if at := random.IntN(60); r.second < start+at && r.second > start-30 && random.IntN(4) == 0 {
					arrivals[at] = append(arrivals[at], r)
				}
			}
			for at, due := range arrivals {
				p.at(float64(start + at))
				for _, r := range due {
					p.send(point(r))
				}
			}

			p.at(float64(start + 60))
			levels := trueLevels(reports, start)
			p.expect(fmt.Sprintf("%s queue value=%d %s\n gauge queue.min value=%d\n gauge queue.max value=%d",
				kind, levels[len(levels)-1], flags, slices.Min(levels), slices.Max(levels)))
		}
	})
}

func TestALevelCountsOnceAtTheGatewayWhenItsAgentRestarts(t *testing.T) {
	const rule = "merge: [{metrics: [queue], group_by: [], gauges: sum}]\n"
	for _, identity := range []string{"", "instance_id: node"} {
		synctest.Test(t, func(t *testing.T) {
			gateway, agent := startMerger(t, rule), startMerger(t, rule+identity)
			agent.at(10)
			agent.send(linePoint(t, "gauge queue (pod=a) value=7"))
			require.NoError(t, agent.Shutdown(t.Context()))
			agent.forwardTo(gateway)

			agent = startMerger(t, rule+identity)
			agent.at(20)
			agent.send(linePoint(t, "gauge queue (pod=a) value=8"))
			agent.at(61)
			gateway.take()
			agent.forwardTo(gateway)
			gateway.at(120)
			gateway.expect("gauge queue value=8")
		})
	}
}
