package query

import (
	"maps"
	"slices"
	"strings"
)

// labelSet is some labels or, if inverted, all but those. Its methods leave it as it is.
type labelSet struct {
	names    map[string]bool
	inverted bool
}

func setOf(names []string, inverted bool) labelSet {
	s := labelSet{map[string]bool{}, inverted}
	for _, name := range names {
		if strings.Contains(name, unknown) && !inverted {
			return labelSet{inverted: true}
		}
		s.names[name] = true
	}
	return s
}

func (s labelSet) has(name string) bool { return s.names[name] != s.inverted }

func (s labelSet) not() labelSet { return labelSet{s.names, !s.inverted} }

func (s labelSet) or(other labelSet) labelSet {
	union := labelSet{map[string]bool{}, s.inverted || other.inverted}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(s.names)), slices.Collect(maps.Keys(other.names))) {
		if (s.has(name) || other.has(name)) != union.inverted {
			union.names[name] = true
		}
	}
	return union
}

func (s labelSet) and(other labelSet) labelSet { return s.not().or(other.not()).not() }
