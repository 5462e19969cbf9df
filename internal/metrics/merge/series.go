package merge

import (
	"cmp"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/gauge"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// series is one output series.
type series struct {
	cells  [2]cell
	id     attr.ID
	family *family
	set    attr.Set
	// winner is the ranked key of a series that keep_top made for one value.
	winner string
	history
}

func compareSeries(a, b *series) int {
	if order := cmp.Compare(a.family.tenant, b.family.tenant); order != 0 {
		return order
	}
	if order := a.set.Compare(&b.set); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.family.name, b.family.name), cmp.Compare(a.family.main.Unit, b.family.main.Unit), cmp.Compare(a.family.kind, b.family.kind))
}

// history is what a series carries from window to window. Only the flusher touches it.
type history struct {
	// born is the start of the first window in which it had a point, or 0 before that.
	born int64
	// since is the start time of its next histogram or counter point.
	since int64
	// active is the end of the last window in which it had any input.
	active int64
	// liveLevel and liveDerived say that those series have had a value and not yet ended.
	liveLevel, liveDerived bool

	// total is a counter's. Of a level, it only notes whether any source was a float.
	total batch.Number
	// count and sum are a summary's.
	count       uint64
	sum         float64
	exponential *histogram.ExponentialTotal
	explicit    *histogram.ExplicitTotal
	fleet       *gauge.Fleet
	headway     *headway
	// lastLevel is kept for inspection.
	lastLevel float64
}

// cell is what one series got in one window.
type cell struct {
	// used says that a point came, even if it added nothing.
	used bool
	// anchors says that values of this `other` series competed for the top k.
	anchors   bool
	histogram histogram.Window
	exemplars exemplars
	number    batch.Number
	levels    *gauge.Window
}

func (c *cell) add(run *batch.Run, p *batch.Point, now int64) {
	c.used = true
	switch {
	case p.Outcome == batch.Baseline:
		c.number.IsFloat = c.number.IsFloat || run.Kind != batch.Histogram && p.Number.Times(run.Factor).IsFloat
		return
	case run.Kind == batch.Histogram && run.Raw:
		c.histogram.AddValue(p.Number.Float*run.Factor, p.Weight, &run.Merge.Sketch)
	case run.Kind == batch.Histogram:
		c.histogram.Add(p.Histogram, run.Factor, &run.Merge.Sketch)
	case run.Kind.IsLevel():
		c.addLevel(p, run.Factor, now)
	default:
		c.number.Add(p.Number.Times(run.Factor))
	}
	for i := range p.Exemplars {
		c.exemplars.offer(&p.Exemplars[i], run.Factor)
	}
}

func (c *cell) addLevel(p *batch.Point, factor float64, now int64) {
	if c.levels == nil {
		c.levels = &gauge.Window{}
	}
	value := p.Number.Times(factor)
	c.number.IsFloat = c.number.IsFloat || value.IsFloat
	c.levels.Add(gauge.Report{
		Source: gauge.Source{p.Stream.Hi, p.Stream.Lo}, Time: p.Time, Arrival: now, Value: value.Value(), Hole: p.Outcome == batch.NoValue,
	})
}

// merge adds another cell of a histogram or a counter.
func (c *cell) merge(other *cell, o *histogram.Options) {
	c.used = true
	c.number.Add(other.number)
	c.histogram.Merge(&other.histogram, o)
	for i := range other.exemplars.kept {
		c.exemplars.offer(&other.exemplars.kept[i], 1)
	}
}

func (c *cell) reset() {
	c.used, c.anchors, c.number, c.exemplars.kept = false, false, batch.Number{}, c.exemplars.kept[:0]
	c.histogram.Reset()
	if c.levels != nil {
		c.levels.Reset()
	}
}
