package inspect

import (
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
	"github.com/otelsketch/otelsketch/internal/topk"
)

// Row is a series or a ranking in the last closed window. It stays valid when that window has passed.
type Row struct {
	ID         ID
	Tenant     tenant.ID
	RuleIndex  int
	Name, Unit string
	// Cost is what goes out for a series.
	Cost   Cost
	Labels *attr.Set
	// Amount is what lists are sorted by.
	Amount float64
	// Window is the index of the closed window, for Series and Ranking.
	Window int
	// One of these is set.
	Series  SeriesDetails
	Ranking RankingDetails
}

// SeriesDetails is what only a series has.
type SeriesDetails interface {
	Kind() string
	// Distribution is valid only while the row's window is the last closed one.
	Distribution(Row, Question) Distribution
}

// RankingDetails is what only a ranking has.
type RankingDetails interface {
	Ranked() (attributes []string, k int)
	// Sketch returns the ranking's own sketch, which is valid only while the row's window is the last closed one.
	Sketch(Row) *topk.Sketch
}

// AsSeries describes a row that has Series.
func (r Row) AsSeries() Series {
	return Series{ID: r.ID, Rule: r.RuleIndex, Name: r.Name, Unit: r.Unit, Kind: r.Series.Kind(), Attributes: r.Labels.Describe(), Amount: Number(r.Amount)}
}

// AsRanking describes a row that has Ranking.
func (r Row) AsRanking() Ranking {
	ranked, k := r.Ranking.Ranked()
	return Ranking{ID: r.ID, Rule: r.RuleIndex, Name: r.Name, Unit: r.Unit, Attributes: r.Labels.Describe(), Ranked: ranked, K: k, Total: Number(r.Amount)}
}
