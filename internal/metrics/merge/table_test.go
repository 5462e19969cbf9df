package merge

import (
	"testing"
	"time"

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
	"github.com/otelsketch/otelsketch/internal/platform/memory"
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
	held    bool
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
		Rules: rules, Delta: true, MaxSeries: 100, Memory: memory.NewBudget(1 << 30).NewLedger(), Interval: time.Minute, SeriesTTL: time.Hour, Doubts: doubt.NewLog(zap.NewNop()),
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
	b := output.NewBuilder("writer", output.Destination{Send: send, SendLater: send, HeldBack: map[tenant.ID]bool{"": m.held}})
	m.Flush(b, output.Period{Start: int64(scenario.Timestamp(60 * m.windows)), End: int64(scenario.Timestamp(60*m.windows + 60))})
	b.Close()
	m.windows++
	return requests
}

func (m *merger) expect(lines string) {
	m.t.Helper()
	assert.Empty(m.t, scenario.Diff(scenario.Points(m.t, lines), scenario.Read(m.t, m.flush())))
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

func TestASeriesThatResumesWhileHeldBackShowsAllItsRise(t *testing.T) {
	m := newMerger(t, "{metrics: [calls], keep_top: {attribute: customer, k: 1}}")
	m.settings.Delta = false
	for _, line := range []string{"{customer=a} value=10", "{customer=b} value=100", "{customer=a} value=1000"} {
		m.send("delta calls "+line, nil)
		m.held = m.windows == 2
		m.flush()
	}
	m.held = false
	m.expect(`
		cumulative calls {customer=a} 120..180.001 value=0
		cumulative calls {customer=a} 120..240 value=1000`)
}
