package advice

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.yaml.in/yaml/v3"

	"github.com/otelsketch/otelsketch/internal/testkit"
	"github.com/otelsketch/otelsketch/internal/testkit/dataset"
	"github.com/otelsketch/otelsketch/processor/sketchprocessor"
)

// careless is what people write first.
const careless = `merge: [{metrics: ["*"], drop: [k8s.pod.name, service.instance.id, host.name, container.id, process.pid], gauges: sum}]`

func TestTheDemosDashboardsAndAlert(t *testing.T) {
	judge(t, demo(t), "oteldemo_apm_dashboard.json", "oteldemo_demo_dashboard.json", "oteldemo_cart_alerts.yml")
}

func TestTheAPIServersRules(t *testing.T) { judge(t, apiServer(t), "kube_control_plane_rules.yaml") }

func judge(t *testing.T, template pmetric.Metrics, files ...string) {
	var (
		queries, flags []string
		requests       []pmetric.Metrics
		capture        []byte
	)
	for _, file := range files {
		var document any
		require.NoError(t, yaml.Unmarshal([]byte(dataset.Text(t, "queries/"+file)), &document))
		queries = append(queries, expressions(document)...)
		flags = append(flags, "--queries", filepath.Join(os.Getenv("SKETCH_DATASETS"), "queries", file+".gz"))
	}
	for minute := range minutes + 1 {
		requests = append(requests, export(template, minute))
	}
	for _, md := range requests[1:3] {
		line, err := (&pmetric.JSONMarshaler{}).MarshalMetrics(md)
		require.NoError(t, err)
		capture = append(append(capture, line...), '\n')
	}
	flags = append(flags, "--json", writeFile(t, string(capture)))
	raw := store(t, requests, queries)
	answered := slices.DeleteFunc(slices.Clone(queries), func(q string) bool { return len(raw.results[q]) == 0 })
	require.GreaterOrEqual(t, len(answered), 15, "the queries must have something to agree on")

	t.Run("advice changes no result and saves what it says", func(t *testing.T) {
		var advice struct {
			YAML          string
			Before        int `json:"series_before"`
			After         int `json:"series_after"`
			BackendBefore int `json:"backend_series_before"`
			BackendAfter  int `json:"backend_series_after"`
		}
		require.Zero(t, otelsketch(t, &advice, append([]string{"advise"}, flags...)...))
		merged := store(t, process(t, advice.YAML, requests), queries)
		for _, q := range queries {
			assert.True(t, agree(raw.results[q], merged.results[q]), "%s\n%v\n%v", q, raw.results[q], merged.results[q])
		}
		assert.InEpsilon(t, raw.streams, advice.Before, 0.03)
		assert.InEpsilon(t, merged.streams, advice.After, 0.03)
		assert.InEpsilon(t, raw.series, advice.BackendBefore, 0.03)
		assert.InEpsilon(t, merged.series, advice.BackendAfter, 0.03)
		assert.Less(t, 2*merged.series, raw.series)
		t.Logf("%d queries, %d with results. Streams %d to %d, predicted %d to %d. Backend series %d to %d, predicted %d to %d.", len(queries), len(answered),
			raw.streams, merged.streams, advice.Before, advice.After, raw.series, merged.series, advice.BackendBefore, advice.BackendAfter)
	})

	for name, config := range map[string]string{"a careless rule": careless, "across_pods": `merge: [{metrics: ["*"], across_pods: true}]`} {
		t.Run("check names what "+name+" changes", func(t *testing.T) {
			var verdict struct{ Changed []struct{ Query string } }
			assert.Equal(t, 1, otelsketch(t, &verdict, append([]string{"check", "--config", writeFile(t, config)}, flags...)...))
			merged, changed, withoutData := store(t, process(t, config, requests), queries), 0, 0
			for _, q := range queries {
				isNamed := slices.Contains(verdict.Changed, struct{ Query string }{q})
				if isNamed && len(raw.results[q])+len(merged.results[q]) == 0 {
					// Its filters match nothing in this capture, so no run can tell.
					withoutData++
					continue
				}
				if assert.Equal(t, !agree(raw.results[q], merged.results[q]), isNamed, q); isNamed {
					changed++
				}
			}
			assert.Positive(t, changed)
			t.Logf("%d change. %d more are named, and have no result on either side.", changed, withoutData)
		})
	}
}

func expressions(node any) (all []string) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			all = append(all, expressions(item)...)
		}
	case map[string]any:
		for key, value := range node {
			if text, _ := value.(string); key == "expr" && text != "" {
				all = append(all, text)
			}
			all = append(all, expressions(value)...)
		}
	}
	return all
}

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// otelsketch runs the built program, decodes its output, and returns its exit status.
func otelsketch[T any](t *testing.T, answer *T, args ...string) (status int) {
	command := exec.CommandContext(t.Context(), "../../bin/otelsketch", args...)
	command.Stderr = t.Output()
	out, err := command.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(t, err, "run make build first")
	}
	require.NoError(t, json.Unmarshal(out, answer))
	return command.ProcessState.ExitCode()
}

// process returns all that leaves a processor which gets each request at its time.
func process(t *testing.T, config string, requests []pmetric.Metrics) (out []pmetric.Metrics) {
	synctest.Test(t, func(t *testing.T) {
		rig := testkit.NewRig(t)
		processor := rig.Processor(sketchprocessor.NewFactory(), config)
		for minute, md := range requests {
			time.Sleep(time.Until(exportTime(minute)))
			own := pmetric.NewMetrics()
			md.CopyTo(own)
			require.NoError(t, processor.ConsumeMetrics(t.Context(), own))
		}
		time.Sleep(40 * time.Second)
		synctest.Wait()
		for _, request := range rig.Sink.Take() {
			out = append(out, request.Metrics)
		}
	})
	return out
}
