package inspect

import (
	"cmp"
	"slices"
	"time"

	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// maxListed caps the overflows and the holders that a summary lists.
const maxListed = 10

// WindowSummary counts the series and rankings of the last window.
type WindowSummary struct {
	// WindowEnd is zero until a window has closed.
	WindowEnd time.Time
	// ByRule is in the order of Status.Rules.
	ByRule []int
	// ByTenant also has the tenants that have only idle rows or advice, with counts of zero.
	ByTenant map[tenant.ID]*TenantCounts

	overflows []Row
	holders   map[Source]int
}

// TenantCounts is what one tenant has.
type TenantCounts struct {
	Series   int `json:"series"`
	Rankings int `json:"rankings"`
}

// AddTenant lists a tenant, and returns its counts.
func (s *WindowSummary) AddTenant(id tenant.ID) *TenantCounts {
	if s.ByTenant == nil {
		s.ByTenant = map[tenant.ID]*TenantCounts{}
	}
	counts := s.ByTenant[id]
	if counts == nil {
		counts = &TenantCounts{}
		s.ByTenant[id] = counts
	}
	return counts
}

// Add counts a row.
func (s *WindowSummary) Add(row Row) {
	if counts := s.AddTenant(row.Tenant); row.Series != nil {
		counts.Series++
	} else {
		counts.Rankings++
	}
	s.ByRule[row.RuleIndex]++

	if s.holders == nil {
		s.holders = map[Source]int{}
	}
	s.holders[row.source()]++
	if row.Overflow && row.HasData() {
		s.overflows = append(s.overflows, row)
	}
}

// Overflows returns the overflow series and rankings that took the most.
func (s *WindowSummary) Overflows() []Overflow {
	slices.SortStableFunc(s.overflows, func(a, b Row) int { return cmp.Compare(b.Amount, a.Amount) })
	return PageOf(s.overflows, Paging{Limit: maxListed}, Row.asOverflow).Items
}

// Holders returns the metrics with the most series or rankings.
func (s *WindowSummary) Holders() []Holder {
	holders := []Holder{}
	for source, count := range s.holders {
		holders = append(holders, Holder{source, count})
	}
	slices.SortFunc(holders, func(a, b Holder) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Name, b.Name)) })
	return holders[:min(len(holders), maxListed)]
}
