package ingest

import (
	"strings"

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
	id       attr.ID
	merge    *rule.Merge
	watchers []*rule.Selector
	// contested is the name's plain form, if a rule could make the same name.
	contested string
	// last is the metric as it was last described, which it mostly stays.
	last     batch.Metric
	lastUnit string
	lastForm uint64
}

func (s *Reader) plan(name string) *metricPlan {
	if p := s.plans[name]; p != nil {
		return p
	}
	p := &metricPlan{id: s.settings.Seed.Text(attr.MetricName, name)}
	p.merge, p.watchers = s.settings.Rules.Match(name[:min(len(name), attr.MaxBytes)])
	p.contested = strings.Clone(s.settings.Rules.Names.Contested(name[:min(len(name), attr.MaxBytes)]))
	if len(s.plans) >= maxPlans {
		clear(s.plans)
	}
	if len(name) <= maxPlanBytes {
		s.plans[strings.Clone(name)] = p
	}
	return p
}

// describe fills in the run's metric from its name, unit and kind, and reports
// whether any rule applies. form keeps apart inputs that share all three.
func (s *Reader) describe(p *metricPlan, name, unit string, kind batch.Kind, form uint64) bool {
	if p.contested != "" && s.admitted {
		s.settings.Rules.Names.Take(s.batch.Tenant, p.contested)
	}
	m := &s.run.Metric
	*m = batch.Metric{Name: name, Unit: unit, Factor: 1, Kind: kind, Merge: p.merge, Watchers: p.watchers}
	if kind.IsGauge() {
		m.Watchers = nil
	}
	if kind == batch.Gauge && m.Merge != nil && !m.Merge.TakesGauges {
		m.Merge = nil
	}
	if m.Merge == nil && m.Watchers == nil {
		return false
	}

	if p.last.Name == "" || p.lastUnit != unit || p.last.Kind != kind || p.lastForm != form {
		seed := s.settings.Seed
		if m.Merge != nil {
			m.Unit, m.Factor = m.Merge.Convert(unit)
		}
		m.Input = p.id.Plus(seed.Text(attr.Unit, unit)).Bind(uint64(kind), form)
		m.Output = p.id.Plus(seed.Text(attr.Unit, rule.Measure(m.Unit))).Bind(uint64(kind), 0)
		if len(unit) > maxPlanBytes {
			return true
		}
		p.last, p.lastUnit, p.lastForm = *m, unit, form
	}
	*m = p.last
	return true
}
