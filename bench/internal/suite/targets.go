package suite

import (
	"time"

	"github.com/otelsketch/otelsketch/bench/internal/measure"
	"github.com/otelsketch/otelsketch/bench/internal/pipeline"
	"github.com/otelsketch/otelsketch/bench/internal/workload"
)

const (
	spanDuration = "span.duration"
	spanRule     = "merge: [{metrics: [" + spanDuration + "], " + byEndpoint + "}]"
)

func mergeRace(name string, fleet workload.Fleet, interval time.Duration, times float64) measure.Row {
	return race(name, mergeJob(fleet), sketchMerge(interval, byEndpoint), faster(times, stockMerge(fleet, interval)))
}

func (s Suite) mergeTargets() []measure.Row {
	deltas, exponentials, explicits := s.fleet(exponential, delta), s.fleet(exponential, cumulative), s.fleet(explicit, cumulative)
	return []measure.Row{
		mergeRace("Delta exponential point", deltas, noFlush, 5),
		mergeRace("Cumulative exponential point", exponentials, noFlush, 10),
		mergeRace("Cumulative explicit point", explicits, noFlush, 7),
		mergeRace("Delta exponential point, with flushes", deltas, window, 4),
		mergeRace("Cumulative exponential point, with flushes", exponentials, window, 4),
		mergeRace("Cumulative explicit point, with flushes", explicits, window, 4),
		s.streamMemory("Memory of 100,000 cumulative exponential streams", exponentials),
		s.streamMemory("Memory of 100,000 cumulative explicit streams", explicits),
	}
}

func (s Suite) streamMemory(name string, fleet workload.Fleet) measure.Row {
	fleet.Pods, fleet.Warmup, fleet.Exports = s.pods(1000), 2, 1
	peer := entry{stages: stockMerge(fleet, noFlush), target: measure.Target{Memory: 2}}
	row := longRace(name, mergeJob(fleet), sketchMerge(noFlush, byEndpoint), peer)
	row.Streams = fleet.Streams()
	return row
}

func (s Suite) trafficTargets() []measure.Row {
	keyed, rootLast := s.traffic(), s.traffic()
	rootLast.RootDelay = 5 * time.Second
	spans := samplingJob(pipeline.Spans, keyed)
	return []measure.Row{
		race("Span with a key, `wait: 0s`", spans, sketchSampling("wait: 0s"), byTrace(6, keyed)),
		race("Span with a key, default wait", spans, sketchSampling(""),
			byTrace(4, keyed), entry{stages: stockSessions()}),
		race("Log record with a key, `wait: 0s`", samplingJob(pipeline.Logs, keyed), sketchSampling("wait: 0s"), byTrace(5, keyed)),
		race("Span with the key on the root only", samplingJob(pipeline.Spans, rootLast), sketchSampling(""),
			entry{stages: tailSampling(rootLast), target: measure.Target{Time: 2, Memory: 2}}),
		race("Span into the connector", connectorJob(pipeline.Spans, keyed, spanDuration), sketchConnector(spanRule), faster(3, spanMetrics(window))),
	}
}

func (s Suite) senders() []measure.Row {
	fleet, traffic := s.fleet(exponential, cumulative), s.traffic()
	fleet.Group = fleet.Streams()
	return []measure.Row{
		twoSenders("Two senders: cumulative exponential point", mergeJob(fleet), sketchMerge(noFlush, byEndpoint)),
		twoSenders("Two senders: span with a key", inTens(samplingJob(pipeline.Spans, traffic)), sketchSampling("")),
		twoSenders("Two senders: span into the connector", inTens(connectorJob(pipeline.Spans, traffic, spanDuration)), sketchConnector(spanRule)),
	}
}

func twoSenders(name string, job pipeline.Job, ours stages) measure.Row {
	return measure.Row{Name: name, Contenders: func() []measure.Contender {
		one := recorded(job)
		two := one
		two.Senders = 2
		return []measure.Contender{
			entry{stages: ours, caveat: "elapsed time"}.contender(ourName, two, measure.Elapsed(2)),
			faster(1.6, ours).contender("ours, one sender", one, measure.Elapsed(2)),
		}
	}}
}

// inTens joins a job's steps, so that each has requests for several senders.
func inTens(job pipeline.Job) pipeline.Job {
	steps := job.Steps
	job.Steps = func(yield func(workload.Step) bool) {
		var joined workload.Step
		for step := range steps {
			if len(joined.Requests) >= 10 {
				if !yield(joined) {
					return
				}
				joined = workload.Step{}
			}
			step.Requests = append(joined.Requests, step.Requests...)
			step.Items, step.Increase = joined.Items+step.Items, joined.Increase+step.Increase
			joined = step
		}
		yield(joined)
	}
	return job
}
