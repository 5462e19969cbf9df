package advice

import (
	"fmt"
	"iter"
	"math"
	"regexp"
	"testing"
	"time"

	"github.com/prometheus/prometheus/config"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage/remote/otlptranslator/prometheusremotewrite"
	"github.com/prometheus/prometheus/util/teststorage"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// outcome is what a Prometheus makes of some requests.
type outcome struct {
	// results has each query's samples, by their labels.
	results         map[string]map[string]float64
	streams, series int
}

// store gives requests to a Prometheus that copies resource attributes as the Demo's does, and runs queries on it.
func store(t *testing.T, requests []pmetric.Metrics, queries []string) outcome {
	db := teststorage.New(t)
	db.DisableCompactions()
	promoted := []string{"service.instance.id", "service.name", "service.namespace", "service.version", "host.name", "k8s.pod.name"}
	settings := prometheusremotewrite.Settings{
		AddMetricSuffixes: true, PromoteScopeMetadata: true,
		PromoteResourceAttributes: prometheusremotewrite.NewPromoteResourceAttributes(config.OTLPConfig{PromoteResourceAttributes: promoted}),
	}
	for _, md := range requests {
		appender := db.AppenderV2(t.Context())
		_, err := prometheusremotewrite.NewPrometheusConverter(appender).FromMetrics(t.Context(), md, settings)
		require.NoError(t, err)
		require.NoError(t, appender.Commit())
	}

	promQL := parser.NewParser(parser.Options{})
	engine := promql.NewEngine(promql.EngineOpts{MaxSamples: math.MaxInt32, Timeout: time.Minute, Parser: promQL})
	run := func(text string, into map[string]float64) {
		query, err := engine.NewInstantQuery(t.Context(), db, nil, text, epoch.Add(minutes*time.Minute+15*time.Second))
		require.NoError(t, err, text)
		defer query.Close()
		vector, err := query.Exec(t.Context()).Vector()
		require.NoError(t, err, text)
		for _, sample := range vector {
			into[text+sample.Metric.String()] = sample.F
		}
	}

	o := outcome{results: map[string]map[string]float64{}, streams: countStreams(requests)}
	for _, text := range queries {
		o.results[text] = map[string]float64{}
		expr, err := promQL.ParseExpr(fillVariables(text))
		require.NoError(t, err, text)
		run(expr.String(), o.results[text])
		// An alert that does not fire has no result, so what it compares with its threshold is judged too.
		parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
			if e, ok := node.(*parser.BinaryExpr); ok && e.Op.IsComparisonOperator() && e.RHS.Type() == parser.ValueTypeScalar {
				run(e.LHS.String(), o.results[text])
			}
			return nil
		})
	}
	count := map[string]float64{}
	run(`count({__name__=~".+", __name__!="target_info"})`, count)
	for _, series := range count {
		o.series = int(series)
	}
	return o
}

// fillVariables chooses "All" for each of a dashboard's variables.
func fillVariables(text string) string {
	for _, step := range [][2]string{{`=~?"\(?\$[^"]*"`, `=~".*"`}, {`\$__interval_ms`, "60000"}, {`\$__\w*interval`, "5m"}, {`or absent\{\}`, ""}} {
		text = regexp.MustCompile(step[0]).ReplaceAllString(text, step[1])
	}
	return text
}

// agree allows for the millisecond between a raw sample and a merged one.
func agree(a, b map[string]float64) bool {
	for key, x := range a {
		if y, found := b[key]; !found || x != y && math.IsNaN(x) != math.IsNaN(y) || math.Abs(x-y) > 1e-4*math.Abs(x)+1e-12 {
			return false
		}
	}
	return len(a) == len(b)
}

func countStreams(requests []pmetric.Metrics) int {
	streams := map[string]bool{}
	for _, md := range requests {
		for _, rm := range md.ResourceMetrics().All() {
			resource := fmt.Sprint(rm.Resource().Attributes().AsRaw())
			for _, sm := range rm.ScopeMetrics().All() {
				for _, m := range sm.Metrics().All() {
					for _, attributes := range attributesOf(m) {
						streams[fmt.Sprint(resource, sm.Scope().Name(), sm.Scope().Version(), m.Name(), m.Unit(), attributes.AsRaw())] = true
					}
				}
			}
		}
	}
	return len(streams)
}

func attributesOf(m pmetric.Metric) []pcommon.Map {
	switch m.Type() {
	case pmetric.MetricTypeGauge:
		return collect(m.Gauge().DataPoints().All())
	case pmetric.MetricTypeSum:
		return collect(m.Sum().DataPoints().All())
	case pmetric.MetricTypeHistogram:
		return collect(m.Histogram().DataPoints().All())
	default:
		return collect(m.ExponentialHistogram().DataPoints().All())
	}
}

func collect[P interface{ Attributes() pcommon.Map }](points iter.Seq2[int, P]) (all []pcommon.Map) {
	for _, dp := range points {
		all = append(all, dp.Attributes())
	}
	return all
}
