package sketchextension

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

func ofPods(n int) pmetric.Metrics {
	return counter(n, func(i int) (float64, labels) { return 1, labels{"pod": i} })
}

func TestAdviceKeepsTenantsApart(t *testing.T) {
	withProcessor(t, "advise: true\nmetadata_keys: [org]", func(t *testing.T, r *rig) {
		for org, pods := range map[string]int{"secret-a": 3, "secret-b": 5} {
			ctx := client.NewContext(t.Context(), client.Info{Metadata: client.NewMetadata(map[string][]string{"org": {org}})})
			require.NoError(t, r.processor.ConsumeMetrics(ctx, ofPods(pods)))
		}
		assert.Len(t, r.Sink.Take(), 2)
		closeWindow()
		assert.NotContains(t, r.ask("advice").Body.String(), "secret")
		assert.Equal(t, http.StatusNotFound, r.ask("advice?tenant=other").Code)

		var before []int64
		for _, tenant := range get[advice](r, "advice").Tenants {
			own := get[advice](r, "advice?tenant=%s", tenant.Key)
			assert.Contains(t, own.YAML, `- metrics: ["*"]`)
			assert.Equal(t, 60.0, own.WatchedSeconds)
			before = append(before, own.SeriesBefore)
		}
		assert.ElementsMatch(t, []int64{3, 5}, before)
	})
}

func TestADryRunSaysWhatItWouldSave(t *testing.T) {
	withProcessor(t, "dry_run: true\nmerge: [{metrics: [requests], across_pods: true}]", func(t *testing.T, r *rig) {
		assert.Contains(t, r.ask("advice").Body.String(), "advise: true")
		r.send(ofPods(10))
		closeWindow()
		assert.Equal(t, inspect.Cost{Streams: 9, BackendSeries: 9}, get[status](r, "status").DryRun.Saves)
	})
}
