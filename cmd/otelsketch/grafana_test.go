package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCheckKnowsWhatGrafanaPutsIntoAQuery(t *testing.T) {
	const window = `{"name": "w", "type": "interval", "query": "1m,10m", "current": {"value": %q}}`
	for _, c := range []struct{ variable, panel, target, window, reason string }{
		{window: "$__interval", reason: "use $__rate_interval"},
		{window: "${__interval_ms}ms", reason: "use $__rate_interval"},
		{window: "$__interval", panel: "1m", reason: "range of 1m0s"},
		{window: "$__interval", panel: ">2m"},
		{window: "$__rate_interval"},
		{window: "$__rate_interval", panel: "15s", reason: "range of 1m0s"},
		{window: "$__rate_interval", panel: "15s", target: "60"},
		{window: "$__rate_interval", panel: "5m", target: "10s", reason: "range of 40s"},
		{window: "$__range"},
		{window: "$w", variable: fmt.Sprintf(window, "1m"), reason: "range of 1m0s"},
		{window: "$w", variable: fmt.Sprintf(window, ""), reason: "range of 1m0s"},
		{window: "$w", variable: fmt.Sprintf(window, "10m")},
		{window: "$__interval", target: "$w", variable: fmt.Sprintf(window, "10m")},
		{window: "${n}m", variable: `{"name": "n", "type": "custom", "query": "1,5", "current": {"value": "1"}}`, reason: "range of 1m0s"},
		{window: "5m", variable: `{"type": "adhoc", "filters": [{"key": "instance", "operator": "=", "value": "a"}]}`, reason: "label instance"},
		{window: "5m", variable: `{"type": "adhoc", "filters": [{"key": "job", "operator": "=", "value": "shop"}]}`},
		{window: "5m", variable: `{"type": "groupby", "current": {"value": ["k8s_pod_name"]}}`, reason: "label k8s_pod_name"},
	} {
		queries := file(t, fmt.Sprintf(`{"templating": {"list": [%s]}, "panels": [{"interval": %q,
			"targets": [{"interval": %q, "expr": "sum(rate(http_calls_total[%s]))"}]}]}`, c.variable, c.panel, c.target, c.window))
		v := answer[verdict](t, asJSON(t, fleet(t)), "check", "--config", file(t, acrossPods), "--queries", queries, "-")
		assert.Empty(t, v.Unparsed, c)
		if c.reason == "" {
			assert.Empty(t, v.Changed, c)
		} else if assert.Len(t, v.Changed, 1, c) {
			assert.Contains(t, v.Changed[0].Reason, c.reason, c)
		}
	}
}

func TestNoQueryIsPassedOverInSilence(t *testing.T) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	fmt.Fprint(zipper, dashboard("http_calls_total"))
	require.NoError(t, zipper.Close())
	dir := folder(t,
		"linked.json", `{"panels": [{"libraryPanel": {"uid": "a", "name": "Linked"}}]}`,
		"shared.json", `{"__elements": {"b": {"uid": "b", "model": {"targets": [{"expr": "http_calls_total"}]}}},
			"panels": [{"libraryPanel": {"uid": "b", "name": "Exported"}}]}`,
		"resources.yaml", fmt.Sprintf(`
kind: ConfigMap
data: {alerts: 'groups: [{rules: [{alert: Busy, expr: http_calls_total}]}]', run.sh: 'a: b: {'}
binaryData: {d.json.gz: %s}
---
{kind: GrafanaDashboard, spec: {gzipJson: %[1]s}}
---
{kind: GrafanaDashboard, metadata: {name: Remote}, spec: {grafanaCom: {id: 1}}}`, base64.StdEncoding.EncodeToString(zipped.Bytes())),
	)
	// As a shell expands `--queries *`, with the capture first.
	paths, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	_, out, log := otelsketch(asJSON(t, fleet(t)), append([]string{"check", "-", "--config", file(t, acrossPods), "--queries"}, paths...)...)
	assert.Contains(t, out, "4 of 4 queries would change")
	assert.Contains(t, log, `linked.json lacks the queries of the library panel "Linked"`)
	assert.Contains(t, log, `the GrafanaDashboard "Remote"`)
	assert.NotContains(t, log, "Exported")
}
