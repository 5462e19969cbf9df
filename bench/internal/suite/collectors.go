package suite

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/bench/internal/measure"
	"github.com/otelsketch/otelsketch/bench/internal/remote"
	"github.com/otelsketch/otelsketch/bench/internal/workload"
)

func (s Suite) collectors() []measure.Row {
	return []measure.Row{
		s.wholeCollectors("Whole collector: cumulative exponential point", s.fleet(exponential, cumulative), 2.5),
		s.wholeCollectors("Whole collector: cumulative explicit point", s.fleet(explicit, cumulative), 2),
	}
}

// wholeCollectors runs on the real clock, sped up: exports come every tenth of a second.
// The collector reports its CPU time in steps of 10 ms, so even a shrunk fleet is made to take several of those.
func (s Suite) wholeCollectors(name string, fleet workload.Fleet, times float64) measure.Row {
	fleet.Pods, fleet.Points = max(fleet.Pods, 100), max(fleet.Points, 100)
	fleet.Period, fleet.Warmup, fleet.Exports = 100*time.Millisecond, max(1, 4/s.Shrink), max(8, 80/s.Shrink)
	interval := 4 * fleet.Period
	return measure.Row{Name: name, Contenders: func() []measure.Contender {
		// The input is made once, before any of the collectors starts, so they are told to count first points.
		fleet.Epoch = time.Now()
		steps := slices.Collect(fleet.Steps)
		ours := sketch(fmt.Sprintf("interval: %v, temporality: delta, first_point: count, %s", interval, mergeRule(byEndpoint)))
		stock := faster(times, stockMerge(fleet, interval))
		stock.stages[0].YAML = "{initial_value: keep}"

		contender := func(name string, e entry) measure.Contender {
			setup := remote.Setup{Binary: s.Collector, Want: merged(fleet)}
			for _, stage := range e.stages {
				setup.Processors = append(setup.Processors, remote.Processor{Type: stage.Factory.Type().String(), YAML: stage.YAML})
			}
			return measure.Contender{Name: name, Target: e.target, Run: func(t *testing.T) measure.Sample { return runCollector(t, setup, steps) }}
		}
		return []measure.Contender{contender(ourName, entry{stages: ours}), contender(stock.name(), stock), contender("decoding only", entry{})}
	}}
}

func runCollector(t *testing.T, setup remote.Setup, steps []workload.Step) measure.Sample {
	c, err := remote.Start(setup)
	require.NoError(t, err)
	defer c.Close()

	var total int64
	var points float64
	start := time.Now()
	send := func(steps []workload.Step) remote.Usage {
		for _, step := range steps {
			time.Sleep(time.Until(start.Add(step.At)))
			require.NoError(t, c.Send(step.Requests))
			total, points = total+step.Increase, points+float64(step.Items)
		}
		usage, err := c.Usage()
		require.NoError(t, err)
		return usage
	}
	warm := slices.IndexFunc(steps, func(step workload.Step) bool { return !step.Untimed })
	before := send(steps[:warm])
	after := send(steps[warm:])

	sample := measure.Sample{
		Nanos: float64(after.CPU-before.CPU) / (after.Accepted - before.Accepted), Allocations: math.NaN(), LiveBytes: math.NaN(),
		Remark: measure.Bytes(after.ResidentBytes) + " resident",
	}
	if after.Accepted != points {
		sample.Wrong = fmt.Errorf("%.0f points were sent and %.0f accepted", points, after.Accepted)
	} else if len(setup.Processors) > 0 {
		sample.Wrong = c.Finish(total)
	}
	return sample
}
