package inspect

import (
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// Mismatch is a name in a rule that has matched nothing since the start, or else a rule that no point has reached.
type Mismatch struct {
	// Rule is a path, such as merge::0. It is empty for a connector's values.
	Rule   string `json:"rule"`
	Option string `json:"option,omitempty"`
	Name   string `json:"name,omitempty"`
	// Nearest is the most similar name that does arrive, if any is similar.
	Nearest string `json:"nearest,omitempty"`
	Cause   string `json:"cause"`
	Remedy  string `json:"remedy"`
	// Sure says that it is a mistake, and not just a name that is yet to come. Harmless says that it is most likely none.
	Sure     bool `json:"sure"`
	Harmless bool `json:"harmless"`
}

// Refusal counts the points that a rule could not use for one reason.
type Refusal struct {
	Reason string `json:"reason"`
	Cause  string `json:"cause"`
	Points uint64 `json:"points"`
	// Metrics names the latest few that were refused, and Last is when.
	Metrics []string  `json:"metrics"`
	Last    time.Time `json:"last,omitzero"`
}

// Source is a tenant's metric.
type Source struct {
	// TenantLabel is for the viewer to fill in, since Tenant may hold credentials.
	Tenant      tenant.ID `json:"-"`
	TenantLabel string    `json:"tenant"`
	Name        string    `json:"name"`
}

// Overflow is a series or a ranking into which those that found no room are folded.
type Overflow struct {
	Source
	Attributes []attr.Attribute `json:"attributes"`
	// Amount is what it took in the last window. Unit is that of the amount.
	Amount Number `json:"amount"`
	Unit   string `json:"unit"`
}

// Holder is a metric, and the number of its series or rankings.
type Holder struct {
	Source
	Count int `json:"count"`
}
