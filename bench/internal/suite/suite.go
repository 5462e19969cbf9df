// Package suite defines the comparisons: their workloads, contenders and targets.
package suite

import (
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/bench/internal/measure"
	"github.com/otelsketch/otelsketch/bench/internal/pipeline"
	"github.com/otelsketch/otelsketch/bench/internal/truth"
	"github.com/otelsketch/otelsketch/bench/internal/workload"
)

const (
	exponential = pmetric.MetricTypeExponentialHistogram
	explicit    = pmetric.MetricTypeHistogram
	counter     = pmetric.MetricTypeSum
	gauge       = pmetric.MetricTypeGauge

	delta      = pmetric.AggregationTemporalityDelta
	cumulative = pmetric.AggregationTemporalityCumulative

	// window holds four exports. No run lasts until noFlush.
	window  = time.Minute
	noFlush = 24 * time.Hour

	ourName = "ours"
)

// Suite makes the tables.
type Suite struct {
	Seed uint64
	// Shrink divides the size of every workload. It is 1 for figures that mean something.
	Shrink int
	// Collector is the path of a collector built from builder-config.yaml.
	Collector string
	// VMAgent is the path of a vmagent. If there is none, its rows are left out.
	VMAgent string
}

// Table is a titled list of comparisons.
type Table struct {
	Title string
	Rows  []measure.Row
}

// Tables returns every comparison.
func (s Suite) Tables() []Table {
	return []Table{
		{"Targets", slices.Concat(s.mergeTargets(), s.trafficTargets(), s.rescueTargets(), s.algorithms(), s.senders(), s.collectors(), s.vmagentRows())},
		{"Features", slices.Concat(s.outputs(), s.inputs(), s.state(), s.shapes(), s.ranked(), s.trafficFeatures(),
			[]measure.Row{s.advice(), {Name: "Span through the SDK adapter", Contenders: s.sdk}})},
	}
}

// fleet is the usual one. Its warm-up fills two windows, and three are measured.
func (s Suite) fleet(metric pmetric.MetricType, temporality pmetric.AggregationTemporality) workload.Fleet {
	return workload.Fleet{
		Seed: s.Seed, Epoch: measure.Epoch(), Period: window / 4, Warmup: 9, Exports: 12,
		Type: metric, Temporality: temporality, Pods: s.pods(100), Points: max(4, 100/s.Shrink), Batch: 1000, Group: 1000,
	}
}

func (s Suite) pods(n int) int { return max(min(n, 2*workload.Services), n/s.Shrink) }

// traffic is the usual one. Its warm-up outlasts the default wait, and the measured part has a flush.
func (s Suite) traffic() workload.Traffic {
	return workload.Traffic{
		Seed: s.Seed, Epoch: measure.Epoch(), Rate: s.rate(4000), Warmup: 35 * time.Second, Length: 30 * time.Second, Batch: 1000,
	}
}

func (s Suite) rate(n int) int { return max(100, n/s.Shrink) }

// entry is a pipeline that competes in a row.
type entry struct {
	stages stages
	target measure.Target
	caveat string
	// judge, if set, replaces the job's.
	judge func() pipeline.Judge
}

func faster(times float64, peer stages) entry {
	return entry{stages: peer, target: measure.Target{Time: times}}
}

func (e entry) name() string {
	var names []string
	for _, stage := range e.stages {
		names = append(names, "`"+stage.Factory.Type().String()+"`")
	}
	return strings.Join(names, " → ")
}

func (e entry) contender(name string, job pipeline.Job, timer measure.Timer) measure.Contender {
	if e.judge != nil {
		job.Judge = e.judge
	}
	return measure.Contender{Name: name, Caveat: e.caveat, Target: e.target, Run: func(t *testing.T) measure.Sample {
		return timer.Run(t, func(t *testing.T) measure.Trial { return job.Start(t, e.stages) })
	}}
}

// race is a row whose input is made once and kept for all its rounds.
func race(name string, job pipeline.Job, ours stages, peers ...entry) measure.Row {
	return measure.Row{Name: name, Contenders: func() []measure.Contender { return contenders(recorded(job), ours, peers) }}
}

// longRace is a row whose input is too large to keep.
func longRace(name string, job pipeline.Job, ours stages, peers ...entry) measure.Row {
	return measure.Row{Name: name, Once: true, Contenders: func() []measure.Contender { return contenders(job, ours, peers) }}
}

func contenders(job pipeline.Job, ours stages, peers []entry) []measure.Contender {
	all := []measure.Contender{entry{stages: ours}.contender(ourName, job, measure.CPU())}
	for _, peer := range peers {
		all = append(all, peer.contender(peer.name(), job, measure.CPU()))
	}
	return all
}

func recorded(job pipeline.Job) pipeline.Job {
	job.Steps = slices.Values(slices.Collect(job.Steps))
	return job
}

func metricsJob(signal pipeline.Signal, steps workload.Steps, want truth.Metrics) pipeline.Job {
	return pipeline.Job{Signal: signal, Steps: steps, Judge: tallies(want)}
}

func tallies(want truth.Metrics) func() pipeline.Judge {
	return func() pipeline.Judge {
		tally := truth.NewTally(want)
		return pipeline.Judge{Metrics: tally.Add, Check: tally.Check}
	}
}

// totalJob is for output whose series cannot be told in advance.
func totalJob(fleet workload.Fleet) pipeline.Job {
	return metricsJob(pipeline.Metrics, fleet.Steps, truth.Metrics{Name: workload.Metric})
}

// merged is what merging a fleet by endpoint gives.
func merged(fleet workload.Fleet) truth.Metrics {
	return truth.Metrics{Name: workload.Metric, Series: fleet.Series()}
}

func mergeJob(fleet workload.Fleet) pipeline.Job {
	return metricsJob(pipeline.Metrics, fleet.Steps, merged(fleet))
}

func trafficSteps(signal pipeline.Signal, traffic workload.Traffic) workload.Steps {
	if signal == pipeline.Logs {
		return traffic.Logs
	}
	return traffic.Spans
}

func samplingJob(signal pipeline.Signal, traffic workload.Traffic) pipeline.Job {
	return pipeline.Job{Signal: signal, Steps: trafficSteps(signal, traffic), Judge: keepsWhole(traffic, workload.Session)}
}

func connectorJob(signal pipeline.Signal, traffic workload.Traffic, metric string) pipeline.Job {
	return metricsJob(signal, trafficSteps(signal, traffic), truth.Metrics{Name: metric})
}

func keepsWhole(traffic workload.Traffic, unit truth.Unit) func() pipeline.Judge {
	return func() pipeline.Judge {
		kept := make(truth.Kept, traffic.Traces())
		return pipeline.Judge{Spans: kept.AddSpans, Logs: kept.AddLogs, Check: func(int64) error { return kept.Check(unit) }}
	}
}

// byTrace is probabilistic_sampler alone, which has the easier job.
func byTrace(times float64, traffic workload.Traffic) entry {
	peer := faster(times, stages{probabilisticSampler()})
	peer.caveat, peer.judge = "keeps traces, not sessions", keepsWhole(traffic, truth.Trace)
	return peer
}
