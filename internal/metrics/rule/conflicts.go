package rule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/otelsketch/otelsketch/internal/platform/option"
)

// CheckTogether reports the first fault among rules that are each sound.
func CheckTogether(merges []MergeConfig, topKs []TopKConfig) error {
	return cmp.Or(checkReachable(merges), checkNames(merges, topKs))
}

// checkReachable reports a merge rule whose every metric goes to an earlier one. A pattern
// that matches the text of another, stars included, matches all that the other does.
func checkReachable(merges []MergeConfig) error {
	var earlier []func(string) bool
	for i := range merges {
		taker := func(name option.Name) int {
			return slices.IndexFunc(earlier, func(matches func(string) bool) bool { return matches(string(name)) })
		}
		metrics := merges[i].Metrics
		if !slices.ContainsFunc(metrics, func(name option.Name) bool { return taker(name) < 0 }) {
			return fmt.Errorf("merge::%d::metrics can never match, since a metric goes to the first rule that lists it and merge::%d takes %q: "+
				"put the narrower rule first, or remove one", i, taker(metrics[0]), metrics[0])
		}
		earlier = append(earlier, compilePatterns(metrics))
	}
	return nil
}

// checkNames reports two outputs with one name, as far as the rules spell their metrics out.
func checkNames(merges []MergeConfig, topKs []TopKConfig) error {
	// owners says what has each name, by its plain form.
	owners := map[string]string{}
	var earlier option.Names
	type source struct {
		rule int
		name string
	}
	var sources []source
	for i := range merges {
		taken := compilePatterns(earlier)
		for _, name := range names(merges[i].Metrics, false) {
			if plain := PlainName(name); !strings.Contains(name, "*") && !taken(name) && owners[plain] == "" {
				owners[plain] = fmt.Sprintf("the metric %q of merge::%d", name, i)
				sources = append(sources, source{i, name})
			}
		}
		earlier = append(earlier, merges[i].Metrics...)
	}

	for _, s := range sources {
		for _, suffix := range merges[s.rule].suffixes() {
			name := s.name + suffix
			if owner := owners[PlainName(name)]; owner != "" {
				return fmt.Errorf("merge::%d::metrics has %q, whose output %q would share a name with %s: rename one before sketch, or turn that output off",
					s.rule, s.name, name, owner)
			}
			owners[PlainName(name)] = fmt.Sprintf("the output %q of merge::%d", name, s.rule)
		}
	}
	for i := range topKs {
		for _, name := range rankingNames(string(topKs[i].Name)) {
			if owner := owners[PlainName(name)]; owner != "" {
				return fmt.Errorf("top_k::%d::name %q is taken, since its gauge %q would share a name with %s: choose another", i, topKs[i].Name, name, owner)
			}
			owners[PlainName(name)] = fmt.Sprintf("the gauge %q of top_k::%d", name, i)
		}
	}
	return nil
}
