package ranking

import (
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/topk"
)

// Rows implements aggregate.Aggregate. It leaves out the rankings that had no weight.
func (t *Table) Rows(yield func(inspect.Row) bool) {
	for _, r := range t.Sorted() {
		row := inspect.Row{
			ID: inspect.IDOf(r.ID), Tenant: r.tenant, RuleIndex: r.rule.Index, Name: r.rule.Name, Unit: r.unit, Labels: &r.Labels,
			Amount: r.sketches[t.Closed()].Total(), Window: t.Closed(), Ranking: r,
		}
		if row.Amount > 0 && !yield(row) {
			return
		}
	}
}

// Ranked implements inspect.RankingDetails.
func (r *ranking) Ranked() (attributes []string, k int) { return r.rule.Ranked, r.rule.K }

// Sketch implements inspect.RankingDetails.
func (r *ranking) Sketch(row inspect.Row) *topk.Sketch { return r.sketches[row.Window] }
