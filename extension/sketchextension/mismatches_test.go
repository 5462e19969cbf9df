package sketchextension

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

// sendShop sends a counter, a gauge, a summary, and a second counter with an attribute of its own.
func (r *rig) sendShop() {
	served := requests(1, labels{"customer.id": "c1", "http.route": "/", "host.name": "h"})
	served.ResourceMetrics().At(0).Resource().Attributes().PutStr("service.name", "shop")
	timed := requests(1, labels{"region": "eu"})
	timed.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(0).SetName("http.server.request.duration")
	pauses, m := newMetric("gc.pause")
	m.SetEmptySummary().DataPoints().AppendEmpty()
	for _, md := range []pmetric.Metrics{timed, pauses, gauge(1, nil)} {
		md.ResourceMetrics().MoveAndAppendTo(served.ResourceMetrics())
	}
	r.send(served)
}

func (r *rig) mismatches() []inspect.Mismatch {
	return get[struct{ Mismatches []inspect.Mismatch }](r, "status").Mismatches
}

func TestNamesThatMatchNothingStandBesideTheNearest(t *testing.T) {
	for rules, want := range map[string]string{
		"merge: [{metrics: [requets]}]":                                                "metrics requets → requests, sure: No metric",
		"merge: [{metrics: [requests, 'htp.*']}]":                                      "metrics htp.* → http.server.request.duration, sure: No metric",
		"merge: [{metrics: [http_server_request_duration_seconds]}]":                   "→ http.server.request.duration: No metric",
		"merge: [{metrics: [zzzzzz]}]":                                                 "metrics zzzzzz → : No metric",
		"merge: [{metrics: [queue]}]":                                                  "sure: It arrives as a gauge, which this rule passes",
		"merge: [{metrics: [gc.pause]}]":                                               "sure: It arrives as a summary",
		"merge: [{metrics: [requests], types: [histogram]}]":                           "sure: It arrives with the type counter",
		"merge: [{metrics: [requests], where: {service_name: [shop]}}]":                "where service_name → service.name, sure:",
		"merge: [{metrics: [requests], where: {http.rote: [/]}}]":                      "where http.rote → http.route, sure:",
		"merge: [{metrics: [requests], where: {region: [eu]}}]":                        "where region → :",
		"merge: [{metrics: [requests], where: {http.route: [/x]}}]":                    "no point has reached it",
		"merge: [{metrics: [requests], group_by: [service_name]}]":                     "group_by service_name → service.name, sure:",
		"merge: [{metrics: [requests], group_by: [route]}]":                            "group_by route → http.route:",
		"merge: [{metrics: [requests], drop: [Customer.ID]}]":                          "drop Customer.ID → customer.id, sure:",
		"merge: [{metrics: [requests], drop: [host.name, host.id]}]":                   "drop host.id → , harmless:",
		"merge: [{metrics: [requests], keep_top: {attribute: customer}}]":              "keep_top::attribute customer → customer.id:",
		"merge: [{metrics: [requests], keep_top: {attribute: customer.id, per: [x]}}]": "keep_top::per x → :",
		"merge: [{metrics: [requests], group_by: [region]}, {metrics: ['http.*']}]":    "Only the input of other rules has it",
		"top_k: [{name: t, metrics: [requests], attributes: [custmer.id]}]":            "attributes custmer.id → customer.id, sure:",
		"top_k: [{name: t, metrics: [queue], attributes: [a]}]":                        "gauges cannot be ranked",

		"merge: [{metrics: [requests], group_by: [service.name, http.route]}, {metrics: ['http.*'], group_by: [region]}]": "",
		"merge: [{metrics: ['*'], where: {service.name: [shop], http.route: [/]}}]":                                       "",
		"merge: [{metrics: ['*'], group_by: [service.name, region, 'http.*']}]":                                           "",
		"merge: [{metrics: [queue], gauges: sum}, {metrics: [requests], drop: ['host.*']}]":                               "",
		"top_k: [{name: t, metrics: [requests], attributes: [customer.id], group_by: [service.name]}]":                    "",
	} {
		withProcessor(t, rules, func(t *testing.T, r *rig) {
			assert.Empty(t, r.mismatches(), "nothing is amiss before anything arrives")
			r.sendShop()
			var told []string
			for _, m := range r.mismatches() {
				grade := map[bool]string{true: ", sure"}[m.Sure] + map[bool]string{true: ", harmless"}[m.Harmless]
				told = append(told, fmt.Sprintf("%s %s → %s%s: %s. %s", m.Option, m.Name, m.Nearest, grade, m.Cause, m.Remedy))
			}
			assert.Len(t, told, min(len(want), 1), rules)
			assert.Contains(t, strings.Join(told, "\n"), want, rules)
		})
	}
}

func TestOnePointAmongManyEndsAMismatch(t *testing.T) {
	withProcessor(t, "merge: [{metrics: [requests], group_by: [error.type]}]", func(t *testing.T, r *rig) {
		// Each point has a name of its own, more than a scanner remembers.
		flood := func(failing int) pmetric.Metrics {
			return counter(10_000, func(i int) (float64, labels) {
				if i == failing {
					return 1, labels{"error.type": "timeout"}
				}
				return 1, labels{fmt.Sprint("key", i): "v"}
			})
		}
		r.send(flood(-1))
		assert.Len(t, r.mismatches(), 1)
		r.send(flood(77))
		assert.Empty(t, r.mismatches())
	})
}

func TestTheLogTellsOfEachMismatchOnce(t *testing.T) {
	withProcessor(t, "merge: [{metrics: [requests, zzzzzz], group_by: [service_name]}, {metrics: ['http.*'], drop: [pid]}]", func(t *testing.T, r *rig) {
		warned := func() (names []string) {
			for _, entry := range r.Logs.FilterMessageSnippet("matches nothing").All() {
				names = append(names, fmt.Sprint(entry.ContextMap()["name"], "→", entry.ContextMap()["nearest"]))
			}
			return names
		}
		r.sendShop()
		closeWindow()
		assert.Equal(t, []string{"service_name→service.name"}, warned())
		for range 10 {
			closeWindow()
		}
		assert.Equal(t, []string{"service_name→service.name", "zzzzzz→"}, warned())
	})
}
