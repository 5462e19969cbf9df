package merge

import (
	"math"
	"slices"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

// Rows implements aggregate.Aggregate. It yields the series that go out.
func (t *Table) Rows(yield func(inspect.Row) bool) {
	for _, s := range t.Sorted() {
		if s.firstStart == 0 || !t.listed(s) {
			continue
		}
		f := s.family
		row := inspect.Row{
			ID: inspect.IDOf(s.ID), Tenant: f.tenant, RuleIndex: f.rule.Index, Name: f.main.Name, Unit: f.main.Unit, Labels: &s.Labels,
			Amount: s.amount(&s.windows[t.Closed()]), Window: t.Closed(), Series: s, Cost: s.cost(), Overflow: s.Overflow,
		}
		if !yield(row) {
			return
		}
	}
}

// cost returns what a series amounts to, with all its outputs.
func (s *series) cost() (cost inspect.Cost) {
	f := s.family
	add := func(isMade bool, streams, each int) {
		if isMade {
			cost.Streams += int64(streams)
			cost.BackendSeries += int64(streams * each)
		}
	}
	if f.kind != batch.Histogram {
		add(true, 1, 1)
		add(f.kind.IsGauge() && f.rule.Extremes, 2, 1)
		return cost
	}
	outputs, quantiles := f.rule.Outputs, len(f.rule.Quantiles)
	bounds, explicit := s.boundsIn(f)
	add(explicit, 1, inspect.HistogramSeries(len(bounds)+1))
	add(!explicit && (outputs.Exponential || outputs.AsSource), 1, 1)
	add(outputs.Quantiles, quantiles, 1)
	add(outputs.QuantileBounds, 2*quantiles, 1)
	add(outputs.Summary, 1, inspect.SummarySeries(quantiles))
	return cost
}

func (s *series) amount(closed *window) float64 {
	switch {
	case s.family.kind == batch.Histogram:
		return float64(closed.histogram.Count())
	case !s.family.kind.IsGauge():
		return closed.number.Value()
	case s.gaugeOpen:
		return s.lastGauge
	default:
		return math.NaN()
	}
}

// Kind implements inspect.SeriesDetails.
func (s *series) Kind() string {
	switch {
	case s.family.kind == batch.Histogram:
		return inspect.HistogramKind
	case s.family.kind.IsGauge():
		return inspect.LevelKind
	default:
		return inspect.CounterKind
	}
}

// Distribution implements inspect.SeriesDetails.
func (s *series) Distribution(row inspect.Row, quantiles, under []float64) inspect.Distribution {
	return distribution(row, &s.windows[row.Window].histogram, s.family.rule, quantiles, under)
}

// Copy implements inspect.SeriesDetails.
func (s *series) Copy(row inspect.Row) (inspect.SeriesDetails, int) {
	c := &seriesCopy{kind: s.Kind(), rule: s.family.rule}
	c.histogram.Merge(&s.windows[row.Window].histogram, &c.rule.Sketch)
	return c, c.histogram.Bytes()
}

// seriesCopy is one window of a series. It never changes.
type seriesCopy struct {
	kind      string
	rule      *rule.Merge
	histogram histogram.Window
}

func (c *seriesCopy) Kind() string { return c.kind }

func (c *seriesCopy) Copy(inspect.Row) (inspect.SeriesDetails, int) { return c, c.histogram.Bytes() }

func (c *seriesCopy) Distribution(row inspect.Row, quantiles, under []float64) inspect.Distribution {
	return distribution(row, &c.histogram, c.rule, quantiles, under)
}

func distribution(row inspect.Row, closed *histogram.Window, merge *rule.Merge, asked, under []float64) inspect.Distribution {
	d := inspect.Distribution{Series: row.AsSeries(), Quantiles: []inspect.Quantile{}, Shares: []inspect.Share{}, Bins: []inspect.Bin{}}
	if closed.Count() == 0 {
		return d
	}
	var result histogram.Result
	result.Resolve(closed, &merge.Sketch)
	d.Sum = inspect.Number(result.Sum())

	quantiles := slices.Concat([]float64{0, 1}, merge.Quantiles, asked)
	slices.Sort(quantiles)
	for _, q := range slices.Compact(quantiles) {
		lower, upper := result.QuantileBounds(q)
		d.Quantiles = append(d.Quantiles, inspect.Quantile{Q: inspect.Number(q), Estimate: estimate(result.Quantile(q), lower, upper)})
	}
	for _, v := range under {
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
