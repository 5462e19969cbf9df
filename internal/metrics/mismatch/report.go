package mismatch

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/otelsketch/otelsketch/internal/metrics/rule"
	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

const writeItsName = "Write the name that its senders give it, or remove it"

// Mismatches returns what has matched nothing since the start, by rule.
func (f *Finder) Mismatches() []inspect.Mismatch {
	f.mu.Lock()
	defer f.mu.Unlock()
	all := []inspect.Mismatch{}
	for _, u := range f.metrics {
		if f.sawMetric.Load() {
			all = append(all, u.describeMetric())
		}
	}
	for _, u := range f.attributes {
		if f.reached[u.Rule.Index].Load() {
			all = append(all, u.describeAttribute())
		}
	}
	for _, l := range slices.Concat(f.conditions...) {
		if l.isMissing() {
			all = append(all, l.describeLookup())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.values)) {
		if l := f.values[name]; l.isMissing() {
			all = append(all, l.describeLookup())
		}
	}
	for index, matched := range f.matchedRules {
		if matched && !f.reached[index].Load() && !slices.ContainsFunc(f.conditions[index], (*Lookup).isMissing) {
			all = append(all, inspect.Mismatch{
				Rule: f.rules[index].Path, Cause: "The rule's metrics arrive, but no point has reached it",
				Remedy: "Check its where and exclude, and whether an earlier rule takes the points or they are refused",
			})
		}
	}
	slices.SortStableFunc(all, func(a, b inspect.Mismatch) int { return cmp.Compare(a.Rule, b.Rule) })
	return all
}

func (u *unmatched) describe() inspect.Mismatch {
	isTypo := u.nearest != "" && !u.Matches(u.nearest) && u.edits <= min(maxTypo, len(u.plain)/3)
	m := inspect.Mismatch{Option: u.Option, Name: u.Name, Nearest: u.nearest, Sure: isTypo}
	if u.Rule != nil {
		m.Rule = u.Rule.Path
	}
	return m
}

func (u *unmatched) describeMetric() inspect.Mismatch {
	m := u.describe()
	if !u.otherType {
		m.Cause, m.Remedy = "No metric of this name has arrived", "Write the name that its sender gives it, not the one that it has in Prometheus"
		return m
	}
	// A pattern may yet match a metric of another type.
	m.Sure = !strings.Contains(u.Name, "*")
	switch {
	case u.itsType == 0:
		m.Cause, m.Remedy = "It arrives as a summary, which no rule can use", "Have the sender report a histogram"
	case strings.HasPrefix(u.Rule.Path, "top_k"):
		m.Cause, m.Remedy = "It arrives as a gauge, and gauges cannot be ranked", "Rank a counter or a histogram"
	case u.itsType == rule.Gauges:
		m.Cause, m.Remedy = "It arrives as a gauge, which this rule passes on untouched", "Set gauges to sum, min, max or mean, and list gauge in any types"
	default:
		m.Cause, m.Remedy = "It arrives with the type "+u.itsType.Names()[0]+", which this rule does not take", "List that type in types"
	}
	return m
}

func (u *unmatched) describeAttribute() inspect.Mismatch {
	m := u.describe()
	m.Cause, m.Remedy = "None of the rule's input has had this attribute, so ", writeItsName
	switch u.Option {
	case "drop":
		// A list of what to drop often names more than any one sender has.
		m.Cause, m.Harmless = m.Cause+"it drops nothing", !m.Sure
	case "attributes", "keep_top::attribute":
		m.Cause += "none of its values is ranked"
	default:
		m.Cause += "what it should keep apart is merged"
	}
	if m.Nearest != "" && u.Matches(m.Nearest) {
		m.Nearest, m.Remedy = "", "Only the input of other rules has it: check this rule's metrics"
	}
	return m
}
