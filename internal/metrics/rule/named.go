package rule

import (
	"github.com/otelsketch/otelsketch/internal/platform/option"
)

// Named is a metric or an attribute that a rule names, perhaps by a pattern.
type Named struct {
	Rule *Selector
	// Option is the one that lists it, such as group_by.
	Option, Name string
	Matches      func(name string) bool
	// Listed tests a name against all that the option lists.
	Listed func(name string) bool
	// Takes is the types of metric that the rule uses. It is 0 for an attribute.
	Takes Types
}

// Named returns all the names by which the rules choose metrics, and keep, drop or rank attributes.
func (s *Set) Named() (all []Named) {
	add := func(rule *Selector, field string, takes Types, names ...option.Name) {
		listed := compilePatterns(names)
		for _, name := range names {
			all = append(all, Named{rule, field, string(name), compilePatterns([]option.Name{name}), listed, takes})
		}
	}
	for _, m := range s.Merges {
		takes := m.types
		if !m.TakesGauges {
			takes &^= Gauges
		}
		add(&m.Selector, "metrics", takes, m.Metrics...)
		if m.config.GroupBy != nil {
			add(&m.Selector, "group_by", 0, *m.config.GroupBy...)
		}
		add(&m.Selector, "drop", 0, m.config.Drop...)
		if top := m.config.KeepTop.Get(); top != nil {
			add(&m.Selector, "keep_top::attribute", 0, top.Attribute)
			add(&m.Selector, "keep_top::per", 0, top.Per...)
		}
	}
	for _, t := range s.TopKs {
		add(&t.Selector, "metrics", Histograms|Counters|UpDownCounters, t.Metrics...)
		add(&t.Selector, "attributes", 0, t.config.Attributes...)
		add(&t.Selector, "group_by", 0, t.config.GroupBy...)
	}
	return all
}
