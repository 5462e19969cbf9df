package ranking

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/mark"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// Prepare empties the sketches that the next Swap opens. Until then they keep the last window, for inspection.
func (b *Board) Prepare() {
	for _, g := range b.ordered {
		g.sketches[1-b.open].Reset()
	}
}

// Swap closes the open window and opens the next.
func (b *Board) Swap() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.open = 1 - b.open
}

// Flush writes the closed window of every ranking, and drops those that were idle in it.
func (b *Board) Flush(out *output.Builder, window output.Window) {
	b.mu.Lock()
	b.ordered, b.fresh = append(b.ordered, b.fresh...), nil
	b.mu.Unlock()
	slices.SortFunc(b.ordered, func(x, y *group) int {
		return cmp.Or(cmp.Compare(x.tenant, y.tenant), cmp.Compare(x.rule.View, y.rule.View), cmp.Compare(x.unit, y.unit), x.set.Compare(&y.set))
	})

	w := writer{Builder: out, window: window}
	for i, g := range b.ordered {
		if i == 0 || g.rule != b.ordered[i-1].rule || g.unit != b.ordered[i-1].unit {
			w.describe(g)
		}
		w.write(g, 1-b.open, i)
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	b.ordered = slices.DeleteFunc(b.ordered, func(g *group) bool {
		idle := len(g.listed) == 0 && g.sketches[b.open].Total() == 0
		if idle {
			*g.counter()--
			delete(b.groups, g.id)
		}
		return idle
	})
}

type writer struct {
	*output.Builder
	window                     output.Window
	upper, lower, total, floor *output.Descriptor
	link                       mark.Link
}

func (w *writer) describe(g *group) {
	describe := func(part mark.Part, description string) *output.Descriptor {
		suffix, _ := part.Suffix()
		return &output.Descriptor{Name: g.rule.Name + suffix, Unit: g.unit, Description: description, Type: pmetric.MetricTypeGauge, Part: part}
	}
	w.upper = describe(mark.RankingUpper, "The most that each of the heaviest values weighed in the window.")
	w.lower = describe(mark.RankingLower, "The least that each of the heaviest values weighed in the window.")
	w.total = describe(mark.RankingTotal, "What all values weighed in the window.")
	w.floor = describe(mark.RankingFloor, "The most that any value not listed weighed in the window.")
	w.link = mark.Link{Writer: w.Writer(), Ranked: g.rule.RankedNames()}
}

func (w *writer) write(g *group, closed, number int) {
	sketch := g.sketches[closed]
	items, unlistedMax := sketch.Top(g.rule.K)
	if len(items) == 0 && len(g.listed) == 0 {
		return
	}
	w.Begin(g.tenant)
	w.link.Group, w.link.Listed = int64(number), int64(len(items))

	listed, stays := make([]string, len(items)), make(map[string]bool, len(items))
	for i, item := range items {
		listed[i], stays[item.Key] = item.Key, true
		set := g.set.With(g.rule.Ranked, item.Key)
		w.point(&set, w.upper).SetDoubleValue(item.Upper)
		w.point(&set, w.lower).SetDoubleValue(item.Lower)
	}
	for _, key := range g.listed {
		if !stays[key] {
			set := g.set.With(g.rule.Ranked, key)
			output.End(w.point(&set, w.upper))
			output.End(w.point(&set, w.lower))
		}
	}
	g.listed = listed

	total, floor := w.point(&g.set, w.total), w.point(&g.set, w.floor)
	if len(items) == 0 {
		output.End(total)
		output.End(floor)
		return
	}
	total.SetDoubleValue(sketch.Total())
	floor.SetDoubleValue(unlistedMax)
}

func (w *writer) point(set *attr.Set, d *output.Descriptor) pmetric.NumberDataPoint {
	const linkBytes = 16
	m := w.Metric(set, d)
	mark.AddLink(m, w.link)
	w.Grow(linkBytes)
	return output.NumberIn(m, set, w.window)
}
