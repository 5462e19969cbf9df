package rule

import (
	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/option"
)

// Set is all the rules of one component. It never changes.
type Set struct {
	Merges []*Merge
	TopKs  []*TopK
	// Selectors holds every rule's selector, by view.
	Selectors []*Selector
}

// NewSet compiles rules that have passed their checks. The attributes in unkept
// are kept only by a group_by that has them.
func NewSet(merges []MergeConfig, topKs []TopKConfig, accuracy float64, binLimit int, unkept option.Names) *Set {
	s := &Set{}
	for i := range merges {
		m := newMerge(len(s.Selectors), &merges[i], accuracy, binLimit, unkept)
		s.Merges, s.Selectors = append(s.Merges, m), append(s.Selectors, &m.Selector)
	}
	for i := range topKs {
		t := newTopK(len(s.Selectors), &topKs[i])
		s.TopKs, s.Selectors = append(s.TopKs, t), append(s.Selectors, &t.Selector)
	}
	return s
}

// Match returns the first merge rule for a metric name, if any, and all its top_k rules.
func (s *Set) Match(name string) (merge *Merge, topKs []*TopK) {
	for _, t := range s.TopKs {
		if t.matches(name) {
			topKs = append(topKs, t)
		}
	}
	for _, m := range s.Merges {
		if m.matches(name) {
			return m, topKs
		}
	}
	return nil, topKs
}

// Roles returns an attribute's role under each rule, by view.
func (s *Set) Roles(name string) []attr.Role {
	roles := make([]attr.Role, len(s.Selectors))
	for i, selector := range s.Selectors {
		roles[i] = selector.role(name)
	}
	return roles
}
