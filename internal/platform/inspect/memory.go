package inspect

import (
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// maxHolders caps the tenants whose memory is listed.
const maxHolders = 100

// Memory is the bytes that one tenant holds.
type Memory struct {
	// TenantLabel is for the viewer to fill in, since Tenant may hold credentials.
	Tenant      tenant.ID        `json:"-"`
	TenantLabel string           `json:"tenant"`
	Bytes       int64            `json:"bytes"`
	ByKind      map[string]int64 `json:"by_kind"`
}

// MemoryOf lists the tenants that hold the most of a ledger, the largest first.
func MemoryOf(ledger *memory.Ledger) []Memory {
	holders, list := ledger.Holders(), []Memory{}
	for _, holder := range holders[:min(len(holders), maxHolders)] {
		m := Memory{Tenant: holder.Tenant, Bytes: holder.Total(), ByKind: map[string]int64{}}
		for kind, bytes := range holder.Usage {
			if bytes != 0 {
				m.ByKind[memory.Kind(kind).String()] = bytes
			}
		}
		list = append(list, m)
	}
	return list
}
