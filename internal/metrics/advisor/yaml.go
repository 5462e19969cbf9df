package advisor

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/otelsketch/otelsketch/internal/platform/inspect"
)

const lineWidth = 110

var (
	// plainScalar matches the names that YAML reads as text without quotes, but for the keywords.
	plainScalar = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_./-]*$`)
	keyword     = regexp.MustCompile(`^(?i:null|true|false|yes|no|on|off|y|n)$`)
)

func scalar(text string) string {
	if plainScalar.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// ruleYAML returns one entry of the merge section, under a comment with its reason.
func ruleYAML(r *inspect.AdvisedRule, s *inspect.Suggestion) string {
	var b strings.Builder
	list := func(head string, items []string) {
		if len(items) == 0 {
			return
		}
		line := head + "[" + scalar(items[0])
		for _, item := range items[1:] {
			if item = scalar(item); len(line)+len(item) > lineWidth {
				b.WriteString(line + ",\n")
				line = "      " + item
			} else {
				line += ", " + item
			}
		}
		b.WriteString(line + "]\n")
	}
	fmt.Fprintf(&b, "  # %s\n  # Backend series: %d before, %d after.\n", strings.Join(strings.Fields(s.Reason), " "), s.Before.BackendSeries, s.After.BackendSeries)
	list("  - metrics: ", r.Metrics)
	list("    types: ", r.Types)
	if r.AcrossPods {
		b.WriteString("    across_pods: true\n")
	}
	list("    drop: ", r.Drop)
	if top := r.KeepTop; top.Attribute != "" {
		fmt.Fprintf(&b, "    keep_top: {attribute: %s, k: %d}\n", scalar(top.Attribute), top.K)
	}
	list("    outputs: ", r.Outputs)
	return b.String()
}
