package query

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
)

// reader is a need of one query.
type reader struct {
	// query and place are the positions of the query, and of the need in it.
	query, place int
	*need
}

// index has each reader under the prefixes of its names, so that a metric is not tested against every query.
type index map[string][]reader

func (x index) add(r reader) {
	for _, prefix := range r.prefixes {
		x[prefix] = append(x[prefix], r)
	}
}

// find returns the readers of any of the names, in the order of their queries.
func (x index) find(names []string) (readers []reader) {
	for _, name := range names {
		for end := range len(name) + 1 {
			for _, r := range x[name[:end]] {
				if r.name(name) {
					readers = append(readers, r)
				}
			}
		}
	}
	slices.SortFunc(readers, func(a, b reader) int { return cmp.Or(a.query-b.query, a.place-b.place) })
	return slices.Compact(readers)
}

// nameTest lets a variable stand for any text.
func nameTest(m *labels.Matcher) func(string) bool {
	if !strings.Contains(m.Value, unknown) {
		return m.Matches
	}
	wild, err := labels.NewMatcher(labels.MatchRegexp, m.Name, patternOf(m))
	if err != nil || isNegative(m) {
		return func(string) bool { return true }
	}
	return wild.Matches
}

// namePrefix returns what begins each name that passes nameTest.
func namePrefix(m *labels.Matcher) string {
	if m.Type == labels.MatchEqual {
		prefix, _, _ := strings.Cut(m.Value, unknown)
		return prefix
	}
	pattern, err := regexp.Compile(patternOf(m))
	if err != nil || isNegative(m) {
		return ""
	}
	prefix, _ := pattern.LiteralPrefix()
	return prefix
}

func patternOf(m *labels.Matcher) string {
	pattern := m.Value
	if m.Type == labels.MatchEqual {
		pattern = regexp.QuoteMeta(pattern)
	}
	return strings.ReplaceAll(pattern, unknown, ".*")
}

func isNegative(m *labels.Matcher) bool {
	return m.Type == labels.MatchNotEqual || m.Type == labels.MatchNotRegexp
}
