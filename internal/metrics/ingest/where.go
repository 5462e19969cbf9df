package ingest

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// group is those of a metric's points that go to the same merge rules.
type group struct {
	merges  []*rule.Merge
	members []int
}

// lookUp returns an attribute of a point, by the point's number, as a backend prints it.
type lookUp func(point int, name string) (text string, found bool)

func printedIn(attributes pcommon.Map, name string) (string, bool) {
	if v, ok := attributes.Get(name); ok {
		return v.AsString(), true
	}
	return "", false
}

// split sorts out a metric's points by their rules' conditions. Of an attribute that stands at several levels, the innermost counts.
func (s *Reader) split(p *metricPlan, points int, own lookUp) []group {
	// The resource and the scope are the same for all the points.
	s.outerMeets = s.outerMeets[:0]
	for _, m := range p.merges {
		s.rules[m.Index].firstCondition = len(s.outerMeets)
		for _, c := range m.Where {
			s.outerMeets = append(s.outerMeets, c.Accepts(s.outer(c.Attribute)))
		}
	}

	s.groups = s.groups[:0]
	for i := range points {
		s.chosen = rule.Choose(s.chosen[:0], p.merges, func(m *rule.Merge) bool {
			for j, c := range m.Where {
				text, found := own(i, c.Attribute)
				if found && !c.Accepts(text) || !found && !s.outerMeets[s.rules[m.Index].firstCondition+j] {
					return false
				}
			}
			return true
		})
		at := slices.IndexFunc(s.groups, func(g group) bool { return slices.Equal(g.merges, s.chosen) })
		if at < 0 {
			at = len(s.groups)
			g := extend(&s.groups)
			g.merges, g.members = append(g.merges[:0], s.chosen...), g.members[:0]
		}
		s.groups[at].members = append(s.groups[at].members, i)
	}
	return s.groups
}

// outer returns an attribute of the scope or else of the resource, or "".
func (s *Reader) outer(name string) string {
	scope := &s.parents[attr.Scope]
	switch {
	case name == attr.ScopeName && scope.name != "":
		return scope.name
	case name == attr.ScopeVersion && scope.version != "":
		return scope.version
	}
	text, found := printedIn(scope.attributes, name)
	if !found {
		text, _ = printedIn(s.parents[attr.Resource].attributes, name)
	}
	return text
}

// enterGroup fills in the run's metric for a group, and reports whether any rule applies.
func (s *Reader) enterGroup(p *metricPlan, g *group) bool {
	first := len(s.copies)
	s.copies = s.appendCopies(s.copies, p, g.merges)
	s.run.Metric = p.metric
	s.run.SetMerges(s.copies[first:])
	return s.run.Merge != nil || len(s.run.Watchers) > 0
}
