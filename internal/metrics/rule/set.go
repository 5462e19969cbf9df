package rule

import (
	"strconv"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/option"
)

// Set is all the rules of one component. The rules never change.
type Set struct {
	Merges []*Merge
	TopKs  []*TopK
	// Selectors holds every rule's selector, by index.
	Selectors []*Selector
	Names     *Names
}

// NewSet compiles rules that have passed their checks. The attributes in droppedByDefault
// are kept only by a group_by that has them.
func NewSet(merges []MergeConfig, topKs []TopKConfig, accuracy float64, binLimit int, droppedByDefault option.Names) *Set {
	s := &Set{Names: newNames(merges, topKs)}
	for i := range merges {
		m := newMerge(len(s.Selectors), &merges[i], accuracy, binLimit, droppedByDefault)
		m.Path = "merge::" + strconv.Itoa(i)
		s.Merges, s.Selectors = append(s.Merges, m), append(s.Selectors, &m.Selector)
	}
	for i := range topKs {
		t := newTopK(len(s.Selectors), &topKs[i])
		t.Path = "top_k::" + strconv.Itoa(i)
		s.TopKs, s.Selectors = append(s.TopKs, t), append(s.Selectors, &t.Selector)
	}
	return s
}

// SetDryRun marks the rules as being on trial. What they count then never becomes part of real output.
func (s *Set) SetDryRun() {
	for _, m := range s.Merges {
		m.dryRun = true
	}
}

// Match returns the rules for a metric. Each point goes to the merge rules whose conditions it
// meets, up to the first that has no name. Rules of every other kind only watch the metric.
func (s *Set) Match(name string, of Types) (merges []*Merge, watchers []*Selector) {
	for _, selector := range s.Selectors[len(s.Merges):] {
		if selector.matches(name) {
			watchers = append(watchers, selector)
		}
	}
	for _, m := range s.Merges {
		if m.types&of == 0 || !m.matches(name) {
			continue
		}
		if of != Gauges || m.TakesGauges {
			merges = append(merges, m)
		}
		if m.Name == "" && len(m.Where) == 0 {
			break
		}
	}
	return merges, watchers
}

// Choose appends to chosen those of a metric's merge rules that a point goes to.
func Choose(chosen, merges []*Merge, meets func(*Merge) bool) []*Merge {
	for _, m := range merges {
		if meets(m) {
			if chosen = append(chosen, m); m.Name == "" {
				break
			}
		}
	}
	return chosen
}

// Roles returns a function that gives an attribute's role under each rule, by index.
func (s *Set) Roles(level attr.Level) func(name string) []attr.Role {
	return func(name string) []attr.Role {
		roles := make([]attr.Role, len(s.Selectors))
		for i, selector := range s.Selectors {
			roles[i] = selector.role(level, name)
		}
		return roles
	}
}
