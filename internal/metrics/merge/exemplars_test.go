package merge

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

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
