package ranking

import (
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/topk"
)

// Rows implements aggregate.Aggregate. It leaves out the rankings that had no weight.
func (t *Table) Rows(yield func(inspect.Row) bool) {
	for _, r := range t.Sorted() {
		row := inspect.Row{
			ID: inspect.IDOf(r.ID), Tenant: r.tenant, RuleIndex: r.rule.Index, Name: r.rule.Name, Unit: r.unit, Labels: &r.Labels,
			Amount: r.sketches[t.Closed()].Total(), Window: t.Closed(), Ranking: r, Overflow: r.Overflow,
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

// Copy implements inspect.RankingDetails.
func (r *ranking) Copy(row inspect.Row) (inspect.RankingDetails, int) {
	return rankingCopy{r.rule.TopK, r.Sketch(row).Clone()}.Copy(row)
}

// rankingCopy is one window of a ranking. It never changes.
type rankingCopy struct {
	rule   *rule.TopK
	sketch *topk.Sketch
}

func (c rankingCopy) Ranked() (attributes []string, k int) { return c.rule.Ranked, c.rule.K }

func (c rankingCopy) Sketch(inspect.Row) *topk.Sketch { return c.sketch }

func (c rankingCopy) Copy(inspect.Row) (inspect.RankingDetails, int) { return c, c.sketch.Bytes() }
