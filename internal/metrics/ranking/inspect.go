package ranking

import (
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/topk"
)

// The methods of Board in this file read the closed window. They may run beside
// Add, but not beside Prepare, Swap or Flush.

// shown yields the rankings that had any weight.
func (b *Board) shown(yield func(Row) bool) {
	for _, g := range b.ordered {
		if total := g.sketches[1-b.open].Total(); total > 0 && !yield(Row{g, total}) {
			return
		}
	}
}

// Count adds the rankings to a census.
func (b *Board) Count(census *inspect.Census) {
	for row := range b.shown {
		census.Add(row.group.rule.View, row.group.tenant, inspect.Holdings{Rankings: 1})
	}
}

// Rows returns one tenant's rankings.
func (b *Board) Rows(of tenant.ID) []Row {
	var rows []Row
	for row := range b.shown {
		if row.group.tenant == of {
			rows = append(rows, row)
		}
	}
	return rows
}

// Weights returns a copy of one ranking, or inspect.ErrGone. Its peers are the sketches of the
// other groups of its rule, tenant and unit, which are the Board's own and good until the next Prepare.
func (b *Board) Weights(id inspect.ID) (_ inspect.Weights, peers []*topk.Sketch, _ error) {
	for row := range b.shown {
		g := row.group
		if inspect.IDOf(g.id) != id {
			continue
		}
		for other := range b.shown {
			if peer := other.group; peer != g && peer.addsUpWith(g) {
				peers = append(peers, peer.sketches[1-b.open])
			}
		}
		return inspect.Weights{Ranking: row.Describe(), Groups: 1, Sketch: g.sketches[1-b.open].Clone()}, peers, nil
	}
	return inspect.Weights{}, nil, inspect.ErrGone
}

func (g *group) addsUpWith(other *group) bool {
	return g.rule == other.rule && g.tenant == other.tenant && rule.Measure(g.unit) == rule.Measure(other.unit)
}

// Row is an inspect.Row. Of its group it reads only what never changes.
type Row struct {
	group *group
	total float64
}

// Labels implements inspect.Row.
func (r Row) Labels() (name string, attributes *attr.Set) { return r.group.rule.Name, &r.group.set }

// Amount implements inspect.Row.
func (r Row) Amount() float64 { return r.total }

// View implements inspect.Row.
func (r Row) View() int { return r.group.rule.View }

// Describe implements inspect.Row.
func (r Row) Describe() inspect.Ranking {
	g := r.group
	return inspect.Ranking{
		ID: inspect.IDOf(g.id), Rule: g.rule.View, Name: g.rule.Name, Unit: g.unit, Attributes: g.set.Describe(),
		Ranked: g.rule.Ranked, K: g.rule.K, Total: inspect.Number(r.total),
	}
}
