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
func (rd *Reader) split(p *metricPlan, points int, own lookUp) []group {
	// The resource and the scope are the same for all the points.
	rd.outerMeets = rd.outerMeets[:0]
	for _, m := range p.merges {
		rd.rules[m.Index].firstCondition = len(rd.outerMeets)
		for _, c := range m.Where {
			rd.outerMeets = append(rd.outerMeets, c.Accepts(rd.outer(c.Attribute)))
		}
	}

	rd.groups = rd.groups[:0]
	for i := range points {
		rd.chosen = rule.Choose(rd.chosen[:0], p.merges, func(m *rule.Merge) bool {
			for j, c := range m.Where {
				text, found := own(i, c.Attribute)
				if found && !c.Accepts(text) || !found && !rd.outerMeets[rd.rules[m.Index].firstCondition+j] {
					return false
				}
			}
			return true
		})
		at := slices.IndexFunc(rd.groups, func(g group) bool { return slices.Equal(g.merges, rd.chosen) })
		if at < 0 {
			at = len(rd.groups)
			g := extend(&rd.groups)
			g.merges, g.members = append(g.merges[:0], rd.chosen...), g.members[:0]
		}
		rd.groups[at].members = append(rd.groups[at].members, i)
	}
	return rd.groups
}

// outer returns an attribute of the scope or else of the resource, or "".
func (rd *Reader) outer(name string) string {
	scope := &rd.parents[attr.Scope]
	switch {
	case name == attr.ScopeName && scope.name != "":
		return scope.name
	case name == attr.ScopeVersion && scope.version != "":
		return scope.version
	}
	text, found := printedIn(scope.attributes, name)
	if !found {
		text, _ = printedIn(rd.parents[attr.Resource].attributes, name)
	}
	return text
}

// enterGroup fills in the run's metric for a group, and reports whether any rule applies.
func (rd *Reader) enterGroup(p *metricPlan, g *group) bool {
	first := len(rd.copies)
	rd.copies = rd.appendCopies(rd.copies, p, g.merges)
	rd.run.Metric = p.metric
	rd.run.SetMerges(rd.copies[first:])
	return rd.run.Merge != nil || len(rd.run.Watchers) > 0
}
