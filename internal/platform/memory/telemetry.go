package memory

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// namedTenants caps the tenants that internal metrics name. The rest are added up as otherTenants.
const (
	namedTenants = 20
	otherTenants = "_other"
)

// Total returns the bytes of all kinds.
func (u Usage) Total() (total int64) {
	for _, bytes := range u {
		total += bytes
	}
	return total
}

// Holder is what one tenant holds.
type Holder struct {
	Tenant tenant.ID
	Usage
}

// Holders returns the tenants that hold anything, the largest first.
func (l *Ledger) Holders() (holders []Holder) {
	usages := l.Usage()
	for _, id := range slices.Sorted(maps.Keys(usages)) {
		holders = append(holders, Holder{id, usages[id]})
	}
	slices.SortStableFunc(holders, func(a, b Holder) int { return cmp.Compare(b.Total(), a.Total()) })
	return holders
}

// Observe returns the callback of the metric otelcol_sketch_memory_usage.
func (l *Ledger) Observe(component string) metric.Int64Callback {
	type series struct {
		kind   Kind
		tenant string
	}
	return func(_ context.Context, o metric.Int64Observer) error {
		sums := map[series]int64{}
		for rank, holder := range l.Holders() {
			name := otherTenants
			if rank < namedTenants {
				name = holder.Tenant.PublicName()
			}
			for kind, bytes := range holder.Usage {
				if bytes != 0 {
					sums[series{Kind(kind), name}] += bytes
				}
			}
		}
		for s, bytes := range sums {
			o.Observe(bytes, metric.WithAttributes(telemetry.ComponentKey.String(component), attribute.Stringer("kind", s.kind), attribute.String("tenant", s.tenant)))
		}
		return nil
	}
}
