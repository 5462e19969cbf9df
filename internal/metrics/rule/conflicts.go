package rule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/otelsketch/otelsketch/internal/platform/attr"
	"github.com/otelsketch/otelsketch/internal/platform/option"
)

// CheckTogether reports the first fault among rules that are each sound.
func CheckTogether(merges []MergeConfig, topKs []TopKConfig) error {
	return cmp.Or(checkReachable(merges), checkApart(merges), checkNames(merges, topKs))
}

// shadows reports whether the rule leaves a later one nothing of a metric. A pattern
// that matches the text of another, stars included, matches all that the other does.
func (c *MergeConfig) shadows(later *MergeConfig, metric option.Name) bool {
	return c.Name == "" && len(c.Where) == 0 && later.types()&^c.types() == 0 && compilePatterns(c.Metrics)(string(metric)) &&
		!slices.ContainsFunc(c.Exclude, func(excluded option.Name) bool { return overlap(string(excluded), string(metric)) })
}

// shadowOf returns the index of an earlier rule that leaves rule i nothing of a metric, or -1.
func shadowOf(merges []MergeConfig, i int, metric option.Name) int {
	return slices.IndexFunc(merges[:i], func(earlier MergeConfig) bool { return earlier.shadows(&merges[i], metric) })
}

// checkReachable reports a merge rule whose every metric is excluded, or goes to an earlier one.
func checkReachable(merges []MergeConfig) error {
	for i := range merges {
		metrics, excluded := merges[i].Metrics, compilePatterns(merges[i].Exclude)
		if !slices.ContainsFunc(metrics, func(name option.Name) bool { return !excluded(string(name)) }) {
			return fmt.Errorf("merge::%d::exclude covers all of metrics, so the rule can never match: exclude less, or remove the rule", i)
		}
		if !slices.ContainsFunc(metrics, func(name option.Name) bool { return shadowOf(merges, i, name) < 0 }) {
			return fmt.Errorf("merge::%d::metrics can never match, since a metric goes to the first rule that lists it and merge::%d takes %q: "+
				"put the narrower rule first, or remove one", i, shadowOf(merges, i, metrics[0]), metrics[0])
		}
	}
	return nil
}

// sharesMetric reports whether some metric could match both rules.
func (c *MergeConfig) sharesMetric(other *MergeConfig) bool {
	excluded := compilePatterns(slices.Concat(c.Exclude, other.Exclude))
	for _, a := range option.Strings(c.Metrics) {
		for _, b := range option.Strings(other.Metrics) {
			if overlap(a, b) && !excluded(a) && !excluded(b) {
				return c.types()&other.types() != 0
			}
		}
	}
	return false
}

// checkApart reports two rules that could make equal series of one metric. A rule
// that keeps the attributes of its `where` cannot: no point that it leaves has those values.
func checkApart(merges []MergeConfig) error {
	for i := range merges {
		c := &merges[i]
		for j := i + 1; j < len(merges); j++ {
			if later := &merges[j]; c.Name != later.Name || !c.sharesMetric(later) {
				continue
			}
			if c.Name != "" {
				return fmt.Errorf("merge::%d::name %q is also that of merge::%d, for the same metrics: choose another", j, c.Name, i)
			}
			keeps, top := c.keeper(nil), c.KeepTop.Get()
			for _, key := range c.whereKeys() {
				if !keeps(attr.Resource, key) || top != nil && string(top.Attribute) == key {
					return fmt.Errorf("merge::%d::where has %q, which the rule removes, so its series could equal those of merge::%d: "+
						"keep the attribute, for example in group_by, or give the rule a name", i, key, j)
				}
			}
		}
	}
	return nil
}

// checkNames reports two outputs with one name, as far as the rules spell their metrics out.
func checkNames(merges []MergeConfig, topKs []TopKConfig) error {
	// owners says what has each name, by its plain form.
	owners := map[string]string{}
	type source struct {
		rule int
		name string
	}
	var sources []source
	for i := range merges {
		for _, name := range option.Strings(merges[i].Metrics) {
			if !isPattern(name) && shadowOf(merges, i, option.Name(name)) < 0 {
				owners[PlainName(name)] = cmp.Or(owners[PlainName(name)], fmt.Sprintf("the metric %q of merge::%d", name, i))
				sources = append(sources, source{i, name})
			}
		}
	}

	// Rules without a name share out a metric's points, so they may make the same names of it.
	type made struct{ source, name string }
	shared := map[made]bool{}
	for _, s := range sources {
		c := &merges[s.rule]
		suffixes, field := c.suffixes(), fmt.Sprintf("metrics has %q", s.name)
		if c.Name != "" {
			suffixes, field = append(suffixes, ""), fmt.Sprintf("name is %q", c.Name)
		}
		for _, suffix := range suffixes {
			name := c.outputName(s.name) + suffix
			key := made{PlainName(s.name), PlainName(name)}
			if owner := owners[key.name]; owner != "" && (c.Name != "" || !shared[key]) {
				return fmt.Errorf("merge::%d::%s, whose output %q would share a name with %s: rename one before sketch, or turn that output off",
					s.rule, field, name, owner)
			}
			owners[key.name], shared[key] = fmt.Sprintf("the output %q of merge::%d", name, s.rule), c.Name == ""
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
