package suite

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/bench/internal/measure"
	"github.com/otelsketch/otelsketch/bench/internal/pipeline"
	"github.com/otelsketch/otelsketch/bench/internal/remote"
	"github.com/otelsketch/otelsketch/bench/internal/workload"
)

// transport is how requests reach a whole process.
type transport bool

const plainHTTP, gzipGRPC transport = false, true

// decodingOnly names a collector with no stages: the floor for any processor.
const decodingOnly = "decoding only"

const overGRPC = "Whole collector, gRPC with gzip: "

// Whole processes run on the real clock, sped up. They report their CPU time in steps of 10 ms,
// so even a shrunk workload is made to take several of those.
func (s Suite) collectors() []measure.Row {
	exponentials, explicits, traffic := s.fastFleet(exponential), s.fastFleet(explicit), s.traffic()
	traffic.Rate, traffic.Warmup, traffic.Length = 80_000, 400*time.Millisecond/time.Duration(s.Shrink), max(500*time.Millisecond, 3*time.Second/time.Duration(s.Shrink))
	return []measure.Row{
		s.wholeMerge("Whole collector: cumulative exponential point", plainHTTP, exponentials, 2.5, entry{}),
		s.wholeMerge("Whole collector: cumulative explicit point", plainHTTP, explicits, 2),
		s.wholeMerge(overGRPC+"cumulative exponential point", gzipGRPC, exponentials, noSlower),
		s.wholeMerge(overGRPC+"cumulative explicit point", gzipGRPC, explicits, noSlower),
		s.wholeRace(overGRPC+"span with a key", gzipGRPC, samplingJob(pipeline.Spans, traffic), sketchSampling(""), byTrace(noSlower, traffic)),
		s.wholeRace(overGRPC+"span into the connector", gzipGRPC, connectorJob(pipeline.Spans, traffic, spanDuration),
			sketchConnector("interval: 1s, "+spanRule), faster(noSlower, spanMetrics(time.Second))),
	}
}

// fastFleet exports cumulative points every tenth of a second.
func (s Suite) fastFleet(metric pmetric.MetricType) workload.Fleet {
	fleet := s.fleet(metric, cumulative)
	fleet.Pods, fleet.Points = 100, 100
	fleet.Period, fleet.Warmup, fleet.Exports = 100*time.Millisecond, max(1, 4/s.Shrink), max(8, 28/s.Shrink)
	return fleet
}

// liveJob has the fleet begin when its input is made. That is before any process starts, so they are told to count first points.
func liveJob(fleet workload.Fleet) pipeline.Job {
	return metricsJob(pipeline.Metrics, func(yield func(workload.Step) bool) {
		fleet.Epoch = time.Now()
		fleet.Steps(yield)
	}, merged(fleet))
}

func liveMerge(interval time.Duration) stages {
	return sketch(fmt.Sprintf("interval: %v, temporality: delta, first_point: count, %s", interval, mergeRule(byEndpoint)))
}

func (s Suite) wholeMerge(name string, by transport, fleet workload.Fleet, times float64, others ...entry) measure.Row {
	interval := 4 * fleet.Period
	stock := faster(times, stockMerge(fleet, interval))
	stock.stages[0].YAML = "{initial_value: keep}"
	return s.wholeRace(name, by, liveJob(fleet), liveMerge(interval), append([]entry{stock}, others...)...)
}

// wholeRace is a race between collectors.
func (s Suite) wholeRace(name string, by transport, job pipeline.Job, ours stages, peers ...entry) measure.Row {
	return measure.Row{Name: name, Contenders: func() []measure.Contender {
		job := recorded(job)
		if by == gzipGRPC {
			for step := range job.Steps {
				for i, request := range step.Requests {
					step.Requests[i] = remote.Gzip(request)
				}
			}
		}
		all := []measure.Contender{s.collector(ourName, entry{stages: ours}, by, job)}
		for _, peer := range peers {
			all = append(all, s.collector(cmp.Or(peer.name(), decodingOnly), peer, by, job))
		}
		return all
	}}
}

func (s Suite) collector(name string, e entry, by transport, job pipeline.Job) measure.Contender {
	setup := remote.Setup{Binary: s.Collector, Spans: job.Signal == pipeline.Spans, GRPC: by == gzipGRPC}
	for _, stage := range e.stages {
		component := remote.Component{Type: stage.Factory.Type().String(), YAML: stage.YAML}
		if _, connects := stage.Factory.(connector.Factory); connects {
			setup.Connector = component
		} else {
			setup.Processors = append(setup.Processors, component)
		}
	}
	if e.judge != nil {
		job.Judge = e.judge
	}
	return measure.Contender{Name: name, Caveat: e.caveat, Target: e.target, Run: func(t *testing.T) measure.Sample {
		setup.Judge = job.Judge()
		c, err := remote.Start(setup)
		require.NoError(t, err)
		defer c.Close()
		sample, sent := drive(t, c, job)
		usage, err := c.Usage()
		require.NoError(t, err)
		if usage.Accepted != float64(sent.Items) {
			sample.Wrong = fmt.Errorf("%d items were sent and %.0f accepted", sent.Items, usage.Accepted)
		} else if len(e.stages) > 0 {
			sample.Wrong = cmp.Or(c.Await(sent.Increase), c.Finish(sent.Increase))
		}
		return sample
	}}
}

// drive sends a job's steps at their times. It returns what the timed ones cost, and the sum of them all.
func drive(t *testing.T, p remote.Process, job pipeline.Job) (sample measure.Sample, sent workload.Step) {
	send := func(steps []workload.Step) (remote.Usage, int) {
		start := time.Now().Add(-steps[0].At)
		for _, step := range steps {
			time.Sleep(time.Until(start.Add(step.At)))
			require.NoError(t, p.Send(step.Requests))
			sent.Increase, sent.Items = sent.Increase+step.Increase, sent.Items+step.Items
		}
		usage, err := p.Usage()
		require.NoError(t, err)
		return usage, sent.Items
	}
	steps := slices.Collect(job.Steps)
	warm := slices.IndexFunc(steps, func(step workload.Step) bool { return !step.Untimed })
	before, untimed := send(steps[:warm])
	after, all := send(steps[warm:])
	return measure.Sample{
		Nanos: float64(after.CPU-before.CPU) / float64(all-untimed), Allocations: math.NaN(), LiveBytes: math.NaN(),
		Remark: measure.Bytes(after.ResidentBytes) + " resident",
	}, sent
}
