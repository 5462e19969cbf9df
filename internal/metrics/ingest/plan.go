package ingest

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// The bounds on the metric names whose rules a Reader remembers.
const (
	maxPlans     = 8192
	maxPlanBytes = 256
)

// metricPlan is what follows from a metric's name.
type metricPlan struct {
	id attr.ID
	// mayContest says that a rule may make the same name, and contested has those that it could of the metric as it last came.
	mayContest bool
	contested  []rule.StoredName
	// The rest is for the metric as it last came, which it mostly stays.
	known  bool
	unit   string
	form   uint64
	merges []*rule.Merge
	// conditional says that the points must be sorted out between the merge rules. Until then metric has none.
	conditional bool
	metric      batch.Metric
}

// plan returns the plan of a metric, or nil if no rule applies. form keeps apart inputs that share name, unit and kind.
func (rd *Reader) plan(name, unit string, kind batch.Kind, form uint64) *metricPlan {
	p := rd.plans[name]
	if p == nil {
		p = &metricPlan{id: rd.settings.Seed.Text(attr.MetricName, name)}
		p.mayContest = rd.settings.Rules.Names.MayContest(name[:min(len(name), maxPlanBytes)])
		if len(rd.plans) >= maxPlans {
			clear(rd.plans)
		}
		if len(name) <= maxPlanBytes {
			rd.plans[strings.Clone(name)] = p
		}
	}
	if !p.known || p.unit != unit || p.metric.Kind != kind || p.form != form {
		if len(unit) > maxPlanBytes {
			p = &metricPlan{id: p.id, mayContest: p.mayContest}
		}
		rd.describe(p, name, unit, kind, form)
	}
	if len(p.contested) > 0 && rd.admitted {
		rd.settings.Rules.Names.Take(rd.batch.Tenant, p.contested)
	}
	if len(p.merges)+len(p.metric.Watchers) == 0 {
		return nil
	}
	return p
}

func (rd *Reader) describe(p *metricPlan, name, unit string, kind batch.Kind, form uint64) {
	m := batch.Metric{Name: name, Unit: unit, Factor: 1, Kind: kind, Watchers: p.metric.Watchers}
	if !p.known || p.metric.Kind != kind {
		matched := name[:min(len(name), attr.MaxBytes)]
		rd.settings.Mismatches.Metric(matched, kind.Type())
		p.merges, m.Watchers = rd.settings.Rules.Match(matched, kind.Type())
		p.conditional = slices.ContainsFunc(p.merges, func(m *rule.Merge) bool { return len(m.Where) > 0 })
	}
	if p.mayContest {
		// A merged histogram may go out as the other kind, so its family takes those names.
		hasBuckets := form == uint64(pmetric.MetricTypeHistogram) && !slices.ContainsFunc(p.merges, (*rule.Merge).Consumes)
		p.contested = rd.settings.Rules.Names.Contested(rule.Metric{Name: name, Unit: unit, Type: kind.Type(), HasBuckets: hasBuckets})
	}
	if kind.IsGauge() {
		m.Watchers = nil
	}
	m.Input = p.id.Plus(rd.settings.Seed.Text(attr.Unit, unit)).Bind(uint64(kind), form)
	m.Output = rd.outputID(p, unit, kind)
	p.known, p.unit, p.form, p.metric = true, unit, form, m
	if !p.conditional {
		p.metric.SetMerges(rd.appendCopies(nil, p, p.merges))
	}
}

func (rd *Reader) outputID(p *metricPlan, unit string, kind batch.Kind) attr.ID {
	return p.id.Plus(rd.settings.Seed.Text(attr.Unit, rule.Measure(unit))).Bind(uint64(kind), 0)
}

// appendCopies appends the metric as each of some merge rules has it.
func (rd *Reader) appendCopies(copies []batch.Copy, p *metricPlan, merges []*rule.Merge) []batch.Copy {
	for _, merge := range merges {
		unit, factor := merge.Convert(p.unit)
		copies = append(copies, batch.Copy{Merge: merge, Unit: unit, Factor: factor, Output: rd.outputID(p, unit, p.metric.Kind)})
	}
	return copies
}

// noteUnplanned tells Mismatches of a metric that has no plan: a summary, or an earlier tier's ranking.
func (rd *Reader) noteUnplanned(name string, of rule.Types) {
	if len(name) > maxPlanBytes || rd.unplanned[name] {
		return
	}
	if len(rd.unplanned) >= maxPlans {
		clear(rd.unplanned)
	}
	rd.unplanned[strings.Clone(name)] = true
	rd.settings.Mismatches.Metric(name, of)
}
