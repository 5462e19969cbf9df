package rule

import (
	"regexp"
	"slices"
	"strings"

	"github.com/otelsketch/otelsketch/internal/attr"
	"github.com/otelsketch/otelsketch/internal/option"
)

// compilePatterns returns a test for whole names, in which * stands for any text.
func compilePatterns(names option.Names) func(string) bool {
	if len(names) == 0 {
		return func(string) bool { return false }
	}
	choices := make([]string, len(names))
	for i, name := range names {
		choices[i] = strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(string(name), "\uFFFD")), `\*`, ".*")
	}
	return regexp.MustCompile(`^(?s:` + strings.Join(choices, "|") + `)$`).MatchString
}

// lengthsOf returns the lengths of the names that patterns can match.
func lengthsOf(patterns ...option.Name) (lengths attr.Lengths) {
	for _, pattern := range patterns {
		if strings.Contains(string(pattern), "*") {
			return attr.AnyLength
		}
		lengths |= attr.LengthOf(string(pattern))
	}
	return lengths
}

// MatchesAny reports whether a pattern matches one of the names.
func MatchesAny(pattern option.Name, names option.Names) bool {
	matches := compilePatterns(option.Names{pattern})
	return slices.ContainsFunc(names, func(name option.Name) bool { return matches(string(name)) })
}
