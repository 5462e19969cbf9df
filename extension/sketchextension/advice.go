package sketchextension

import (
	"slices"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

type advice struct {
	inspect.Advice
	// Tenant is the key of the tenant that the advice is for, and Tenants lists all that have any.
	Tenant  string       `json:"tenant"`
	Tenants []tenantInfo `json:"tenants"`
}

// advice answers for the tenant that a request names. With no name, that is the only one, or else requests without metadata.
func (a *api) advice(r *request) (advice, error) {
	adviser, err := partOf(a, r, "advise: true", func(e *entry) inspect.Adviser { return e.Adviser })
	if err != nil {
		return advice{}, err
	}
	var (
		chosen  tenant.ID
		watched inspect.WindowSummary
	)
	for _, id := range adviser.Tenants() {
		watched.AddTenant(id)
	}
	// Unlike a.tenant, this needs no window, so it answers during a flush too.
	answer, key := advice{Tenants: []tenantInfo{}}, r.text("tenant")
	for id, t := range a.tenants.describe(watched.ByTenant) {
		if answer.Tenants = append(answer.Tenants, t); t.isCalled(key) || key == "" && len(watched.ByTenant) == 1 {
			chosen, answer.Tenant = id, t.Key
		}
	}
	if key != "" && answer.Tenant == "" {
		return advice{}, notFound("the tenant has sent no metrics lately, or its key is from before a restart: choose one from the tenants in api/advice")
	}
	slices.SortFunc(answer.Tenants, tenantInfo.compare)
	answer.Advice = adviser.Advice(chosen)
	return answer, nil
}
