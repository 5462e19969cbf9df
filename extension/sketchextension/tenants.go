package sketchextension

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/option"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// hidden stands for a value that is not shown.
const hidden = "(hidden)"

// tenantNames names tenants without giving away metadata that may be credentials.
type tenantNames struct {
	shown option.Names
	// secret keeps anyone from testing guesses against a key.
	secret string
}

func newTenantNames(shown option.Names) tenantNames {
	return tenantNames{shown: shown, secret: rand.Text()}
}

// key is empty for requests without metadata.
func (n tenantNames) key(id tenant.ID) string {
	if id == "" {
		return ""
	}
	mac := hmac.New(sha256.New, []byte(n.secret))
	mac.Write([]byte(id))
	return hex.EncodeToString(mac.Sum(nil)[:8])
}

func (n tenantNames) label(id tenant.ID) string {
	var parts []string
	metadata := id.Metadata()
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		value := hidden
		if slices.ContainsFunc(n.shown, func(shown option.Name) bool { return strings.EqualFold(string(shown), key) }) {
			value = strings.Join(metadata[key], ",")
		}
		parts = append(parts, key+"="+value)
	}
	return strings.Join(parts, " ")
}

type tenantInfo struct {
	Key   string `json:"key"`
	Label string `json:"label"`
	// Name is the label if that is all of the tenant's metadata, so that it outlasts a restart. Otherwise it is the key.
	Name string `json:"name"`
	inspect.TenantCounts
}

func (t tenantInfo) isCalled(name string) bool { return name == t.Key || name == t.Name }

// compare goes by what is shown, or the order would give away what is not.
func (t tenantInfo) compare(other tenantInfo) int {
	return cmp.Or(cmp.Compare(t.Label, other.Label), cmp.Compare(t.Key, other.Key))
}

func (n tenantNames) describe(counts map[tenant.ID]*inspect.TenantCounts) map[tenant.ID]tenantInfo {
	infos, labels := map[tenant.ID]tenantInfo{}, map[string]int{}
	for id := range counts {
		labels[n.label(id)]++
	}
	for id, holdings := range counts {
		t := tenantInfo{Key: n.key(id), Label: n.label(id), TenantCounts: *holdings}
		if t.Name = t.Label; labels[t.Label] > 1 || strings.Contains(t.Label, hidden) {
			t.Name = t.Key
		}
		infos[id] = t
	}
	return infos
}

func (a *api) listTenants(r *request) (none inspect.Page[tenantInfo], _ error) {
	paging, filter, idle := r.paging(), r.filter(), r.flag("idle")
	engine, err := a.engine(r)
	if err = cmp.Or(r.err, err); err != nil {
		return none, err
	}
	summary, err := engine.Summary(r.ctx)
	if err != nil {
		return none, err
	}

	// The filter goes by what is shown, or it would give away what is not.
	var tenants []tenantInfo
	for _, t := range a.tenants.describe(summary.ByTenant) {
		if (idle || t.TenantCounts != inspect.TenantCounts{}) && filter.Matches([]byte(t.Label+" "+t.Key)) {
			tenants = append(tenants, t)
		}
	}
	slices.SortFunc(tenants, tenantInfo.compare)
	return inspect.PageOf(tenants, paging, func(t tenantInfo) tenantInfo { return t }), nil
}

// tenant returns the tenant that a request names.
func (a *api) tenant(r *request, engine inspect.Engine) (tenant.ID, error) {
	key := r.text("tenant")
	if key == "" {
		return "", nil
	}
	summary, err := engine.Summary(r.ctx)
	if err != nil {
		return "", err
	}
	for id, t := range a.tenants.describe(summary.ByTenant) {
		if t.isCalled(key) {
			return id, nil
		}
	}
	return "", notFound("the tenant has nothing in the last window, or its key is from before a restart: choose one from the list of tenants")
}
