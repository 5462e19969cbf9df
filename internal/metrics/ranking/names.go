package ranking

import (
	"cmp"
	"slices"

	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

func (r *ranking) hasNameOf(other *ranking) bool {
	return r.rule == other.rule && r.tenant == other.tenant
}

// settleName returns the name of the rankings with which sorted begins. If their weights
// have several units, it makes variants of all but those in the unit that went out first.
func (t *Table) settleName(sorted []*ranking) string {
	first := sorted[0]
	if end := slices.IndexFunc(sorted, func(r *ranking) bool { return !r.hasNameOf(first) }); end >= 0 {
		sorted = sorted[:end]
	}
	name := t.settings.Rules.Names.ForRanking(first.tenant, first.rule.Name, first.unit)
	plain := sorted[max(slices.IndexFunc(sorted, func(r *ranking) bool { return r.open && !r.variant }), 0)]
	collides := name != first.rule.Name
	for _, r := range sorted {
		r.variant = r.variant || rule.Measure(r.unit) != rule.Measure(plain.unit)
		collides = collides || r.variant
	}
	if collides {
		t.settings.Doubts.Add(doubt.Case{Reason: doubt.NameCollision, Tenant: first.tenant, Metric: first.rule.Name}, 1)
	}
	return name
}

func (r *ranking) outputLabels() attr.Set {
	if !r.variant {
		return r.Labels
	}
	return r.Labels.WithString(rule.VariantKey, cmp.Or(rule.Measure(r.unit), "count"))
}
