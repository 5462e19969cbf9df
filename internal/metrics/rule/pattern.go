package rule

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/option"
)

// checkPatterns refuses regular expressions, which other processors take and which would match nothing here.
func checkPatterns(field string, patterns option.Names) error {
	for _, pattern := range patterns {
		text := string(pattern)
		if strings.HasPrefix(text, "^") || strings.HasSuffix(text, "$") || strings.Contains(text, `\.`) || strings.Contains(text, "|") {
			return fmt.Errorf("%s has %q, which looks like a regular expression: only * is special, and stands for any text", field, pattern)
		}
	}
	return patterns.Check(field)
}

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
func lengthsOf(patterns ...option.Name) (lengths attr.NameLengths) {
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
