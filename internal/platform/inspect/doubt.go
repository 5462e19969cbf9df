package inspect

import (
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// Doubt is one reason why the figures of one service's metric may not be exact.
type Doubt struct {
	Reason string `json:"reason"`
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
	// TenantLabel is for the viewer to fill in, since Tenant may hold credentials.
	Tenant      tenant.ID `json:"-"`
	TenantLabel string    `json:"tenant,omitempty"`
	Service     string    `json:"service"`
	Metric      string    `json:"metric"`
	Points      uint64    `json:"points"`
	Last        time.Time `json:"last"`
}
