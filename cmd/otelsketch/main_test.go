package main

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/testkit/scenario"
)

const acrossPods = `merge: [{metrics: ["*"], across_pods: true}]`

func fleet(t *testing.T) pmetric.Metrics {
	var lines string
	for _, pod := range []string{"a", "b"} {
		resource := fmt.Sprintf("(service.name=shop service.instance.id=%s k8s.pod.name=%[1]s)", pod)
		for _, route := range []string{"/x", "/y"} {
			lines += fmt.Sprintf("cumulative http.calls %s {http.route=%s} 1..10 value=5\n", resource, route)
		}
		lines += fmt.Sprintf("cumulative http.wait[s] %s 1..10 bounds=1 counts=2,3 sum=9\ngauge heat %[1]s value=1\n", resource)
	}
	return scenario.Request(t, scenario.Points(t, lines)...)
}

func asJSON(t *testing.T, md pmetric.Metrics) string {
	text, err := (&pmetric.JSONMarshaler{}).MarshalMetrics(md)
	require.NoError(t, err)
	return string(text) + "\n"
}

// folder writes files, given as names and contents, and returns their folder.
func folder(tb testing.TB, files ...string) string {
	tb.Helper()
	dir := tb.TempDir()
	for i := 0; i < len(files); i += 2 {
		require.NoError(tb, os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600))
	}
	return dir
}

func file(tb testing.TB, content string) string {
	tb.Helper()
	return filepath.Join(folder(tb, "file", content), "file")
}

func otelsketch(stdin string, args ...string) (status int, out, log string) {
	var stdout, stderr strings.Builder
	status = run(args, strings.NewReader(stdin), &stdout, &stderr)
	return status, stdout.String(), stderr.String()
}

func answer[T any](t *testing.T, stdin string, args ...string) (decoded T) {
	_, out, log := otelsketch(stdin, append(args, "--json")...)
	require.NoError(t, json.Unmarshal([]byte(out), &decoded), log)
	return decoded
}

func dashboard(expr string) string {
	return fmt.Sprintf(`{"templating": {"list": [
		{"name": "by", "type": "custom", "query": "job, Pod : k8s_pod_name"}, {"name": "safe", "type": "custom", "query": "job,http_route"},
		{"name": "n", "type": "textbox", "current": {"value": "5"}}, {"name": "any", "type": "query"}]},
		"panels": [{"title": "p", "targets": [{"expr": %q}]}]}`, expr)
}

func TestCheckKnowsWhichQueriesChange(t *testing.T) {
	const calls = "rate(http_calls_total[5m])"
	for config, reasons := range map[string]map[string]string{
		acrossPods: {
			"sum by (job, http_route) (" + calls + ") > $n":                                                              "",
			"topk($n, sum by ($safe) (increase(http_calls_total{job=~\"${job:regex}\"}[${__range_s}s] offset $n) * 60))": "",
			"histogram_quantile(0.9, sum by (le) (rate(http_wait_seconds_bucket[$__rate_interval]))) # not $by":          "",
			"avg(rate(http_wait_seconds_sum[5m])) / avg(rate(http_wait_seconds_count[5m]))":                              "",
			"sum(sum by (instance) (" + calls + "))":                                                                     "",
			"sum without (instance, service_instance_id, k8s_pod_name) (" + calls + ")":                                  "",
			"count(count by (http_route) (http_calls_total))":                                                            "",
			`sum(rate(http_calls_total{instance=~".*"}[[[interval]]]))`:                                                  "",
			"max(heat) by (instance)":                                     "",
			"sum by (exported_job) (" + calls + ")":                       "",
			"sum by (job) (heat) unless sum by (job) (" + calls + ") > 0": "",

			"sum by (exported_instance) (" + calls + ")":                     "label exported_instance",
			"sum(rate(http_calls_total{exported_k8s_pod_name='a'}[5m]))":     "label exported_k8s_pod_name",
			"group by (job) (heat) unless group by (job) (http_calls_total)": "`unless` would fire late",

			calls:                                                    "shows each series",
			"max(" + calls + ")":                                     "max takes each series",
			"count(http_calls_total)":                                "count takes each series",
			"sum(" + calls + " > 1)":                                 "> takes each series",
			"max(sum by (instance) (" + calls + "))":                 "label instance",
			"sum by ($by) (" + calls + ")":                           "label k8s_pod_name",
			"sum by ($any) (" + calls + ")":                          "a variable chooses",
			"sum(http_calls_total)":                                  "without rate",
			"sum(rate(http_calls_total[1m]))":                        "needs two points",
			"absent(sum(" + calls + "))":                             "fire late",
			"sum(rate(http_calls_total{":                             "cannot be parsed",
			"max(rate(http_${any}_total[5m]))":                       "max takes",
			`sum(rate({__name__=~"http_c.*", instance="$pod"}[5m]))`: "label instance",
			`sum by ("k8s.pod.name") (rate({"http.calls"}[5m]))`:     "label k8s.pod.name",
			`sum by (x) (label_replace(` + calls + `, "x", "$1", "instance", "(.*)"))`: "label instance",
			"sum(" + calls + " and on (instance) heat)":                                "label instance",
			"avg(rate(http_wait_seconds_sum[5m])) / avg(" + calls + ")":                "avg takes",
		},
		"merge: [{metrics: ['*'], group_by: [service.name], gauges: max}]": {
			"max by (job) (heat)":                    "",
			"sum(heat)":                              "its sum",
			"sum(rate(http_wait_seconds_count[5m]))": "_bucket, _count and _sum series end",
		},
		"merge: [{metrics: ['*'], group_by: [service.name, rpc.grpc.status_code], outputs: [histogram]}]": {
			`sum(rate(http_calls_total{error_type!=""}[5m]))`:                                                       "waits for the label error_type",
			`sum(rate(http_wait_seconds_bucket{job="shop", le="1", rpc_grpc_status_code="2", cluster="$any"}[5m]))`: "",
		},
		"merge: [{metrics: ['*'], across_pods: true, drop: ['error.*']}]": {
			`sum(rate(http_calls_total{error_type="timeout"}[5m]))`: "waits for the label error_type",
			`sum(rate(http_calls_total{code="500"}[5m]))`:           "",
		},
		"merge: [{metrics: [http.wait], unit: ms, outputs: [histogram]}]":                         {"sum(rate(http_wait_seconds_count[5m]))": "unit changes"},
		"merge: [{metrics: ['*'], name: '{metric}.all', group_by: []}]":                           {calls: ""},
		"merge: [{metrics: ['*'], keep_top: {attribute: http.route}}]":                            {"sum by (http_route) (" + calls + ")": "only the top values"},
		"spec: {config: {processors: {sketch: {instance_id: '${file:id}', " + acrossPods + "}}}}": {calls: "shows each series"},
		"exporters: {x: {escaped: '$${a1:b}', key: '${vault:a}'}}\nprocessors: {batch: , sketch/a: {interval: '${env:UNSET:-20s}', " + acrossPods + "}}": {
			"sum(rate(http_calls_total[1m]))": "", calls: "shows each series",
		},
	} {
		for expr, reason := range reasons {
			v := answer[verdict](t, asJSON(t, fleet(t)), "check", "--config", file(t, config), "--queries", file(t, dashboard(expr)), "-")
			assert.Empty(t, v.Unseen, expr)
			assert.Equal(t, reason == "cannot be parsed", len(v.Unparsed) > 0, expr)
			if reason == "" {
				assert.Empty(t, v.Changed, expr)
			} else if assert.Len(t, v.Changed, 1, expr) {
				assert.Contains(t, v.Changed[0].Reason, reason, expr)
			}
		}
	}
}

func TestQueriesAreFoundWhereverTheyAreKept(t *testing.T) {
	dir := folder(t,
		"exported.json", `{"meta": {}, "dashboard": {"__inputs": [{"name": "DS_LOGS", "pluginId": "loki"}],
			"templating": {"list": [
				{"name": "pod", "type": "query", "query": {"query": "label_values(http_calls_total{a=\"b,c\"}, instance)"}},
				{"name": "route", "type": "query", "query": "label_values(http_calls_total, http_route)"},
				{"name": "table", "type": "query", "datasource": {"type": "mysql"}, "query": "SELECT http_calls_total FROM x"}]},
			"annotations": {"list": [{"name": "starts", "iconColor": "red", "expr": "resets(http_calls_total[5m])"}]},
			"panels": [{"type": "row", "title": "row", "panels": [{"title": "nested", "targets": [{"refId": "A", "expr": "http_calls_total"}]}]},
				{"title": "logs", "datasource": "${DS_LOGS}", "targets": [{"expr": "{a=\"b\"} |= \"http_calls_total\""}]},
				{"title": "mixed", "datasource": {"type": "datasource", "uid": "-- Mixed --"}, "targets": [
					{"refId": "A", "datasource": {"type": "loki"}, "expr": "{a=\"b\"} | json"},
					{"refId": "B", "datasource": {"type": "prometheus"}, "expr": "http_calls_total"}]}]}}`,
		"old.json", "\xef\xbb\xbf"+`{"rows": [{"panels": [{"title": "old", "targets": [{"expr": "http_calls_total"}]}]}]}`,
		"resources.yaml", `
kind: PrometheusRule
spec: {groups: [{name: g, rules: [{alert: Busy, expr: http_calls_total > 1}, {record: one, expr: 1}]}]}
---
kind: ConfigMap
data:
  d.json: '{"panels": [{"title": "mapped", "targets": [{"expr": "http_calls_total"}]}]}'`,
		"grafana.yml", "groups: [{rules: [{title: Slow, data: [{datasourceUid: x, model: {expr: http_calls_total}}]}]}]",
		"README.md", "Our: dashboards: {",
	)
	status, out, log := otelsketch(asJSON(t, fleet(t)), "check", "--queries", dir, "--config", file(t, acrossPods), "-")
	assert.Equal(t, exitChanged, status)
	for _, place := range []string{`variable "pod"`, `annotation "starts"`, `panel "nested" (A)`, `panel "mixed" (B)`, `panel "old"`, `alert "Busy"`, `panel "mapped"`, `alert "Slow"`} {
		assert.Contains(t, out, place)
	}
	assert.Contains(t, out, "8 of 10 queries would change")
	assert.NotContains(t, out, "cannot be parsed")
	assert.Contains(t, log, "README.md")
}

func TestBadInputIsNamedWithItsCause(t *testing.T) {
	good, queries := file(t, asJSON(t, fleet(t))), file(t, dashboard("heat"))
	for want, args := range map[string][]string{
		"cut.json: it is not valid JSON":      {"advise", "--queries", folder(t, "cut.json", `{"panels": [`, "good.json", dashboard("heat")), good},
		"bad.yaml: yaml: line":                {"advise", "--queries", folder(t, "bad.yaml", "groups:\n- a\n b: {"), good},
		"file: it is not a Grafana dashboard": {"advise", "--queries", file(t, "a: b"), good},
		"has no dashboards or rule files":     {"advise", "--queries", t.TempDir(), good},
		"missing: no such file":               {"advise", "--queries", "missing", good},
		"request 2 is not OTLP":               {"advise", file(t, asJSON(t, fleet(t))+"# TYPE up gauge\n")},
		"has no metrics":                      {"advise", file(t, `{"resourceSpans": []}`)},
		"merge has ${file:rules.yaml}":        {"check", "--config", file(t, "sketch: {advise: true, merge: '${file:rules.yaml}'}"), "--queries", queries, good},
		"put the rules under":                 {"check", "--config", file(t, "- metrics: [a]"), "--queries", queries, good},
		"request 1 is not OTLP":               {"advise", file(t, `{"resou`+"\n"+asJSON(t, fleet(t)))},
		"is a directory: give":                {"advise", t.TempDir()},
		"give one capture":                    {"advise"},
		"check needs --config":                {"check", good},
		"no sketch processor":                 {"check", "--config", file(t, "processors: {batch: }"), "--queries", queries, good},
		"merge::0::metrics is missing":        {"check", "--config", file(t, "merge: [{drop: [a]}]"), "--queries", queries, good},
	} {
		status, out, log := otelsketch("", args...)
		assert.Equal(t, exitFailed, status, want)
		assert.Empty(t, out, want)
		assert.Contains(t, log, want)
	}
}

func TestEveryFormOfCaptureGivesTheSameAdvice(t *testing.T) {
	line := asJSON(t, fleet(t))
	proto, err := (&pmetric.ProtoMarshaler{}).MarshalMetrics(fleet(t))
	require.NoError(t, err)
	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	frame := func(body []byte) string {
		return string(binary.BigEndian.AppendUint32(nil, uint32(len(body)))) + string(body)
	}
	var zipped, indented bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	fmt.Fprint(zipper, line)
	require.NoError(t, zipper.Close())
	require.NoError(t, json.Indent(&indented, []byte(line), "", "\t"))

	for name, content := range map[string]string{
		"lines": line + "\r\n" + `{"resourceLogs": []}` + line, "cut short": line + line[:50], "indented": indented.String(),
		"cut line": line + line[:10] + "\r\n", "crash": line + line[:10] + strings.Repeat("\x00", 100_000),
		"gzip": zipped.String(), "zstd": string(encoder.EncodeAll([]byte(line), nil)),
		"protobuf": frame(proto) + frame(proto), "compressed requests": frame(encoder.EncodeAll([]byte(line), nil)),
	} {
		advice := answer[inspect.Advice](t, "", "advise", file(t, content))
		assert.Equal(t, []int64{8, 5}, []int64{advice.SeriesBefore, advice.SeriesAfter}, name)
	}
}

func TestAdviceKeepsWhatQueriesNeedAndPassesTheCheck(t *testing.T) {
	capture := file(t, asJSON(t, fleet(t)))
	queries := folder(t, "a.json", dashboard("sum(rate(http_calls_total[5m]))"), "b.json", dashboard("max(rate(http_wait_seconds_sum[5m]))"))
	advice := answer[inspect.Advice](t, "", "advise", capture, "--queries", queries)
	assert.Equal(t, []inspect.AdvisedRule{{Metrics: []string{"http.calls"}, Reduction: inspect.Reduction{AcrossPods: true, Drop: []string{"http.route"}}}}, advice.Rules)
	assert.Equal(t, int64(5), advice.SeriesAfter)
	require.Len(t, advice.LeftAlone, 1)
	assert.Contains(t, advice.LeftAlone[0].Reason, `b.json: panel "p": max takes each series`)

	_, out, _ := otelsketch("", "advise", "--queries", queries, capture)
	assert.True(t, strings.HasSuffix(out, advice.YAML))
	status, _, log := otelsketch("", "check", "--config", file(t, advice.YAML), "--queries", queries, capture)
	assert.Zero(t, status, log)

	// A live view has counted only the reductions that it chose itself.
	_, served, _ := otelsketch("", "advise", "--json", capture)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/api/advice", r.URL.Path)
		fmt.Fprint(w, served)
	}))
	defer server.Close()
	live := answer[inspect.Advice](t, "", "advise", "--queries", queries, strings.TrimPrefix(server.URL, "http://"))
	assert.Equal(t, []inspect.AdvisedRule{{Metrics: []string{"http.calls"}, Reduction: inspect.Reduction{AcrossPods: true}}}, live.Rules)
}

func TestATenantGoesByItsNameOrItsKey(t *testing.T) {
	_, served, _ := otelsketch(asJSON(t, fleet(t)), "advise", "--json", "-")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("tenant") == "k2" {
			fmt.Fprint(w, served)
			return
		}
		fmt.Fprint(w, `{"metrics": [], "tenants": [{"key": "k1", "label": "org=a"}, {"key": "k2", "label": "org=b"}]}`)
	}))
	defer server.Close()
	for _, tenant := range []string{"k2", "org=b", "b"} {
		assert.Equal(t, int64(8), answer[inspect.Advice](t, "", "advise", "--tenant", tenant, server.URL).SeriesBefore, tenant)
	}
	status, _, log := otelsketch("", "advise", server.URL)
	assert.Equal(t, exitFailed, status)
	assert.Contains(t, log, "--tenant k2   org=b")
}

func TestHistogramsThatDifferAreNotMergedUnderAQuery(t *testing.T) {
	const (
		bucket, count = `sum(rate(wait_bucket{le="0.3"}[5m]))`, "sum(rate(wait_count[5m]))"
		acrossAll     = "merge: [{metrics: [wait], group_by: [], outputs: [histogram]}]"
		finer, native = "bounds=0.1,1 counts=1,1,1", "scale=1 positive=0:1"
	)
	for _, c := range []struct {
		service, shape, config, expr string
		changed                      int
	}{
		{"shop", finer, acrossPods, bucket, 1},
		{"shop", finer, acrossPods, count, 0},
		{"shop", native, acrossPods, count, 1},
		{"cart", finer, acrossPods, bucket, 0},
		{"cart", native, acrossPods, count, 0},
		{"cart", finer, acrossAll, bucket, 1},
		{"cart", "bounds=0.3 counts=1,1", acrossAll, bucket, 0},
	} {
		capture := asJSON(t, scenario.Request(t, scenario.Points(t, fmt.Sprintf(
			"delta wait (service.name=shop pod=a) bounds=0.3 counts=1,1\ndelta wait (service.name=%s pod=b) %s", c.service, c.shape))...))
		queries := file(t, dashboard(c.expr))
		assert.Len(t, answer[verdict](t, capture, "check", "--config", file(t, c.config), "--queries", queries, "-").Changed, c.changed, c)
		if c.service == "shop" {
			assert.Len(t, answer[inspect.Advice](t, capture, "advise", "--queries", queries, "-").Rules, 1-c.changed, c)
		}
	}
}
