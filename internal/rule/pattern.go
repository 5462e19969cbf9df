package rule

import (
	"regexp"
	"strings"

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
