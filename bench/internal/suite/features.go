package suite

import (
	"fmt"
	"slices"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/bench/internal/measure"
	"github.com/otelsketch/otelsketch/bench/internal/pipeline"
	"github.com/otelsketch/otelsketch/bench/internal/truth"
	"github.com/otelsketch/otelsketch/bench/internal/workload"
)

// No feature should be slower than the stock way to do its job.
const noSlower = 1

// shortFleet has one window of warm-up and two that are measured.
func (s Suite) shortFleet(metric pmetric.MetricType, temporality pmetric.AggregationTemporality) workload.Fleet {
	fleet := s.fleet(metric, temporality)
	fleet.Warmup, fleet.Exports = 5, 8
	return fleet
}

// stockMergeThen is the stock merge followed by further stages.
func stockMergeThen(fleet workload.Fleet, more ...pipeline.Stage) entry {
	return faster(noSlower, append(stockMerge(fleet, window), more...))
}

func (s Suite) outputs() []measure.Row {
	const bounds = "[0.01, 0.025, 0.05, 0.1, 0.25, 1.0]"
	exponentials, explicits := s.shortFleet(exponential, cumulative), s.shortFleet(explicit, cumulative)
	output := func(name string, fleet workload.Fleet, rule, suffix string, peers ...entry) measure.Row {
		want := merged(fleet)
		want.Derived = []string{workload.Metric + suffix}
		return race(name, metricsJob(pipeline.Metrics, fleet.Steps, want), sketchMerge(window, byEndpoint+", "+rule), peers...)
	}
	percentiles := func(fleet workload.Fleet) entry {
		peer := stockMergeThen(fleet, onMetrics(
			"extract_percentile_metric(50.0), extract_percentile_metric(90.0), extract_percentile_metric(95.0), extract_percentile_metric(99.0)"))
		want := merged(fleet)
		want.Derived = []string{workload.Metric + "_p99"}
		peer.judge = tallies(want)
		return peer
	}
	summaries := truth.Metrics{Name: workload.Metric + ".summary", Series: exponentials.Series()}
	return []measure.Row{
		output("Output `exponential_histogram`", exponentials, "outputs: [exponential_histogram]", "", stockMergeThen(exponentials)),
		output("Output `explicit_histogram`", explicits, "outputs: [explicit_histogram]", "", stockMergeThen(explicits)),
		output("Output `explicit_histogram`, exponential input", exponentials, "outputs: [explicit_histogram], bounds: "+bounds, "",
			stockMergeThen(exponentials, onMetrics(`'convert_exponential_histogram_to_histogram("midpoint", `+bounds+`)'`))),
		output("Output `quantiles`", exponentials, "", ".quantile", percentiles(exponentials)),
		output("Output `quantiles`, explicit input", explicits, "", ".quantile", percentiles(explicits)),
		output("Output `quantile_bounds`", explicits, "outputs: [exponential_histogram, quantile_bounds]", ".quantile.upper_bound"),
		race("Output `summary`", metricsJob(pipeline.Metrics, exponentials.Steps, summaries), sketchMerge(window, byEndpoint+", outputs: [summary]")),
		race("Cumulative output", mergeJob(exponentials), sketch(mergeRule(byEndpoint)), stockMergeThen(exponentials, stockCumulative()...)),
		output("Unit conversion, explicit", explicits, "unit: ms, outputs: [explicit_histogram]", "",
			stockMergeThen(explicits, onMetrics(`'scale_metric(1000.0, "ms")'`))),
		output("Unit conversion, exponential", exponentials, "unit: ms", ""),
	}
}

func (s Suite) inputs() []measure.Row {
	gauges, deltas := s.shortFleet(gauge, 0), s.shortFleet(exponential, delta)
	levels := func(name, options string) measure.Row {
		return race(name, mergeJob(gauges), sketch(mergeRule(byEndpoint+", gauges: sum"+options)))
	}
	explicits := s.shortFleet(explicit, delta)
	return []measure.Row{
		mergeRace("Delta explicit point", explicits, window, 3),
		race("Delta explicit point, written at its own bounds", mergeJob(explicits), sketchMerge(window, byEndpoint+", outputs: [histogram]"),
			faster(3, stockMerge(explicits, window))),
		mergeRace("Delta counter", s.shortFleet(counter, delta), window, noSlower),
		mergeRace("Cumulative counter", s.shortFleet(counter, cumulative), window, noSlower),
		levels("Gauge", ""),
		levels("Gauge, with `extremes`", ", extremes: true"),
		race("Metric that matches no rule", totalJob(deltas), sketch("merge: [{metrics: [rpc.*], "+byEndpoint+"}]"),
			faster(noSlower, stages{transform("metric", `'keep_keys(resource.attributes, ["service.name"]) where metric.name == "rpc.server.duration"'`)})),
	}
}

func (s Suite) state() []measure.Row {
	fleet := s.shortFleet(exponential, cumulative)
	stored := append(sketch("temporality: delta, storage: file_storage, "+mergeRule(byEndpoint)),
		pipeline.Stage{Factory: filestorage.NewFactory(), YAML: "{directory: '" + pipeline.TempDir + "'}"})
	tenants := totalJob(fleet)
	tenants.Tenants = 10
	grouped := fleet
	grouped.Batch, grouped.Group = fleet.Streams()/tenants.Tenants, fleet.Streams()
	tenants.Steps = grouped.Steps
	return []measure.Row{
		race("Ten tenants", tenants, sketchMerge(window, byEndpoint)),
		race("With `file_storage`", mergeJob(fleet), stored, entry{stages: stockMerge(fleet, window), caveat: "saves nothing"}),
	}
}

func (s Suite) shapes() []measure.Row {
	usual := s.shortFleet(exponential, cumulative)
	shape := func(name string, change func(*workload.Fleet)) measure.Row {
		fleet := usual
		change(&fleet)
		return mergeRace(name, fleet, window, noSlower)
	}
	million := s.shortFleet(explicit, cumulative)
	million.Pods, million.Warmup, million.Exports, million.Period = s.pods(10_000), 1, 1, window
	millionRow := longRace("A million streams, explicit, a flush for each export", mergeJob(million), sketchMerge(window, byEndpoint), stockMergeThen(million))
	millionRow.Streams = million.Streams()
	return []measure.Row{
		shape("Batches of 1 point", func(f *workload.Fleet) { f.Batch, f.Pods = 1, s.pods(40) }),
		shape("Batches of 10,000 points", func(f *workload.Fleet) { f.Batch = 10_000 }),
		shape("A hundred streams", func(f *workload.Fleet) { f.Pods, f.Points, f.Exports = 10, 10, max(8, 400/s.Shrink) }),
		millionRow,
		shape("Shuffled pods and points", func(f *workload.Fleet) { f.Shuffled = true }),
		shape("Points with 40 attributes", func(f *workload.Fleet) { f.ExtraAttributes, f.Pods = 34, s.pods(40) }),
		shape("A tenth of pods replaced at each export", func(f *workload.Fleet) { f.Lifetime = 10 }),
		race("No merging: a series for each stream", totalJob(usual), sketchMerge(window, "outputs: [exponential_histogram]"),
			faster(noSlower, append(stockDeltas(usual), stockInterval(window)))),
	}
}

func (s Suite) ranked() []measure.Row {
	const (
		keepTop = "group_by: [service.name, customer.id], keep_top: {attribute: customer.id, k: 100}"
		top     = "top.customers"
	)
	ranking := func(metric, attribute string) string {
		return fmt.Sprintf("top_k: [{name: %s, metrics: [%s], attributes: [%s], k: 100}]", top, metric, attribute)
	}
	rankedTotal := truth.Metrics{Name: top + ".total", PerWindow: true, Derived: []string{top}}
	pair := func(run func(string, pipeline.Job, stages, ...entry) measure.Row, input string, fleet workload.Fleet) []measure.Row {
		return []measure.Row{
			run("`keep_top`, "+input, totalJob(fleet), sketchMerge(window, keepTop)),
			run("`top_k`, "+input, metricsJob(pipeline.Metrics, fleet.Steps, rankedTotal), sketch(ranking(workload.Metric, "customer.id"))),
		}
	}
	histograms := s.shortFleet(exponential, delta)
	histograms.Customers = 100_000
	// The same requests, so that only the values differ: thirteen exports go once through the many.
	few, many := s.shortFleet(counter, delta), s.shortFleet(counter, delta)
	few.Customers, few.Pods = 100_000, s.pods(8600)
	many.Customers, many.Pods = 10_000_000, s.pods(8600)
	return slices.Concat(
		pair(race, "delta exponential points", histograms),
		pair(longRace, "delta counters, 100,000 values", few),
		pair(longRace, "delta counters, 10 million values", many),
		[]measure.Row{race("`top_k` in the connector", metricsJob(pipeline.Spans, s.traffic().Spans, rankedTotal),
			sketchConnector(ranking(spanDuration, "client.address")))},
	)
}

func (s Suite) trafficFeatures() []measure.Row {
	const records, size = "log.records", "http.response.body.size"
	usual := s.traffic()
	usual.Rate = s.rate(2000)
	var rows []measure.Row
	for _, batch := range []struct {
		name string
		size int
		// connector is its target.
		connector float64
	}{{"1 span", 1, 2}, {"10,000 spans", 10_000, noSlower}} {
		traffic := usual
		traffic.Batch = batch.size
		rows = append(rows,
			race("Sampling, batches of "+batch.name, samplingJob(pipeline.Spans, traffic), sketchSampling(""),
				faster(noSlower, stockSessions())),
			race("Connector, batches of "+batch.name, connectorJob(pipeline.Spans, traffic, spanDuration), sketchConnector(spanRule),
				faster(batch.connector, spanMetrics(window))))
	}
	// A span that was decided early would break its session.
	rootLast, keyless := usual, usual
	rootLast.RootDelay = 5 * time.Second
	keyless.Rate, keyless.RootDelay, keyless.Warmup, keyless.Length = max(1000, s.rate(20_000)), 29*time.Second, 30*time.Second, 10*time.Second
	counting := faster(noSlower, countLogs())
	counting.caveat = "merges only within a request"
	return append(rows,
		race("Log record with a key, default wait", samplingJob(pipeline.Logs, usual), sketchSampling(""), byTrace(noSlower, usual)),
		race("Log records whose key comes 5 s late", samplingJob(pipeline.Logs, rootLast), sketchSampling("")),
		longRace("20,000 spans a second that wait 29 s for their key", samplingJob(pipeline.Spans, keyless), sketchSampling(""),
			faster(noSlower, tailSampling(keyless))),
		race("Log record into the connector", connectorJob(pipeline.Logs, usual, records),
			sketchConnector("merge: [{metrics: ["+records+"], "+byEndpoint+"}]"), counting),
		race("Span attribute into the connector, by `values`", connectorJob(pipeline.Spans, usual, size),
			sketchConnector("values: ["+size+"], merge: [{metrics: ["+size+"], "+byEndpoint+"}]")),
	)
}
