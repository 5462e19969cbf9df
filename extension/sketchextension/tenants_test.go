package sketchextension

import (
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/testkit"
)

func TestTenantsAreShownApart(t *testing.T) {
	withProcessor(t, mergeAll+"\n"+rankCustomers, func(t *testing.T, r *rig) {
		r.send(customers(1))
		require.NoError(t, r.processor.ConsumeMetrics(testkit.AsTenant(t.Context(), "acme"), customers(2)))
		require.NoError(t, r.processor.ConsumeMetrics(testkit.AsTenant(t.Context(), "<b>"), customers(3)))
		closeWindow()

		tenants := get[page[tenantInfo]](r, "tenants").Items
		require.Len(t, tenants, 3)
		for i, want := range []struct {
			label  string
			series int
			total  figure
		}{{"", 1, 1}, {"x-scope-orgid=<b>", 3, 6}, {"x-scope-orgid=acme", 2, 3}} {
			tenant := tenants[i]
			assert.Equal(t, want.label, tenant.Label)
			assert.Equal(t, inspect.TenantCounts{Series: want.series, Rankings: 1}, tenant.TenantCounts)
			assert.Equal(t, want.series, get[page[listed]](r, "series?tenant=%s", tenant.Key).Total)
			assert.Equal(t, want.total, get[rankingAnswer](r, "ranking?merged=true&id=%s", r.firstID("rankings?tenant=%s", tenant.Key)).Total)
		}
		assert.Equal(t, tenants[2:], get[page[tenantInfo]](r, "tenants?filter=ACME").Items)
		assert.Equal(t, tenants[1:2], get[page[tenantInfo]](r, "tenants?offset=1&limit=1").Items)
		assert.Equal(t, http.StatusNotFound, r.ask("series?tenant=acme").Code)
	})
}

func TestMetadataIsHiddenUnlessListed(t *testing.T) {
	for yaml, want := range map[string]string{
		"":                              "authorization=(hidden) x-scope-orgid=acme x-team=(hidden)",
		"shown_metadata_keys: [X-Team]": "authorization=(hidden) x-scope-orgid=(hidden) x-team=red",
		"shown_metadata_keys: []":       "authorization=(hidden) x-scope-orgid=(hidden) x-team=(hidden)",
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, yaml)
			r.startProcessor(mergeAll + "\nmetadata_keys: [Authorization, x-scope-orgid, x-team]")
			for _, token := range []string{"secret-1", "secret-2"} {
				metadata := client.NewMetadata(map[string][]string{"authorization": {token}, "x-scope-orgid": {"acme"}, "x-team": {"red"}})
				require.NoError(t, r.processor.ConsumeMetrics(client.NewContext(t.Context(), client.Info{Metadata: metadata}), customers(1)))
			}
			closeWindow()

			tenants := get[page[tenantInfo]](r, "tenants").Items
			require.Len(t, tenants, 2)
			assert.Equal(t, []string{want, want}, []string{tenants[0].Label, tenants[1].Label})
			assert.NotEqual(t, tenants[0].Key, tenants[1].Key)
			assert.Zero(t, get[page[tenantInfo]](r, "tenants?filter=secret").Total)
		})
	}
}
