package ranking

import (
	"cmp"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/aggregate"
	"github.com/otelsketch/otelsketch/internal/metrics/output"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/topk"
)

// Flush implements aggregate.Aggregate. A ranking is dropped after one idle window.
func (t *Table) Flush(out *output.Builder, period output.Period) {
	sorted := t.Sort()
	shareUnknown(sorted, t.Closed())
	w := writer{Builder: out, period: period}
	for i, r := range sorted {
		if i == 0 || !r.hasNameOf(sorted[i-1]) {
			w.name = t.settleName(sorted[i:])
		}
		t.flushOne(&w, r, i)
	}
	t.RemoveIf(func(r *ranking) bool { return !r.open && r.carriedSince == 0 && r.sketches[t.Open()].Total() == 0 })
	t.giveBack(out, period)
}

func (t *Table) flushOne(w *writer, r *ranking, number int) {
	meter, closed := t.settings.NewMeter(r.Account(), t.Kind), r.sketches[t.Closed()]
	defer meter.Settle()
	before := r.historyBytes()
	if w.HoldsBack(r.tenant) {
		r.carry(closed, w.period, &meter)
	} else {
		w.write(r, closed, number)
	}
	meter.Grow(r.historyBytes() - before)
}

// giveBack removes rankings of the tenants that are over their share, overflow rankings last.
// Their gauges end after the values of this flush have gone out.
func (t *Table) giveBack(out *output.Builder, period output.Period) {
	w, number := writer{Builder: out.Later(), period: aggregate.JustAfter(period)}, 0
	for _, overflow := range []bool{false, true} {
		t.Sweep(func(r *ranking) bool {
			if r.Overflow != overflow || out.HoldsBack(r.tenant) || !r.rule.quota.MustGiveBack(&r.Key, t.Kind) || !t.remove(r) {
				return false
			}
			w.name, number = t.settings.Rules.Names.ForRanking(r.tenant, r.rule.Name, r.unit), number+1
			w.write(r, topk.New(topk.Size{}), number)
			return true
		})
	}
}

// remove moves what a ranking's open window has to an overflow ranking, and removes it. It reports whether it could.
func (t *Table) remove(r *ranking) bool {
	origin := t.originOfStored(r.group)
	t.Lock()
	defer t.Unlock()
	defer origin.Settle()
	if open := t.Open(); r.sketches[open].Total() > 0 {
		to := t.OverflowOf(&r.Key, &origin, r.newRanking)
		if to == nil {
			return false
		}
		before := to.windowBytes(open)
		items, unlistedMax := r.sketches[open].Top(r.rule.Size.Entries)
		for i := range items {
			items[i].Key = string(to.spelling.Of([]byte(items[i].Key)))
		}
		to.sketches[open].MergeList(items, unlistedMax, r.sketches[open].Total())
		to.unknown[open] += r.unknown[open]
		origin.Grow(to.windowBytes(open) - before)
	}
	r.rule.quota.CountHit(&r.Key)
	t.Remove(r)
	return true
}

// End implements aggregate.Aggregate. It writes that every gauge has no value from now on.
func (t *Table) End(out *output.Builder, period output.Period) {
	w, sorted, empty := writer{Builder: out, period: period}, t.Sorted(), topk.New(topk.Size{})
	for i, r := range sorted {
		if i == 0 || !r.hasNameOf(sorted[i-1]) {
			w.name = t.settings.Rules.Names.ForRanking(r.tenant, r.rule.Name, r.unit)
		}
		w.write(r, empty, i)
	}
}

// shareUnknown widens the bounds of each ranking by the SDK overflow of those that differ from
// it only in point attributes. An SDK drops all of these when it overflows.
func shareUnknown(all []*ranking, window int) {
	type source struct {
		group
		parents [attr.Point]attr.Labels
	}
	sourceOf := func(r *ranking) source {
		return source{group{r.rule, r.tenant, rule.Measure(r.unit)}, [attr.Point]attr.Labels(r.Labels[:attr.Point])}
	}
	unknown := map[source]float64{}
	for _, r := range all {
		if r.unknown[window] > 0 {
			unknown[sourceOf(r)] += r.unknown[window]
		}
	}
	for _, r := range all {
		if len(unknown) > 0 && r.sketches[window].Total() > 0 {
			r.sketches[window].Widen(unknown[sourceOf(r)] - r.unknown[window])
		}
	}
}

type writer struct {
	*output.Builder
	// period is that of the flush, and covers that of the ranking being written.
	period, covers             output.Period
	upper, lower, total, floor *output.Descriptor
	link                       output.Link
	// name is that of the ranking being written, and described the group that the descriptors are for.
	name      string
	described group
}

func (w *writer) describe(r *ranking) {
	if r.group == w.described {
		return
	}
	w.described = r.group
	describe := func(part output.Part, description string) *output.Descriptor {
		suffix, _ := part.Suffix()
		return &output.Descriptor{Name: w.name + suffix, Unit: r.unit, Description: description, Type: pmetric.MetricTypeGauge, Part: part}
	}
	w.upper = describe(output.RankingUpper, "The most that each of the heaviest values weighed in the window.")
	w.lower = describe(output.RankingLower, "The least that each of the heaviest values weighed in the window.")
	w.total = describe(output.RankingTotal, "What all values weighed in the window.")
	w.floor = describe(output.RankingFloor, "The most that any value not listed weighed in the window.")
	w.link = output.Link{Writer: w.Writer(), Ranked: r.rule.RankedNames()}
}

func (w *writer) write(r *ranking, sketch *topk.Sketch, number int) {
	if w.covers = w.period; r.carriedSince != 0 {
		w.covers.Start, sketch = r.carriedSince, r.withCarried(sketch)
		sketch.AddUnknown(r.carriedWeight)
		r.carried, r.carriedWeight, r.carriedSince = nil, 0, 0
	}
	items, unlistedMax := sketch.Top(r.rule.K)
	if sketch.Total() == 0 && !r.open {
		return
	}
	labels := r.outputLabels()
	w.describe(r)
	w.Begin(r.tenant)
	w.link.Group, w.link.Listed = int64(number), int64(len(items))

	listed, stays := make([]string, len(items)), make(map[string]bool, len(items))
	for i, item := range items {
		listed[i], stays[item.Key] = item.Key, true
		set := labels.With(r.rule.Ranked, item.Key)
		w.point(&set, w.upper).SetDoubleValue(item.Upper)
		w.point(&set, w.lower).SetDoubleValue(item.Lower)
	}
	for _, key := range r.listed {
		if !stays[key] {
			set := labels.With(r.rule.Ranked, key)
			output.End(w.point(&set, w.upper))
			output.End(w.point(&set, w.lower))
		}
	}
	r.listed, r.open = listed, sketch.Total() > 0

	total, floor := w.point(&labels, w.total), w.point(&labels, w.floor)
	if !r.open {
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
	output.AddLink(m, w.link)
	w.Grow(linkBytes)
	return output.NumberIn(m, set, w.covers)
}

// carry adds a closed window to those that have not gone out.
func (r *ranking) carry(closed *topk.Sketch, period output.Period, meter *aggregate.Meter) {
	r.carriedSince = cmp.Or(r.carriedSince, period.Start)
	switch {
	case closed.Total() == 0:
	case meter.MayGrow(&r.Key):
		r.carried = r.withCarried(closed)
	default:
		r.carriedWeight += closed.Total()
		meter.Account.Hit()
	}
}

// withCarried returns the sum of a closed window, which it leaves alone, and carried, which it reuses.
func (r *ranking) withCarried(closed *topk.Sketch) *topk.Sketch {
	if r.carried == nil {
		return closed.Clone()
	}
	_ = r.carried.Merge(closed, 1) // It fails only for sketches of different sizes.
	return r.carried
}
