package rule

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/option"
)

// checkPatterns refuses regular expressions, which other processors take and which would match nothing here.
func checkPatterns(field string, patterns option.Names) error {
	for _, pattern := range patterns {
		if err := checkNotRegexp(field, string(pattern)); err != nil {
			return err
		}
	}
	return patterns.Check(field)
}

func checkNotRegexp(field, text string) error {
	if strings.HasPrefix(text, "^") || strings.HasSuffix(text, "$") || strings.Contains(text, `\.`) || strings.Contains(text, "|") {
		return fmt.Errorf("%s has %q, which looks like a regular expression: only * is special, and stands for any text", field, text)
	}
	return nil
}

func isPattern[T ~string](name T) bool { return strings.Contains(string(name), "*") }

// compilePatterns returns a test for whole names, in which * stands for any text.
func compilePatterns[T ~string](names []T) func(string) bool {
	var choices []string
	plain := map[string]bool{}
	for _, name := range names {
		if isPattern(name) {
			choices = append(choices, strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(string(name), "\uFFFD")), `\*`, ".*"))
		} else {
			plain[string(name)] = true
		}
	}
	if len(choices) == 0 {
		return func(name string) bool { return plain[name] }
	}
	wild := regexp.MustCompile(`^(?s:` + strings.Join(choices, "|") + `)$`)
	return func(name string) bool { return plain[name] || wild.MatchString(name) }
}

// overlap reports whether some name matches both patterns.
func overlap(a, b string) bool {
	if !isPattern(a) || !isPattern(b) {
		return compilePatterns([]string{a})(b) || compilePatterns([]string{b})(a)
	}
	// Stars can take in whatever lies between the two ends.
	headA, _, _ := strings.Cut(a, "*")
	headB, _, _ := strings.Cut(b, "*")
	tailA, tailB := a[strings.LastIndex(a, "*")+1:], b[strings.LastIndex(b, "*")+1:]
	return (strings.HasPrefix(headA, headB) || strings.HasPrefix(headB, headA)) && (strings.HasSuffix(tailA, tailB) || strings.HasSuffix(tailB, tailA))
}

// lengthsOf returns the lengths of the names that patterns can match.
func lengthsOf(patterns ...option.Name) (lengths attr.NameLengths) {
	for _, pattern := range patterns {
		if isPattern(pattern) {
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

// IsLiteral reports whether a rule can list a name as it is, and then means only that name.
func IsLiteral(name string) bool {
	isOdd := func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar || r == '$' || r == '*' }
	return name == strings.TrimSpace(name) && !strings.ContainsFunc(name, isOdd) && checkPatterns("", option.Names{option.Name(name)}) == nil
}

func checkMetrics(metrics option.Names) error {
	if len(metrics) == 0 {
		return errors.New(`metrics is missing: list the metric names that the rule takes, or "*" for all`)
	}
	return checkPatterns("metrics", metrics)
}
