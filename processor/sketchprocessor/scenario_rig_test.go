package sketchprocessor_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/processor"

	"github.com/otelsketch/otelsketch/internal/scenario"
	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor"
)

// runningMerger is a metrics processor under testing/synctest.
type runningMerger struct {
	*testkit.Rig
	processor.Metrics
	t *testing.T
}

func startMerger(t *testing.T, config string) *runningMerger {
	rig := testkit.NewRig(t)
	return &runningMerger{Rig: rig, Metrics: rig.Processor(sketchprocessor.NewFactory(), config), t: t}
}

// at moves the clock on to a second of the scenario, and lets any flush finish.
func (p *runningMerger) at(second float64) {
	require.GreaterOrEqual(p.t, second, scenario.Now(), "the clock only goes forward")
	time.Sleep(time.Until(scenario.Timestamp(second).AsTime()))
	synctest.Wait()
}

func (p *runningMerger) send(points ...scenario.Point) {
	require.NoError(p.t, p.ConsumeMetrics(p.t.Context(), scenario.Request(p.t, points...)))
}

func (p *runningMerger) take() []scenario.Point { return scenario.Read(p.t, p.Sink.Take()) }

func linePoint(t *testing.T, format string, args ...any) scenario.Point {
	return scenario.Points(t, fmt.Sprintf(format, args...))[0]
}

// forSeeds runs a property in a bubble of its own for each seed.
func forSeeds(t *testing.T, seeds uint64, property func(t *testing.T, seed uint64)) {
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { property(t, seed) })
		})
	}
}
