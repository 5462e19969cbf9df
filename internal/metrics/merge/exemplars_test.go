package merge

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/metrics/aggregate"
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/ingest"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/state"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
)

// merger is a Table of one rule, with delta output.
type merger struct {
	*Table
	t       *testing.T
	reader  *ingest.Reader
	windows float64
}

func newMerger(t *testing.T, yaml string) *merger {
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(yaml))
	require.NoError(t, err)
	conf, err := retrieved.AsConf()
	require.NoError(t, err)
	configs := make([]rule.MergeConfig, 1)
	require.NoError(t, conf.Unmarshal(&configs[0]))
	rules := rule.NewSet(configs, nil, 0.01, 2048, nil)
	return &merger{t: t, reader: ingest.NewReader(&ingest.Settings{Rules: rules}), Table: New(aggregate.Settings{
		Rules: rules, Delta: true, MaxSeries: 100, Interval: time.Minute, SeriesTTL: time.Hour, Doubts: doubt.NewLog(zap.NewNop()),
	})}
}

// send gives the first point's exemplars their ids, from their values, and own attributes.
func (m *merger) send(lines string, own map[string]any) {
	md := scenario.Request(m.t, scenario.Points(m.t, lines)...)
	if first := md.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(0); first.Type() == pmetric.MetricTypeSum {
		for _, e := range first.Sum().DataPoints().At(0).Exemplars().All() {
			e.SetTraceID(pcommon.TraceID{byte(e.DoubleValue())})
			e.SetSpanID(pcommon.SpanID{1})
			require.NoError(m.t, e.FilteredAttributes().FromRaw(own))
		}
	}
	m.reader.Begin("", true)
	m.Add(m.reader.Metrics(md), time.Now())
}

func (m *merger) flush() (requests []testkit.Request) {
	m.Prepare()
	m.Swap()
	send := func(_ tenant.ID, md pmetric.Metrics) { requests = append(requests, testkit.Request{Metrics: md}) }
	b := output.NewBuilder("writer", output.Destination{Send: send, SendLater: send})
	m.Flush(b, output.Period{Start: int64(scenario.Timestamp(60 * m.windows)), End: int64(scenario.Timestamp(60*m.windows + 60))})
	b.Close()
	m.windows++
	return requests
}

func (m *merger) expect(lines string) {
	m.t.Helper()
	assert.Empty(m.t, scenario.Diff(scenario.Points(m.t, lines), scenario.Read(m.t, m.flush())))
}

// exemplarAttributes flushes a counter, and returns the attributes of each exemplar by its value.
func (m *merger) exemplarAttributes() map[float64]map[string]any {
	all := map[float64]map[string]any{}
	for _, dp := range m.flush()[0].Metrics.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(0).Sum().DataPoints().All() {
		for _, e := range dp.Exemplars().All() {
			all[e.DoubleValue()] = e.FilteredAttributes().AsRaw()
		}
	}
	return all
}

func TestAnExemplarHasTheAttributesThatItsSeriesLacks(t *testing.T) {
	m := newMerger(t, "{metrics: [calls], group_by: [service, route], keep_top: {attribute: customer, k: 1}}")
	m.send("delta calls (service=shop zone=a k8s.pod.name=p1) {route=/ code=200 customer=big} value=9 exemplars=1:1", nil)
	m.send("delta calls (service=shop k8s.pod.name=p2) {route=/ code=500 customer=small} value=1 exemplars=2:1", map[string]any{"user": "u", "trace_id": "x"})
	assert.Equal(t, map[float64]map[string]any{
		1: {"k8s.pod.name": "p1", "code": int64(200), "zone": "a"},
		2: {"k8s.pod.name": "p2", "code": int64(500), "customer": "small", "user": "u"},
	}, m.exemplarAttributes())
}

func TestAnExemplarFitsOpenMetrics(t *testing.T) {
	const ids = len("trace_id") + 32 + len("span_id") + 16
	for length := 1; length < 200; length++ {
		m := newMerger(t, "{metrics: [calls], group_by: []}")
		m.send("delta calls (a=resource k8s.pod.name=shop-1) {url="+strings.Repeat("é", length)+" z=last} value=1 exemplars=1:1", nil)
		attributes, characters := m.exemplarAttributes()[1], ids
		for key, value := range attributes {
			characters += len(key) + utf8.RuneCountInString(value.(string))
		}
		require.LessOrEqual(t, characters, 128)
		require.Equal(t, "shop-1", attributes["k8s.pod.name"])
		require.Equal(t, ids+len("k8s.pod.name"+"shop-1"+"url")+length <= 128, attributes["url"] != nil, "a URL of %d characters", length)
	}
}

func TestExemplarsOfKeptTracesComeFirst(t *testing.T) {
	m := newMerger(t, "{metrics: [calls]}")
	kept := map[byte]bool{1: true}
	m.settings.KeptTrace = func(_ tenant.ID, id pcommon.TraceID) bool { return kept[id[0]] }
	for value := range 40 {
		m.send(fmt.Sprintf("delta calls value=1 exemplars=%d:%d", value+1, 50-value), nil)
	}
	kept[30] = true // The sampler decides after the exemplar has come.
	m.expect("delta calls value=40 exemplars=40:11,39:12,30:21,1:50")
}

func TestNamesAndVariantsOutliveARestart(t *testing.T) {
	const config = "{metrics: [q], gauges: sum, extremes: true}"
	before, after := newMerger(t, config), newMerger(t, config)
	before.send("gauge q value=1\ngauge q.max value=50", nil)
	before.send("delta q value=2", nil)
	before.flush()
	require.Empty(t, state.Copy([]state.Section{after.Section()}, []state.Section{before.Section()}))

	after.windows = 1
	after.send("delta q {new=1} value=2", nil)
	after.send("gauge q value=3", nil)
	after.expect(`
		gauge q value=3
		gauge q.min
		gauge q.max.derived value=3
		delta q {new=1 otelsketch.variant=q,counter} value=2`)
}
