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

// Match returns the first merge rule for a metric name, if any, and the rules of
// every other kind, which only watch the metric.
func (s *Set) Match(name string) (merge *Merge, watchers []*Selector) {
	for _, selector := range s.Selectors[len(s.Merges):] {
		if selector.matches(name) {
			watchers = append(watchers, selector)
		}
	}
	for _, m := range s.Merges {
		if m.matches(name) {
			return m, watchers
		}
	}
	return nil, watchers
}

// Roles returns an attribute's role under each rule, by index.
func (s *Set) Roles(name string) []attr.Role {
	roles := make([]attr.Role, len(s.Selectors))
	for i, selector := range s.Selectors {
		roles[i] = selector.role(name)
	}
	return roles
}
