package sketchextension

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/processor"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor"
)

// rig is an extension that is asked without a socket, so that tests can run on synctest's clock.
type rig struct {
	*testkit.Rig
	tb        testing.TB
	viewer    *viewer
	handler   http.Handler
	processor processor.Metrics
}

func newViewer(tb testing.TB, yaml string) *viewer {
	factory := NewFactory()
	cfg, err := testkit.Config(factory, yaml)
	require.NoError(tb, err)
	created, err := factory.Create(tb.Context(), extensiontest.NewNopSettings(factory.Type()), cfg)
	require.NoError(tb, err)
	return created.(*viewer)
}

func newRig(tb testing.TB, yaml string) *rig {
	v := newViewer(tb, yaml)
	r := &rig{Rig: testkit.NewRig(tb), tb: tb, viewer: v, handler: v.handler()}
	r.Extensions[component.MustNewID("sketch")] = v
	return r
}

// withProcessor runs a test on a default extension and a processor.
func withProcessor(t *testing.T, yaml string, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "")
		r.startProcessor(yaml)
		test(t, r)
	})
}

func (r *rig) startProcessor(yaml string) {
	r.processor = r.Processor(sketchprocessor.NewFactory(), yaml)
}

func (r *rig) send(requests ...pmetric.Metrics) {
	for _, md := range requests {
		require.NoError(r.tb, r.processor.ConsumeMetrics(r.tb.Context(), md))
	}
}

func closeWindow() {
	time.Sleep(time.Minute)
	synctest.Wait()
}

// ask requests a path, whose %s verbs stand for parameters to be escaped.
func (r *rig) ask(path string, parameters ...string) *httptest.ResponseRecorder {
	for _, parameter := range parameters {
		path = strings.Replace(path, "%s", url.QueryEscape(parameter), 1)
	}
	response := httptest.NewRecorder()
	r.handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "http://localhost/api/"+path, nil))
	return response
}

func get[T any](r *rig, path string, parameters ...string) T {
	r.tb.Helper()
	return decode[T](r, r.ask(path, parameters...))
}

func decode[T any](r *rig, response *httptest.ResponseRecorder) (answer T) {
	r.tb.Helper()
	require.Equal(r.tb, http.StatusOK, response.Code, response.Body.String())
	require.NoError(r.tb, json.Unmarshal(response.Body.Bytes(), &answer))
	return answer
}

// The answers, declared as a client would from the README.
type (
	page[T any] struct {
		Total, Offset int
		Items         []T
	}
	listed struct {
		ID, Name, Unit, Kind string
		Attributes           []attr.Attribute
		Amount, Total        figure
	}
	bounded struct{ Q, Under, Value, Lower, Upper, Count figure }

	distributionAnswer struct {
		listed
		Sum                     figure
		Quantiles, Shares, Bins []bounded
	}
	weighed struct {
		Value                    []attr.Attribute
		Lower, Upper, Percentile float64
		Place                    int
		CountMin                 float64 `json:"count_min"`
	}
	rankingAnswer struct {
		listed
		Groups int
		Sketch map[string]float64
		Values page[weighed]
		Found  []weighed
	}
)

type figure float64

func (f *figure) UnmarshalJSON(text []byte) error {
	v, err := strconv.ParseFloat(strings.Trim(string(text), `"`), 64)
	*f = figure(v)
	return err
}

func (r *rig) firstID(list string, parameters ...string) string {
	r.tb.Helper()
	items := get[page[listed]](r, list, parameters...).Items
	require.NotEmpty(r.tb, items)
	return items[0].ID
}

// values returns the attribute values of each item, joined.
func values(items []listed) (all []string) {
	for _, item := range items {
		var own []string
		for _, attribute := range item.Attributes {
			own = append(own, attribute.Value)
		}
		all = append(all, strings.Join(own, ","))
	}
	return all
}

type labels = map[string]any

func newMetric(name string) (pmetric.Metrics, pmetric.Metric) {
	md := pmetric.NewMetrics()
	m := md.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	m.SetName(name)
	return md, m
}

func stamp(dp interface {
	Attributes() pcommon.Map
	SetTimestamp(pcommon.Timestamp)
}, attributes labels,
) {
	dp.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	if err := dp.Attributes().FromRaw(attributes); err != nil {
		panic(err)
	}
}

// counter returns a delta counter of n points.
func counter(n int, point func(i int) (float64, labels)) pmetric.Metrics {
	md, m := newMetric("requests")
	m.SetEmptySum().SetIsMonotonic(true)
	m.Sum().SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
	for i := range n {
		value, attributes := point(i)
		dp := m.Sum().DataPoints().AppendEmpty()
		dp.SetDoubleValue(value)
		stamp(dp, attributes)
	}
	return md
}

func requests(value float64, attributes labels) pmetric.Metrics {
	return counter(1, func(int) (float64, labels) { return value, attributes })
}

// customers returns a counter in which customer ci has the weight i, from 1 to n.
func customers(n int) pmetric.Metrics {
	return counter(n, func(i int) (float64, labels) { return float64(i + 1), labels{"customer": fmt.Sprint("c", i+1)} })
}

func latency(t *testing.T, bounds []float64, counts ...uint64) pmetric.Metrics {
	fields := map[string]string{"bounds": scenario.List(bounds...), "counts": scenario.List(counts...), "sum": "123"}
	return scenario.Request(t, scenario.Point{Kind: "delta", Name: "latency", Unit: "s", Fields: fields})
}

func gauge(value float64, attributes labels) pmetric.Metrics {
	md, m := newMetric("queue")
	dp := m.SetEmptyGauge().DataPoints().AppendEmpty()
	dp.SetDoubleValue(value)
	stamp(dp, attributes)
	return md
}
