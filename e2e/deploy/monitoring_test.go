package deploy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/prometheus/promql/parser"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelsketch/otelsketch/e2e/internal/fleet"
	"github.com/otelsketch/otelsketch/e2e/internal/harness"
)

type alert struct {
	Alert, Expr string
	Annotations struct{ Runbook string }
}

func alerts(t *testing.T) (all []alert) {
	for _, group := range decode[struct{ Groups []struct{ Rules []alert } }](t, monitoring+"alerts.yaml").Groups {
		all = append(all, group.Rules...)
	}
	require.NotEmpty(t, all)
	return all
}

// dashboardQueries fills in the variables as Grafana does for "All".
func dashboardQueries(t *testing.T) (queries []string) {
	dashboard := decode[struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct{ Targets []struct{ Expr string } }
	}](t, monitoring+"dashboard.json")
	variables := strings.NewReplacer("$job", ".+", "$instance", ".+", "$__rate_interval", "1m", "$__range", "3h")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	require.NotEmpty(t, queries)
	labelValues := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, labelValues.ReplaceAllString(variables.Replace(variable.Query), `count by ($2) ($1)`))
		}
	}
	return queries
}

func TestEachAlertHasARunbookAndPassesItsPromtoolTest(t *testing.T) {
	t.Parallel()
	var tested []string
	for _, test := range decode[struct {
		Tests []struct {
			Cases []struct{ Alertname string } `yaml:"alert_rule_test"`
		}
	}](t, monitoring+"alerts_test.yaml").Tests {
		tested = append(tested, test.Cases[0].Alertname)
	}
	for _, a := range alerts(t) {
		assert.Contains(t, tested, a.Alert)
		assert.NotEmpty(t, a.Annotations.Runbook, a.Alert)
	}
	need(t, "promtool")
	run(t, "promtool", "test", "rules", monitoring+"alerts_test.yaml")
}

// probes returns a query with its conditions always met, and each of its selectors. All must have data.
func probes(t *testing.T, query string) []string {
	expression, err := parser.NewParser(parser.Options{}).ParseExpr(query)
	require.NoError(t, err, query)
	var selectors []string
	parser.Inspect(expression, func(node parser.Node, _ []parser.Node) error {
		switch node := node.(type) {
		case *parser.VectorSelector:
			selectors = append(selectors, node.String())
		case *parser.BinaryExpr:
			if node.ReturnBool = node.Op.IsComparisonOperator(); node.Op == parser.LUNLESS {
				node.Op = parser.LAND
			}
		}
		return nil
	})
	return append(selectors, expression.String())
}

// countSeries returns -1 if the server has no answer.
func countSeries(server, query string) int {
	response, err := http.PostForm("http://"+server+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return -1
	}
	defer response.Body.Close()
	var answer struct {
		Data struct{ Result []struct{} }
	}
	if response.StatusCode != http.StatusOK || json.NewDecoder(response.Body).Decode(&answer) != nil {
		return -1
	}
	return len(answer.Data.Result)
}

// scrape returns the address of a Prometheus that has scraped the replica twice.
func scrape(t *testing.T, r *replica) (server string) {
	server = harness.FreeAddress(t)
	config := fmt.Sprintf("scrape_configs: [{job_name: otelsketch, scrape_interval: 500ms, static_configs: [{targets: ['%s:8888']}]}]", r.ip)
	serve(t, "prometheus", "--config.file", harness.WriteFile(t, "prometheus.yml", config), "--web.listen-address", server, "--storage.tsdb.path", t.TempDir())
	harness.Await(t, "two scrapes", 1, func() int { return countSeries(server, "sum_over_time(up[1m]) >= 2") })
	return server
}

// As after a first deployment with a wrong name in owners.yaml: senders get no error, and nothing arrives.
func TestAlertsFireWhenNoOwnerWasEverReached(t *testing.T) {
	t.Parallel()
	need(t, "prometheus")
	c := newCluster(t, built, 2)
	r := newReplica(t, built, c.kubeconfig, c.out)
	r.start()
	server, pods := scrape(t, r), newMetricFleet(c)
	harness.Await(t, "the alerts", "SketchOwnerMissing SketchRoutingStalled", func() string {
		require.NoError(t, post(r.ip+":4318", pods.request(pods.streams[0])))
		var firing []string
		for _, a := range alerts(t) {
			if countSeries(server, a.Expr) > 0 {
				firing = append(firing, a.Alert)
			}
		}
		return strings.Join(firing, " ")
	})
}

func TestNoAlertFiresOnAHealthyCollectorAndEveryQueryHasData(t *testing.T) {
	t.Parallel()
	need(t, "prometheus")
	c := startCluster(t, 1)
	pods, shop := newMetricFleet(c), newShoppers(c)
	require.NoError(t, shop.visit(0, fleet.Failure{Service: "payments"}))
	require.NoError(t, shop.Flush(t.Context()))
	pods.exportTimes(3)
	shop.arrive(c.out)

	server := scrape(t, c.replicas[0])
	queries := dashboardQueries(t)
	for _, a := range alerts(t) {
		// A condition may hold for a moment, which is what `for` allows.
		harness.Await(t, a.Alert+" to be quiet", 0, func() int { return countSeries(server, a.Expr) })
		queries = append(queries, a.Expr)
	}

	// An exporter's failures have no series before the first.
	c.out.SetDown(true)
	require.NoError(t, pods.export(0))
	harness.Await(t, "failures", 1, func() int { return countSeries(server, "rate(otelcol_exporter_send_failed_metric_points[1m])") })
	for _, query := range queries {
		for _, probe := range probes(t, query) {
			assert.Positive(t, countSeries(server, probe), probe)
		}
	}
}
