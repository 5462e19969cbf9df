package sketchprocessor_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/processor"

	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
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

// increaseLedger follows series as a backend does. It holds each one's last point.
type increaseLedger map[string]scenario.Point

// increase returns the observations or the count that p adds. It fails if deltas leave
// a gap, if a cumulative series starts above zero, or if it falls or its scale rises under one start time.
func (l increaseLedger) increase(t *testing.T, p scenario.Point) float64 {
	if p.Kind == "gauge" {
		return 0
	}
	field := "count"
	if p.Fields["value"] != "" {
		field = "value"
	}
	last, known := l[p.Series()]
	l[p.Series()] = p
	if known && p.Kind == "delta" {
		require.Equal(t, last.Fields["time"], p.Fields["start"], p)
	}
	if !known || p.Fields["start"] != last.Fields["start"] {
		require.True(t, p.Kind == "delta" || p.Number(field) == 0, "a cumulative series starts at zero: %v", p)
		return p.Number(field)
	}
	require.Greater(t, p.Number("time"), last.Number("time"), p)
	require.GreaterOrEqual(t, p.Number(field), last.Number(field), p)
	if last.Fields["scale"] != "" && last.Number("count") > 0 {
		require.LessOrEqual(t, p.Number("scale"), last.Number("scale"), p)
	}
	return p.Number(field) - last.Number(field)
}

// expect checks all output since the last look.
func (p *runningMerger) expect(lines string) {
	p.t.Helper()
	require.Empty(p.t, scenario.Diff(scenario.Points(p.t, lines), p.take()))
}

// forwardTo gives the output so far to the next tier, and returns it.
func (p *runningMerger) forwardTo(next *runningMerger) []testkit.Request {
	requests := p.Sink.Take()
	require.NoError(p.t, next.receive(requests))
	return requests
}

// receive takes a copy of each request, as it would come over the wire.
func (p *runningMerger) receive(requests []testkit.Request) (err error) {
	for _, request := range requests {
		encoded, marshalErr := (&pmetric.ProtoMarshaler{}).MarshalMetrics(request.Metrics)
		require.NoError(p.t, marshalErr)
		md, unmarshalErr := (&pmetric.ProtoUnmarshaler{}).UnmarshalMetrics(encoded)
		require.NoError(p.t, unmarshalErr)
		err = errors.Join(err, p.ConsumeMetrics(p.t.Context(), md))
	}
	return err
}
