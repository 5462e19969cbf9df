package inspect

import (
	"math"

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
	// Period is for the engine to fill in.
	Period Window
	// Overflow says that it stands for all that found no room.
	Overflow bool
	// One of these is set.
	Series  SeriesDetails
	Ranking RankingDetails
}

// The kinds of series. A level is the value of a gauge or an up-down counter.
const (
	HistogramKind = "histogram"
	CounterKind   = "counter"
	LevelKind     = "level"
)

// SeriesDetails is what only a series has.
type SeriesDetails interface {
	Kind() string
	// Distribution is valid only while the row's window is the last closed one.
	Distribution(row Row, quantiles, under []float64) Distribution
	// Copy returns details that stay valid, and their size.
	Copy(Row) (details SeriesDetails, bytes int)
}

// RankingDetails is what only a ranking has.
type RankingDetails interface {
	Ranked() (attributes []string, k int)
	// Sketch returns the ranking's own sketch, which is valid only while the row's window is the last closed one.
	Sketch(Row) *topk.Sketch
	// Copy returns details that stay valid, and their size.
	Copy(Row) (details RankingDetails, bytes int)
}

// AsSeries describes a row that has Series.
func (r Row) AsSeries() Series {
	return Series{ID: r.ID, Rule: r.RuleIndex, Name: r.Name, Unit: r.Unit, Kind: r.Series.Kind(), Attributes: r.Labels.Describe(), Amount: Number(r.Amount), Window: r.Period}
}

// AsRanking describes a row that has Ranking.
func (r Row) AsRanking() Ranking {
	ranked, k := r.Ranking.Ranked()
	return Ranking{ID: r.ID, Rule: r.RuleIndex, Name: r.Name, Unit: r.Unit, Attributes: r.Labels.Describe(), Ranked: ranked, K: k, Total: Number(r.Amount), Window: r.Period}
}

// HasData reports whether anything was reported in the row's window.
func (r Row) HasData() bool {
	return !math.IsNaN(r.Amount) && (r.Amount != 0 || r.Series != nil && r.Series.Kind() == LevelKind)
}

// Copy returns a row whose details stay valid when its window has passed, and its size.
func (r Row) Copy() (_ Row, bytes int) {
	if r.Series != nil {
		r.Series, bytes = r.Series.Copy(r)
	} else {
		r.Ranking, bytes = r.Ranking.Copy(r)
	}
	labels := *r.Labels
	r.Labels = &labels
	for _, level := range labels {
		bytes += len(level)
	}
	return r, bytes + len(r.Name)
}

func (r Row) source() Source { return Source{Tenant: r.Tenant, Name: r.Name} }

func (r Row) asOverflow() Overflow {
	o := Overflow{Source: r.source(), Attributes: r.Labels.Describe(), Amount: Number(r.Amount), Unit: r.Unit}
	if r.Series != nil && r.Series.Kind() == HistogramKind {
		o.Unit = "observations"
	}
	return o
}
