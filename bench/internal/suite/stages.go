package suite

import (
	"fmt"
	"strings"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/connector/countconnector"
	"github.com/open-telemetry/opentelemetry-collector-contrib/connector/spanmetricsconnector"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/cumulativetodeltaprocessor"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/deltatocumulativeprocessor"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/intervalprocessor"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/probabilisticsamplerprocessor"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/tailsamplingprocessor"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/transformprocessor"
	"go.opentelemetry.io/collector/featuregate"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/bench/internal/pipeline"
	"github.com/otelsketch/otelsketch/bench/internal/truth"
	"github.com/otelsketch/otelsketch/bench/internal/workload"
	"github.com/otelsketch/otelsketch/connector/sketchconnector"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor"
)

const byEndpoint = workload.ByEndpoint

type stages = []pipeline.Stage

// PreparePeers sets the feature gate without which tail_sampling cannot sample by session.
func PreparePeers() error {
	return featuregate.GlobalRegistry().Set("processor.tailsamplingprocessor.usetracestate", true)
}

func sketch(options string) stages {
	return stages{{Factory: sketchprocessor.NewFactory(), YAML: "{" + options + "}"}}
}

func sketchConnector(options string) stages {
	return stages{{Factory: sketchconnector.NewFactory(), YAML: "{temporality: delta, " + options + "}"}}
}

// mergeRule is a merge section for a fleet's metric.
func mergeRule(options string) string {
	return fmt.Sprintf("merge: [{metrics: [%s], %s}]", workload.Metric, options)
}

func sketchMerge(interval time.Duration, rule string) stages {
	return sketch(fmt.Sprintf("interval: %v, temporality: delta, %s", interval, mergeRule(rule)))
}

func sketchSampling(options string) stages {
	return sketch(fmt.Sprintf("sampling: {percentage: %d, %s}", truth.Percentage, options))
}

func transform(signal, statements string) pipeline.Stage {
	return pipeline.Stage{Factory: transformprocessor.NewFactory(), YAML: fmt.Sprintf("{%s_statements: [%s]}", signal, statements)}
}

// onMetrics is for statements whose context cannot be inferred.
func onMetrics(statements string) pipeline.Stage {
	return transform("metric", "{context: metric, statements: ["+statements+"]}")
}

// stockMerge sums a fleet's increases by endpoint.
func stockMerge(fleet workload.Fleet, interval time.Duration) stages {
	return append(stockDeltas(fleet), transform("metric", `
  {statements: ['keep_keys(resource.attributes, ["service.name"])']},
  {statements: ['keep_keys(datapoint.attributes, ["http.route", "http.response.status_code"])']}`),
		stockInterval(interval))
}

func stockDeltas(fleet workload.Fleet) stages {
	if fleet.Temporality != pmetric.AggregationTemporalityCumulative {
		return nil
	}
	return stages{{Factory: cumulativetodeltaprocessor.NewFactory(), YAML: "{}"}}
}

func stockInterval(interval time.Duration) pipeline.Stage {
	return pipeline.Stage{Factory: intervalprocessor.NewFactory(), YAML: fmt.Sprintf("{interval: %v}", interval)}
}

// stockCumulative turns merged deltas into cumulative series.
func stockCumulative() stages {
	return stages{transform("metric", `'set(datapoint.time, Now())'`), {Factory: deltatocumulativeprocessor.NewFactory(), YAML: "{}"}}
}

func probabilisticSampler() pipeline.Stage {
	return pipeline.Stage{
		Factory: probabilisticsamplerprocessor.NewFactory(),
		YAML:    fmt.Sprintf("{sampling_percentage: %d, mode: proportional}", truth.Percentage),
	}
}

// sessionRandomness has the stock samplers decide by session. It is for the spans that meet a condition, if there is one.
func sessionRandomness(where string) pipeline.Stage {
	return transform("trace", `'set(span.trace_state["ot"], Concat(["rv:", Substring(SHA256(span.attributes["session.id"]), 0, 14)], "")) `+where+"'")
}

// stockSessions samples sessions whose every span has the key.
func stockSessions() stages { return stages{sessionRandomness(""), probabilisticSampler()} }

// tailSampling decides a trace a second after its root, and has room for just the traces that wait.
func tailSampling(traffic workload.Traffic, morePolicies ...string) stages {
	perSecond := traffic.Rate / workload.TraceLength
	room := max(1000, perSecond*int((traffic.RootDelay+4*time.Second).Seconds()))
	return stages{sessionRandomness(`where span.attributes["session.id"] != nil`), {Factory: tailsamplingprocessor.NewFactory(), YAML: fmt.Sprintf(`{
  decision_wait: 30s, decision_wait_after_root_received: 1s, num_traces: %d, expected_new_traces_per_sec: %d,
  policies: [{name: sessions, type: probabilistic, probabilistic: {sampling_percentage: %d}}, %s]}`,
		room, perSecond, truth.Percentage, strings.Join(morePolicies, ", "))}}
}

func spanMetrics(interval time.Duration) stages {
	return stages{{Factory: spanmetricsconnector.NewFactory(), YAML: `{
  namespace: span, aggregation_temporality: AGGREGATION_TEMPORALITY_DELTA, metrics_flush_interval: ` + interval.String() + `,
  histogram: {unit: s, exponential: {max_size: 160}}, resource_metrics_key_attributes: [service.name],
  dimensions: [{name: http.route}, {name: http.response.status_code}], exclude_dimensions: [span.name, span.kind, status.code]}`}}
}

func countLogs() stages {
	return stages{{
		Factory: countconnector.NewFactory(),
		YAML:    "{logs: {log.records: {attributes: [{key: http.route}, {key: http.response.status_code}]}}}",
	}}
}
