package aggregate

import (
	"github.com/otelsketch/otelsketch/internal/platform/memory"
	"github.com/otelsketch/otelsketch/internal/platform/telemetry"
)

// Limit caps a number of things, of which tenants have fair shares. It is guarded by a table's lock.
type Limit struct {
	telemetry.Limit
	Shares memory.Shares
}

// Report returns the limit with its present use.
func (l *Limit) Report() telemetry.Limit {
	report := l.Limit
	report.Used = l.Shares.Used()
	return report
}

// IsExceededBy reports whether a tenant must give some back.
func (l *Limit) IsExceededBy(share *memory.Share) bool {
	return l.Shares.Used() > l.Capacity && share.Room(l.Capacity) < 0
}

// Quota caps some entries of a Table. Overflow entries that keep a service may take half of Overflows.
type Quota struct{ Entries, Overflows Limit }

func (q *Quota) limitOf(k *Key) *Limit {
	if k.Overflow {
		return &q.Overflows
	}
	return &q.Entries
}

// MustGiveBack reports whether an entry's tenant is over its share of the quota, or of the memory for a kind.
func (q *Quota) MustGiveBack(k *Key, kind memory.Kind) bool {
	return q.limitOf(k).IsExceededBy(k.share) || k.account.Excess(kind) > 0
}

// CountHit records that an entry which was in use has been given back. The table's lock must be held.
func (q *Quota) CountHit(k *Key) {
	if limit := q.limitOf(k); limit.IsExceededBy(k.share) {
		limit.Hits++
	} else {
		k.account.Hit()
	}
}
