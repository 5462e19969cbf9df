package merge

import (
	"math"
	"slices"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
	"github.com/otelsketch/otelsketch/internal/platform/tenant"
)

// The methods of Table in this file read the closed window. They may run beside
// Add, but not beside Prepare, Swap, Flush or AdvanceLevels.

// shown yields the series that go out.
func (t *Table) shown(yield func(*series) bool) {
	for _, s := range t.ordered {
		if s.born != 0 && t.listed(s) && !yield(s) {
			return
		}
	}
}

// Count adds the series to a census.
func (t *Table) Count(census *inspect.Census) {
	for s := range t.shown {
		census.Add(s.family.rule.View, s.family.tenant, inspect.Holdings{Series: 1})
	}
}

// Rows returns one tenant's series.
func (t *Table) Rows(of tenant.ID) []Row {
	rows := make([]Row, 0, len(t.ordered))
	for s := range t.shown {
		if s.family.tenant == of {
			rows = append(rows, t.row(s))
		}
	}
	return rows
}

// Row is an inspect.Row. Of its series it reads only what never changes.
type Row struct {
	series *series
	amount float64
}

func (t *Table) row(s *series) Row {
	row := Row{series: s, amount: math.NaN()}
	switch c := &s.cells[1-t.open]; {
	case s.family.kind == batch.Histogram:
		row.amount = float64(c.histogram.Count())
	case !s.family.kind.IsLevel():
		row.amount = c.number.Value()
	case s.liveLevel:
		row.amount = s.lastLevel
	}
	return row
}

// Labels implements inspect.Row.
func (r Row) Labels() (name string, attributes *attr.Set) {
	return r.series.family.main.Name, &r.series.set
}

// Amount implements inspect.Row.
func (r Row) Amount() float64 { return r.amount }

// View implements inspect.Row.
func (r Row) View() int { return r.series.family.rule.View }

// Describe implements inspect.Row.
func (r Row) Describe() inspect.Series {
	f := r.series.family
	kind := "counter"
	if f.kind == batch.Histogram {
		kind = "histogram"
	} else if f.kind.IsLevel() {
		kind = "level"
	}
	return inspect.Series{
		ID: r.series.shownID(), Rule: f.rule.View, Name: f.main.Name, Unit: f.main.Unit, Kind: kind,
		Attributes: r.series.set.Describe(), Amount: inspect.Number(r.amount),
	}
}

func (s *series) shownID() inspect.ID {
	if s.id == (attr.ID{}) {
		return inspect.IDOf(s.family.id.Bind(0, 0))
	}
	return inspect.IDOf(s.id)
}

// Distribution answers a question about one series, or returns inspect.ErrGone.
func (t *Table) Distribution(id inspect.ID, question inspect.Question) (inspect.Distribution, error) {
	for s := range t.shown {
		if s.shownID() == id {
			return t.distribution(s, question), nil
		}
	}
	return inspect.Distribution{}, inspect.ErrGone
}

func (t *Table) distribution(s *series, question inspect.Question) inspect.Distribution {
	d := inspect.Distribution{Series: t.row(s).Describe(), Quantiles: []inspect.Quantile{}, Shares: []inspect.Share{}, Bins: []inspect.Bin{}}
	window, merge := &s.cells[1-t.open].histogram, s.family.rule
	if window.Count() == 0 {
		return d
	}
	var result histogram.Result
	result.Resolve(window, &merge.Sketch)
	d.Sum = inspect.Number(result.Sum())

	quantiles := slices.Concat([]float64{0, 1}, merge.Quantiles, question.Quantiles)
	slices.Sort(quantiles)
	for _, q := range slices.Compact(quantiles) {
		lower, upper := result.QuantileBounds(q)
		d.Quantiles = append(d.Quantiles, inspect.Quantile{Q: inspect.Number(q), Estimate: estimate(result.Quantile(q), lower, upper)})
	}
	for _, v := range question.Under {
		lower, upper := result.RankBounds(v)
		d.Shares = append(d.Shares, inspect.Share{Under: inspect.Number(v), Estimate: estimate(result.Rank(v), lower, upper)})
	}
	for bin := range result.Bins() {
		d.Bins = append(d.Bins, inspect.Bin{Lower: inspect.Number(bin.Lower), Upper: inspect.Number(bin.Upper), Count: bin.Count})
	}
	return d
}

func estimate(value, lower, upper float64) inspect.Estimate {
	return inspect.Estimate{Value: inspect.Number(value), Lower: inspect.Number(lower), Upper: inspect.Number(upper)}
}
